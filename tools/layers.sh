#!/usr/bin/env bash
# Checks that each folder of src/ includes only the layers below it (see docs/architecture.md).
set -euo pipefail
cd "$(dirname "$0")/../src"

allowed() {
    case $1 in
    base) echo base ;;
    numeric) echo numeric base ;;
    tensor) echo tensor "$(allowed numeric)" ;;
    io) echo io "$(allowed tensor)" ;;
    draw) echo draw base ;;
    learn) echo learn "$(allowed io)" ;;
    nn) echo nn "$(allowed learn)" ;;
    run) echo run "$(allowed io)" ;;
    methods/*) echo "$1" run draw "$(allowed nn)" ;;
    methods) echo methods methods/* "$(allowed run)" ;;
    plot) echo plot draw "$(allowed run)" ;;
    script) echo script plot methods draw run "$(allowed nn)" ;;
    api) echo api lathe "$(allowed script)" ;;
    tui) echo tui "$(allowed script)" ;;
    cli) echo cli api "$(allowed tui)" ;;
    esac
}

layer_of() {
    if [[ $1 == methods/*/* ]]; then
        local rest=${1#methods/}
        layer=methods/${rest%%/*}
    else
        layer=${1%%/*}
    fi
}

status=0
complain() { echo "src/$1" >&2 && status=1; }
while read -r file; do
    layer_of "$file"
    own=$layer may=" $(allowed "$layer") "
    while read -r header; do
        layer_of "$header"
        [[ $may == *" $layer "* ]] || complain "$file: $own may not include $header"
    done < <(sed -n 's/^#include "\(.*\)".*/\1/p' "$file")
    if [[ $own != tui ]] && grep -qE '^#include <.*curses\.h>' "$file"; then
        complain "$file: only tui sees ncurses"
    fi
    if [[ $own != script ]] && grep -qE '^#include <(lua|lauxlib|lualib)\.h>' "$file"; then
        complain "$file: only script sees Lua"
    fi
    if [[ $own != tui && $own != cli ]] && grep -qE '(^|[^_[:alnum:]])(printf|puts|exit)\(' "$file"; then
        complain "$file: library code neither prints nor exits"
    fi
done < <(find . -name '*.[ch]' | sed 's|^\./||')
exit $status
