#!/usr/bin/env bash
# Usage: run.sh BUILD [WORD...]
# Runs the test files whose path holds one of the words (default: all), a few at a time, each in a
# scratch folder of its own. See docs/testing.md.
set -uo pipefail

ROOT=$(cd "$(dirname "$0")/.." && pwd)
BUILD=$(cd "$1" && pwd)
export ROOT BUILD LATHE=$BUILD/lathe
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export work
# No test sees the user's keys or models. The hub is off, and a test that turns it on names a mock.
unset "${!HF_@}" HUGGINGFACE_HUB_CACHE TRANSFORMERS_OFFLINE XDG_CACHE_HOME LATHE_API_KEY
export HF_HUB_OFFLINE=1 HF_ENDPOINT=no-hub-in-tests

run_file() {
    local file=$1 scratch=$work/${1//\//-} command status=0 start=$SECONDS
    case $file in
    *.c) command=("$BUILD/tests/${file%.c}") ;;
    *.lua) command=("$LATHE" script "$ROOT/tests/$file") ;;
    *) command=(bash "$ROOT/tests/$file") ;;
    esac
    mkdir -p "$scratch/home" && cd "$scratch" || return
    env -u NO_COLOR -u TMUX HOME="$scratch/home" XDG_DATA_HOME="$scratch/home/data" \
        XDG_CONFIG_HOME="$scratch/home/config" XDG_STATE_HOME="$scratch/home/state" \
        LATHE_RUNS="$scratch/runs" LANG=C.UTF-8 LC_ALL= \
        TSAN_OPTIONS="halt_on_error=1 ${TSAN_OPTIONS-}" \
        timeout 600 "${command[@]}" </dev/null >"$scratch.log" 2>&1 || status=$?
    local passed failed
    passed=$(grep -cE '^(\[       OK \]|ok )' "$scratch.log")
    failed=$(grep -cE '^not ok ' "$scratch.log")
    if ((status == 0 && passed > 0 && failed == 0)); then
        echo "ok    $file ($passed tests, $((SECONDS - start)) s)"
    else
        ((failed > 0)) || failed=1
        printf 'FAIL  %s (exit %s)\n%s\n' "$file" "$status" \
            "$(grep -avE '^(\[ RUN      \]|\[       OK \]|ok )' "$scratch.log" | tail -n 120)"
    fi
    echo "$passed $failed" >>"$work/counts"
}
export -f run_file

cd "$ROOT/tests" || exit
touch "$work/counts"
read -ra folders <<<"${TEST_FOLDERS:-screen cli lua unit}"
# shellcheck disable=SC2016 # the inner shell expands $1
find "${folders[@]}" -maxdepth 1 -name 'test_*' 2>/dev/null | sort |
    grep -E "$(IFS='|' && echo "$*")" |
    xargs -r -P "${TEST_JOBS:-$(($(getconf _NPROCESSORS_ONLN) + 1))}" -n 1 bash -c 'run_file "$1"' _
awk '{ passed += $1; failed += $2 }
     END { printf "%d passed, %d failed\n", passed, failed; exit failed > 0 || passed == 0 }' "$work/counts"
