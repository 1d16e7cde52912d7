#!/usr/bin/env bash
# Usage: install.sh [--remove]     (through `make install` and `make uninstall`)
# shellcheck source=tools/package/common.sh
. tools/package/common.sh

: "${PREFIX?}"
prefix=${DESTDIR-}${PREFIX/#\~\//$HOME/} libdir=${LIBDIR:-lib}
if [[ -z $prefix || $libdir == /* ]]; then
    echo "PREFIX must name a folder, and LIBDIR one within it, such as lib64." >&2
    exit 2
fi
if [[ ${1-} == --remove ]]; then
    unstage "$prefix" "$libdir"
    echo "Removed Lathe from $prefix. Your runs and settings are untouched."
elif mkdir -p "$prefix/bin" 2>/dev/null && [[ -w $prefix/bin ]]; then
    stage "$prefix" "$libdir" "$LIBRARY_NEEDS"
    echo "Installed $prefix/bin/lathe"
else
    echo "Cannot write to $prefix. Run 'sudo make install', or 'make install PREFIX=~/.local'." >&2
    exit 1
fi
