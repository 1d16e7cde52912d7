# shellcheck shell=bash
# What install.sh, deb.sh and dist.sh share. They run from the top of the tree, through make.
set -euo pipefail
umask 022

version=$(sed -n 's/^#define LATHE_VERSION "\(.*\)"/\1/p' src/base/version.h)
epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
date_as() { LC_ALL=C date -u -d "@$epoch" "$1" 2>/dev/null || LC_ALL=C date -u -r "$epoch" "$1"; }

# write FILE [MODE]: from standard input. Renaming lets a program be replaced while it runs.
write() {
    mkdir -p "$(dirname "$1")"
    cat >"$1.new"
    chmod "${2:-644}" "$1.new"
    mv -f "$1.new" "$1"
}

# The rows of the table under a heading of the manual's page on commands, as roff.
manual_table() {
    # shellcheck disable=SC2016 # the backquotes are Markdown
    sed -n "/^## $1\$/,/^## /p" docs/commands.md | grep '^| [`0-9]' |
        sed -E 's/\[([^]]*)\]\([^)]*\)/\1/g; s/-/\\-/g; s/`([^`]*)`/\\fB\1\\fR/g' |
        awk -F ' *[|] *' '{ print ".TP\n" $2 "\n" $3 }'
}

man_page() {
    local line
    sed "s/@VERSION@/$version/; s/@DATE@/$(date_as +%F)/" tools/package/lathe.1.in | "$BUILD/tools/manpage" |
        while IFS= read -r line; do
            if [[ $line == @*@ ]]; then manual_table "${line//@/}"; else printf '%s\n' "$line"; fi
        done
}

# pkg_config_file LIBDIR FLAGS. Its paths start from where it lies, so the tree can be moved.
pkg_config_file() {
    cat <<PC
libdir=\${pcfiledir}/..
prefix=\${libdir}/$(sed -E 's|[^/]+|..|g' <<<"$1")
includedir=\${prefix}/include

Name: Lathe
Description: Run, steer and read Lathe's machine-learning tasks
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -llathe $2 -pthread
PC
}

# stage PREFIX LIBDIR FLAGS: all that Lathe installs. FLAGS link what the library needs.
stage() {
    local prefix=$1 libdir=$2 file
    write "$prefix/bin/lathe" 755 <"$BUILD/lathe"
    write "$prefix/$libdir/liblathe.a" <"$BUILD/liblathe.a"
    pkg_config_file "$libdir" "$3" | write "$prefix/$libdir/pkgconfig/lathe.pc"
    for file in include/lathe/*.h; do write "$prefix/$file" <"$file"; done
    man_page | write "$prefix/share/man/man1/lathe.1"
    "$BUILD/lathe" completion bash | write "$prefix/share/bash-completion/completions/lathe"
    "$BUILD/lathe" completion zsh | write "$prefix/share/zsh/site-functions/_lathe"
    "$BUILD/lathe" completion fish | write "$prefix/share/fish/vendor_completions.d/lathe.fish"
    # The pages keep their places in the tree, so that their links hold.
    rm -rf "$prefix/share/doc/lathe"
    find README.md LICENSE assets/CREDITS.md assets/fonts/LICENSE.txt docs lua -type f ! -name '.*' |
        while IFS= read -r file; do write "$prefix/share/doc/lathe/$file" <"$file"; done
}

# unstage PREFIX LIBDIR: undoes it, and leaves the folders that other programs share.
unstage() (
    cd "$1" 2>/dev/null || exit 0
    rm -f bin/lathe "$2/liblathe.a" "$2/pkgconfig/lathe.pc" share/man/man1/lathe.1 share/bash-completion/completions/lathe \
        share/zsh/site-functions/_lathe share/fish/vendor_completions.d/lathe.fish
    rm -rf include/lathe share/doc/lathe
)

# sonames PROGRAM: the libraries that it names, the loader aside.
sonames() { objdump -p "$1" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }'; }

# link_by_soname PROGRAM: flags that link a program to liblathe's needs with no -dev package there.
link_by_soname() {
    sonames "$1" | grep -vE '^lib(c|m|dl|pthread|ncursesw?|tinfo)\.' | sed 's/^/-l:/' | tr '\n' ' '
    echo -lm -ldl
}

# library_file SONAME: where the loader finds it, behind any links.
library_file() {
    local path
    path=$(cc -print-file-name="$1")
    [[ -e $path ]] || { echo "cannot find the library $1" >&2 && return 1; }
    realpath "$path"
}

# debian_package FILE: the one that owns it. dpkg may know /usr/lib as /lib.
debian_package() { { dpkg-query -S "$1" || dpkg-query -S "${1#/usr}"; } 2>/dev/null | sed -n '1s/:.*//p'; }
