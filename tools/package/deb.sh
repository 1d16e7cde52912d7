#!/usr/bin/env bash
# Makes BUILD/lathe_VERSION_ARCH.deb (through `make deb`). DEBFULLNAME and DEBEMAIL name its maintainer.
# shellcheck source=tools/package/common.sh
. tools/package/common.sh

arch=$(dpkg --print-architecture) libdir=lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH 2>/dev/null)
maintainer=${DEBFULLNAME:-The Lathe authors}${DEBEMAIL:+ <$DEBEMAIL>}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/lathe
doc=$root/usr/share/doc/lathe

# dpkg-shlibdeps sees what is linked. The rest is loaded on first use.
dependencies() {
    local soname file
    touch "$work/debian/control"
    (cd "$work" && dpkg-shlibdeps -O debian/lathe/usr/bin/lathe) | sed 's/^shlibs:Depends=//; s/, /\n/g'
    for soname in libopenblas.so.0 libcurl.so.4 libcrypto.so.3; do
        file=$(library_file "$soname") && debian_package "$file" || return
    done
}

stage "$root/usr" "$libdir" "$(link_by_soname "$BUILD/lathe")"
mkdir "$root/DEBIAN"
strip --remove-section=.comment "$root/usr/bin/lathe"
strip --strip-debug --remove-section=.comment -D "$root/usr/$libdir/liblathe.a"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root/usr/share/man/man1/lathe.1"
ln -s lua/examples "$doc/examples"
{
    cat LICENSE
    printf '\nThe program and the library contain the files under assets/ in the source.\n\n'
    cat assets/CREDITS.md
    printf '\nThe licence of the fonts:\n\n'
    cat assets/fonts/LICENSE.txt
} >"$doc/copyright"
printf 'lathe (%s) unstable; urgency=medium\n\n  * Lathe %s.\n\n -- %s  %s\n' \
    "$version" "$version" "$maintainer" "$(date_as -R)" | gzip -9n >"$doc/changelog.gz"

depends=$(dependencies | sort -u | paste -sd, | sed 's/,/, /g')
cat >"$root/DEBIAN/control" <<CONTROL
Package: lathe
Version: $version
Architecture: $arch
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Depends: $depends
Recommends: ca-certificates, dataset-fashion-mnist, fonts-dejavu-core
Suggests: gcc, pkgconf
Section: science
Priority: optional
Description: terminal workbench for machine-learning methods from ICML 2024
 Lathe runs, steers and teaches methods from ICML 2024 on your own files:
 private training, pruning of language models, causal graphs, scaling laws
 and more. A run can be watched, edited while it trains, forked from any
 checkpoint and replayed.
 .
 This package has the program, its manual, and the C library liblathe.
CONTROL
(cd "$root" && find usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums)

package=$BUILD/lathe_${version}_$arch.deb
SOURCE_DATE_EPOCH=$epoch dpkg-deb --root-owner-group -Zxz -z3 --build "$root" "$package" >/dev/null
echo "$package"
