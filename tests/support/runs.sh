# shellcheck shell=bash
# For shell tests of live runs. They use the program that also has the tasks of tests/probe.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"
LATHE=$BUILD/tests/lathe-probe

# field RUN JQ_PATH
field() { lathe show "$1" --json | jq -r "$2"; }
status_is() { equal "$(field "$1" .status)" "$2"; }
reached() { holds "$(lathe show "$1" --json)" ".step >= $2 or .status == \"done\""; }

# launch NAME LATHE_ARGUMENT...: starts a run in the background, and sets $owner to its process.
launch() {
    "$LATHE" "${@:2}" --name "$1" --json >"$1.out" 2>"$1.err" &
    owner=$!
    trap 'jobs -p | xargs -r kill -9 2>/dev/null || true' EXIT
    eventually lathe show "$1"
}

kill_owner() {
    kill -9 "$owner" 2>/dev/null || true
    wait "$owner" 2>/dev/null || true
}

# outcome RUN: what two equal runs share. That is their results, timings aside, and all that they logged.
outcome() {
    local report timings
    report=$(lathe show "$1" --json)
    timings=$(lathe describe "$(jq -r .task <<<"$report")" --json | jq -c .timings)
    jq -S --argjson timings "$timings" '.status, (.results | del(.[$timings[]]))' <<<"$report"
    jq -c --argjson timings "$timings" '.step as $step | .values | del(.[$timings[]]) | to_entries[] | [$step, .key, .value]' \
        "$(jq -r .dir <<<"$report")/metrics.jsonl"
}

same_outcome() { diff <(outcome "$1") <(outcome "$2") >outcome.diff || fail "$1 and $2 differ: $(head outcome.diff)"; }
other_outcome() { ! diff -q <(outcome "$1") <(outcome "$2") >/dev/null || fail "$1 and $2 are the same"; }
