# shellcheck shell=bash
# For test files written in shell: define functions named test_*, then call run_tests.
# Each runs with `set -e` in an empty folder, with a runs folder of its own.

lathe() { "$LATHE" "$@"; }

# report TASK KEY=VALUE...: the JSON of a whole run.
report() { lathe run "$@" --json 2>/dev/null; }

# get JSON JQ_PATH
get() { jq -r "$2" <<<"$1"; }

# artifact JSON NAME: its path.
artifact() { get "$1" ".artifacts.$2"; }

run_count() { lathe runs --json | jq length; }

fail() {
    echo "    $*" >&2
    exit 1
}

# equal GOT WANT
equal() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }

# contains TEXT PART
contains() { [[ $1 == *"$2"* ]] || fail "no '$2' in: $1"; }

# lacks TEXT PART
lacks() { [[ $1 != *"$2"* ]] || fail "unexpected '$2' in: $1"; }

# holds JSON JQ_CONDITION
holds() { jq -e "$2" <<<"${1:-nothing}" >/dev/null || fail "$2 does not hold for: $1"; }

# npy FILE SHAPE NUMBER...: an array of small integers.
npy() {
    local number
    {
        printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '|i1', 'fortran_order': False, 'shape': ($2), }"
        for number in "${@:3}"; do printf '%b' "\\0$(printf %o $((number & 255)))"; done
    } >"$1"
}

# refuses EXIT_STATUS PART_OF_MESSAGE LATHE_ARGUMENT...
refuses() {
    local status=0 said
    said=$(lathe "${@:3}" 2>&1 >/dev/null) || status=$?
    [[ $status == "$1" ]] || fail "exit $status, expected $1: $said"
    contains "$said" "$2"
}

# eventually COMMAND...: retries until it succeeds. The limit only ends a test that hangs.
eventually() {
    local deadline=$((SECONDS + 60))
    until ("$@") >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { ("$@") || fail "never happened: $*"; }
        sleep 0.05
    done
}

run_test() {
    mkdir "$1"
    (
        set -eE
        trap 'echo "    failed at line $LINENO: $BASH_COMMAND" >&2' ERR
        cd "$1"
        export LATHE_RUNS=$PWD/runs
        "$1"
    )
    # shellcheck disable=SC2181 # inside `if`, the subshell would lose `set -e`
    if (($? == 0)); then echo "ok $1"; else echo "not ok $1" && touch .failed; fi
}

# Runs every test_* function, or those whose name holds $CASE. A file whose tests mostly wait sets
# $lanes to how many may run at once.
run_tests() {
    local names lane turn
    mapfile -t names < <(compgen -A function test_ | grep -e "${CASE-}")
    if ((${lanes:=1} == 1)); then
        for turn in "${!names[@]}"; do run_test "${names[turn]}"; done
    else
        for ((lane = 0; lane < lanes; lane++)); do
            for ((turn = lane; turn < ${#names[@]}; turn += lanes)); do run_test "${names[turn]}"; done &
        done
        wait
    fi
    [[ ! -e .failed ]]
}
