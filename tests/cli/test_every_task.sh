# shellcheck shell=bash
# What every registered task gets from the engine, checked at preset=smoke. `make test` takes one
# task of each method, and `make test-all` every one.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"
# shellcheck source=tests/support/compat.sh
. "$ROOT/tests/support/compat.sh"

views_draw() {
    lathe export first --png --csv --out views >written 2>passed_over || contains "$(cat passed_over)" "no view"
    lacks "$(cat passed_over)" "passed over"
    while read -r file; do test -s "$file"; done <written
    "$LATHE" export first --text --size 80x24 >screens 2>&1 || contains "$(cat screens)" "no view"
    (($(wc -L <screens) <= 80))
}

# A pace at which the run lasts about a second.
slowly() { echo "pace=$((steps + 1))"; }

kill_and_resume() {
    launch cut run "${smoke[@]}" "$(slowly)" checkpoint_every=$((steps / 5 + 1))
    eventually reached cut $((steps / 2))
    kill_owner
    lathe resume cut >/dev/null
    same_outcome first cut
    lathe fork cut --at $((steps * 2 / 3)) --name fork >/dev/null
    same_outcome first fork
}

steer_and_replay() {
    local edit
    edit=$(lathe describe "${smoke[0]}" --json | jq -r --argjson config "$(field first .config)" \
        'first(.params[] | select(.live and .type == "number" and .name != "pace" and (.view_only | not) and ($config[.name] // 0) > 0) |
         "\(.name)=\($config[.name] / 2)")')
    [[ -n $edit ]] || return 0
    launch steered run "${smoke[@]}" pace=0.5
    lathe steer steered "$edit" pace=0 >/dev/null
    wait "$owner"
    contains "$(cat "$(field steered .dir)/journal.jsonl")" "\"key\":\"${edit%%=*}\""
    holds "$(lathe replay steered --json)" .identical
}

check_task() {
    smoke=("$1" preset=smoke seed=7)
    lathe run "${smoke[@]}" --name first >/dev/null
    lathe run "${smoke[@]}" --name second >/dev/null
    same_outcome first second
    lathe show first --json | result_names | keeps results "$1"
    views_draw
    steps=$(field first .step)
    ((steps > 2)) || return 0
    kill_and_resume
    steer_and_replay
}

# A method's one task is the one with the most live keys, as that asks the most of the engine.
# The probe's `remote` tasks need a server, and have tests of their own.
for task in $(lathe list --json | jq -r '.[] | select(.method != "remote").task'); do lathe describe "$task" --json; done >tasks.json
choose='.[]'
[[ -n ${LATHE_TEST_ALL-} ]] || choose='group_by(.method)[] | reverse | max_by([.params[] | select(.live and (.command | not))] | length)'
for task in $(jq -rs "$choose | .task" tasks.json); do
    eval "test_${task/./_}() { check_task $task; }"
done
lanes=3
run_tests
