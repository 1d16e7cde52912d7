# shellcheck shell=bash
# Plays the tour and dp unattended; under `make test-all`, every built-in lesson.
# shellcheck source=/dev/null
source "$ROOT/tests/support/shell.sh"

play() {
    local title screen
    title=$(lathe lesson --json | jq -r --arg name "$1" '.[] | select(.name == $name).title')
    lathe lesson "$1" --play --out screens >steps
    for screen in screens/*.txt; do
        contains "$(<"$screen")" "Lesson: $title, "
    done
    equal "$(find screens -name "$1-[0-9][0-9].txt" | wc -l)" "$(wc -l <steps)"
    contains "$(cat screens/*-ask.txt)" "Predict"
    grep -qE "You were right|Not this time" screens/*.txt
}

names=(tour dp)
[[ -z ${LATHE_TEST_ALL-} ]] || mapfile -t names < <(lathe lesson --json | jq -r '.[].name')
for name in "${names[@]}"; do
    eval "test_plays_$name() { play $name; }"
done

# shellcheck disable=SC2034 # run_tests reads it
lanes=2
run_tests
