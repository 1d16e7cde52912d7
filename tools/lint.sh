#!/usr/bin/env bash
# Usage: lint.sh [PATH...]     (through `make lint`, which sets LANGUAGE_FLAGS; ONLY=paths)
# Runs every formatter check, linter and type checker on the tree, or on the given paths alone.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

scope=("$@")
files() { git ls-files -co --exclude-standard -- "${scope[@]}" | grep -E "$1"; }
python_tool() { tools/python.sh tools/lint-requirements.txt -m "$@"; }

check_format() { files '\.[ch]$' | xargs -r clang-format --dry-run --Werror; }

# The analyser's own budget of 225000 nodes a function takes six times as long.
check_tidy() {
    local budget=(-Xclang -analyzer-config -Xclang "max-nodes=${TIDY_NODES:-25000}")
    # shellcheck disable=SC2086 # the flags are a list of words
    files '\.c$' | xargs -r -P "$(getconf _NPROCESSORS_ONLN)" -I{} \
        clang-tidy --quiet {} -- $LANGUAGE_FLAGS "${budget[@]}" 2> >(grep -v ' generated\.$' >&2)
}

check_layers() { tools/layers.sh; }
check_shell() { files '\.sh$|^\.ci/run$' | xargs -r shellcheck -x; }
check_lua() { files '\.lua$' | xargs -r luacheck --quiet; }

check_lua_types() {
    [[ -n $(files '^lua/') ]] || return 0
    local server prefix=${LATHE_LUALS:-build/luals}
    server=$(command -v lua-language-server || echo "$prefix/bin/lua-language-server")
    if [[ ! -x $server ]]; then
        command -v micromamba >/dev/null ||
            { echo "install lua-language-server, or micromamba to fetch it" >&2 && return 1; }
        micromamba create -q -y -p "$(realpath -m "$prefix")" -c conda-forge lua-language-server || return
    fi
    mkdir -p build/lint
    "$server" --check "$PWD/lua" --checklevel=Warning --logpath "$PWD/build/lint/luals" |
        tr '\r' '\n' | tee build/lint/luals.txt | grep -vE '^(>|=|Initializing|\s*$)'
    grep -q 'no problems found' build/lint/luals.txt
}

check_python() {
    local all folder
    mapfile -t all < <(files '\.py$')
    ((${#all[@]})) || return 0
    python_tool ruff check --quiet "${all[@]}" && python_tool ruff format --quiet --diff "${all[@]}" || return
    for folder in $(dirname "${all[@]}" | sort -u); do
        python_tool mypy --config-file tools/mypy.ini "$folder" || return
    done
}

status=0
for check in format layers shell lua lua_types python tidy; do
    echo "lint: $check"
    # With pipefail, a check whose list of files is empty would fail on grep's status.
    (set +o pipefail && "check_$check") || { echo "lint: $check FAILED" && status=1; }
done
exit $status
