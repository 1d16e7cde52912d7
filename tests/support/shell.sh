# shellcheck shell=bash
# For test files written in shell: define functions named test_*, then call run_tests.
# Each runs with `set -e` in an empty folder, with a runs folder of its own.

lathe() { "$LATHE" "$@"; }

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

# Runs every test_* function, or those whose name holds $CASE.
run_tests() {
    local name failures=0
    for name in $(compgen -A function test_ | grep -e "${CASE-}"); do
        mkdir "$name"
        (
            set -eE
            trap 'echo "    failed at line $LINENO: $BASH_COMMAND" >&2' ERR
            cd "$name"
            export LATHE_RUNS=$PWD/runs
            "$name"
        )
        # shellcheck disable=SC2181 # inside `if`, the subshell would lose `set -e`
        if (($? == 0)); then echo "ok $name"; else echo "not ok $name" && failures=1; fi
    done
    return $failures
}
