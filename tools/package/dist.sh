#!/usr/bin/env bash
# Makes BUILD/lathe-VERSION-linux-ARCH.tar.gz (through `make dist`), which works wherever it is unpacked.
# It carries every library but glibc and libgcc, which each system has, and libcurl with OpenSSL, which
# are optional, and should have the system's certificates and security updates.
# shellcheck source=tools/package/common.sh
. tools/package/common.sh

name=lathe-$version-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/$name
licences=$root/share/doc/lathe/licences
read -ra link <<<"$DIST_LINK"
read -ra libs <<<"$DIST_LIBS"

# carry_licence FILE: the terms of the system package that FILE came from, and that package's version.
carry_licence() {
    local package text
    if package=$(debian_package "$1") && [[ -n $package ]]; then
        write "$licences/$package.txt" <"/usr/share/doc/$package/copyright"
        { grep -o '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$licences/$package.txt" || true; } | sort -u |
            while read -r text; do [[ ! -f $text ]] || write "$licences/common-licenses/${text##*/}" <"$text"; done
        dpkg-query -W -f "${1##*/}"': ${Package}, from the source package ${source:Package} ${source:Version}\n' "$package"
    elif package=$(rpm -qf --qf '%{NAME}' "$1" 2>/dev/null); then
        { rpm -q --qf '%{LICENSE}\n' "$package" && rpm -qL "$package" | xargs -r cat; } | write "$licences/$package.txt"
        rpm -q --qf "${1##*/}: %{NAME}, from %{SOURCERPM}\n" "$package"
    else
        echo "no package owns $1, so its licence is not known" >&2 && return 1
    fi >>"$work/sources"
}

# carry SONAME...: these libraries, unchanged, and those that they need.
carry() {
    local soname file needs
    for soname; do
        [[ $soname =~ ^lib(c|m|dl|pthread|rt|gcc_s)\. || -e $root/lib/lathe/$soname ]] && continue
        file=$(library_file "$soname")
        write "$root/lib/lathe/$soname" <"$file"
        carry_licence "$file"
        mapfile -t needs < <(sonames "$file")
        carry "${needs[@]}"
    done
}

# Two symbols alone would ask for more than glibc 2.34, which RHEL 9 and its kin have. hypot is bound to its
# first version, which computes the same. expat's arc4random_buf becomes libsodium's, so expat goes into liblathe.a.
link_program() {
    local first expat archive
    first=$(objdump -T "$(library_file libm.so.6)" | awk '$NF == "hypot" { print $(NF - 1) }' | tr -d '()' | sort -V | sed -n 1p)
    objcopy --strip-debug -D "$BUILD/liblathe.a" "$work/library.a"
    expat=$(cc -print-file-name=libexpat.a)
    if [[ -f $expat ]]; then
        objcopy --redefine-sym arc4random_buf=randombytes_buf "$expat" "$work/expat.a"
        (cd "$work" && printf 'open library.a\naddlib expat.a\nsave\nend\n' | ar -DM)
        carry_licence "$(realpath "$expat")"
    fi
    for archive in "$BUILD/libfront.a" "$work/library.a"; do
        objcopy --redefine-sym "hypot=hypot@$first" "$archive" "$work/bound-${archive##*/}"
    done
    # The older kind of rpath also serves the libraries' own needs, and wins over a cluster's LD_LIBRARY_PATH.
    # shellcheck disable=SC2016 # the loader expands $ORIGIN
    "${link[@]}" -s "$BUILD/obj/src/cli/main.o" "$work/bound-libfront.a" "$work/bound-library.a" -Wl,--as-needed "${libs[@]}" \
        -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../lib/lathe' -o "$work/lathe"
}

carry_terminals() {
    local file
    for file in {/usr/share,/lib}/terminfo/*/{xterm,xterm-{256color,color,kitty},screen,screen-256color,screen.xterm-256color} \
        {/usr/share,/lib}/terminfo/*/{tmux,tmux-256color,rxvt-unicode,rxvt-unicode-256color,alacritty,foot,linux,vt100,vt220}; do
        [[ ! -f $file ]] || write "$root/lib/lathe/terminfo/${file#*/terminfo/}" <"$file"
    done
}

stage "$root" lib ""
link_program
write "$root/bin/lathe" 755 <"$work/lathe"
write "$root/lib/liblathe.a" <"$work/library.a"
# shellcheck disable=SC2016 # pkg-config expands it
carried='${libdir}/lathe'
pkg_config_file lib "-L$carried -Wl,--disable-new-dtags,-rpath,$carried $(link_by_soname "$work/lathe")" |
    write "$root/lib/pkgconfig/lathe.pc"
mapfile -t linked < <(sonames "$work/lathe")
carry "${linked[@]}" libopenblas.so.0
carry_terminals # ncurses' licence covers them

glibc=$(objdump -T "$root/bin/lathe" "$root"/lib/lathe/*.so* | grep -o 'GLIBC_[0-9][0-9.]*' | sort -V | sed -n '$s/GLIBC_//p')
# shellcheck source=/dev/null
system=$(. /etc/os-release && echo "$PRETTY_NAME")
{ echo "These files come from $system, which also has their sources." && echo && sort "$work/sources"; } | write "$licences/README.txt"
write "$root/README.txt" <<README
Lathe $version for Linux on $(uname -m), with glibc $glibc or later.

Start bin/lathe, or link to it from a folder on your PATH. This folder can be moved as a whole.

share/doc/lathe/README.md         the manual
share/doc/lathe/docs/install.md   completion, the man page and the C library
share/doc/lathe/licences/         the terms of the libraries that it carries
README

tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$epoch" -cf - "$name" | gzip -n | write "$BUILD/$name.tar.gz"
echo "It needs glibc $glibc or later." >&2
echo "$BUILD/$name.tar.gz"
