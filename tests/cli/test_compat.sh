# shellcheck shell=bash
# What earlier releases stored and promised still works. See tests/compat/README.md.
# shellcheck source=tests/support/screen.sh
. "$ROOT/tests/support/screen.sh"
# shellcheck source=tests/support/compat.sh
. "$ROOT/tests/support/compat.sh"

compat=$ROOT/tests/compat
copy_runs() { cp -R "$compat/format-1/runs" "$LATHE_RUNS"; }

# answers JSON 'NAME=VALUE[~DISTANCE]...'
answers() {
    jq -e --arg answers "$2" '.results as $got | .status == "done" and all($answers | splits(" +") | select(. != "") | [splits("[=~]")];
        (.[1] | tonumber) as $want | ($got[.[0]] - $want | fabs) <= (.[2] // ($want | fabs) / 1000 | tonumber))' <<<"$1" >/dev/null ||
        fail "expected $2 in: $1"
}

# each_use FUNCTION: calls it with a file, its answers and a command's words, in a copy of each format's saved files.
each_use() {
    local uses file command answers words
    for uses in "$compat"/*/uses.txt; do
        rm -rf saved && cp -R "${uses%/*}/saved" saved
        while IFS='|' read -r file command answers; do
            read -ra words <<<"$command"
            (cd saved && "$1" "${file% }" "$answers" run "${words[@]}" preset=smoke --quiet </dev/null)
        done < <(grep -v '^#' "$uses")
    done
}

# In JSON, in safetensors' metadata, or in JSON within that. The length stays.
from_the_future() { LC_ALL=C sed -i.old -E 's/("format\\?": ?"?)[1-8]/\19/g' "$1"; }

refuses_as_newer() {
    local status=0 said
    said=$(lathe "$@" 2>&1) || status=$?
    [[ $status == 2 && ${said//_format_/} =~ newer\ Lathe|later\ (version\ of\ )?Lathe|format ]] || fail "$* gave $status: $said"
}

test_every_saved_file_gives_its_answers() {
    check() { answers "$(lathe "${@:3}" --json)" "$2"; }
    each_use check
}

test_a_saved_file_of_a_newer_format_is_refused() {
    check() {
        [[ $1 != - ]] || return 0
        from_the_future "$1"
        refuses_as_newer "${@:3}"
        mv "$1.old" "$1"
    }
    each_use check
    from_the_future saved/lua-weights.safetensors
    echo 'lathe.nn.load(lathe.nn.mlp{ 2, 3, 1 }, "saved/lua-weights.safetensors")' >load.lua
    refuses_as_newer script load.lua
}

test_a_run_is_shown_and_exported() {
    copy_runs
    holds "$(lathe show steered --json)" '.status == "stopped" and .step == 30 and .config.lr == 0.2 and .tags == ["fixture"]'
    contains "$(lathe show steered)" "@15  lr 0.5 -> 0.2"
    lathe export steered --png --csv --size 400x300 --out views >/dev/null
    equal "$(tail -n 1 views/*-loss.csv | cut -c -9)" 30,0.1674
    test -s views/*-accuracy.png
    contains "$(lathe export steered statement --text)" epsilon
    answers "$(lathe run dp.predict model=steered data=wine --json --quiet)" "accuracy=0.989~0.01"
}

test_a_run_opens_in_the_workbench() {
    copy_runs
    open_workbench 80 24 open steered
    see STOPPED "30/60" "loss 0.1675"
}

test_a_run_is_forked_and_resumed_and_json_keeps_its_fields() {
    copy_runs
    json_names | keeps json
    answers "$(<fork.json)" "steps=60 weight_norm=4.5117"
    answers "$(<resume.json)" "steps=60 weight_norm=3.6724"
}

test_a_sweep_is_shown_and_its_points_are_not_run_again() {
    copy_runs
    holds "$(lathe show grid --json)" '.status == "done" and .best.settings.sigma == 2 and (.best.mean - 0.1808 | fabs) < 1e-4'
    holds "$(lathe sweep dp.epsilon n=60k batch=600 epochs=1 sigma=1,2,3 --json --quiet)" '.skipped == 2 and .counts.done == 3'
}

test_a_run_or_a_sweep_of_a_newer_format_is_refused() {
    copy_runs
    local dir
    dir=$(lathe show steered --json | jq -r .dir)
    from_the_future "$dir/run.json"
    refuses_as_newer resume "$dir"
    refuses_as_newer fork "$dir"
    from_the_future "$LATHE_RUNS"/.sweeps/sweep-*/sweep.json
    refuses_as_newer show "$(basename "$LATHE_RUNS"/.sweeps/sweep-*)"
}

test_the_script_runs() {
    cp "$compat/format-1/saved/lua-weights.safetensors" .
    equal "$(lathe script "$compat/script.lua")" "the script works"
}

# With one core, its two jobs that wait at once must both start.
test_the_program_runs() { equal "$(LATHE_THREADS=1 timeout 120 "$BUILD/tests/compat-program")" "the library works"; }

# test_every_task.sh looks for the results' names.
test_names_are_kept() {
    key_names | keeps keys
    option_names | keeps options
    lua_names | keeps lua
}

run_tests
