#!/usr/bin/env bash
# Lua from the command line: scripts, settings files, tasks of one's own, and the examples.
# shellcheck source=tests/support/shell.sh
source "$ROOT/tests/support/shell.sh"

TASKS=$ROOT/tests/lua/tasks.lua
EXAMPLES=$ROOT/lua/examples

# script CODE: writes s.lua, whose second line is CODE.
script() { printf 'dofile(%s)\n%s\n' "[[$TASKS]]" "$1" >s.lua; }
last() { lathe show last --json; }
is() { holds "$(last)" ".status == \"$1\""; }
has_checkpoint() { compgen -G "runs/*/checkpoints/*$1.safetensors"; }

test_arguments_output_and_exit_status() {
    script 'print(arg[0], arg[1], select("#", ...), lathe.main) pcall(os.exit, 7) print("no")'
    local status=0 said
    said=$(lathe script s.lua 'a b' c) || status=$?
    equal "$status $said" "7 s.lua	a b	2	true"
}

test_print_spells_out_controls_on_a_terminal_alone() {
    script 'print("a\27[31m\0\r\u{202e}é", nil, "b\nc") io.write("\27[1m")'
    equal "$(command script -qec "$(printf '%q' "$LATHE") script s.lua" /dev/null </dev/null | tr -d '\r')" \
        $'a\\x1b[31m\\x00\\r\\u202eé\tnil\tb\nc\n\e[1m'
    cmp <(lathe script s.lua) <(printf 'a\e[31m\0\r\xe2\x80\xaeé\tnil\tb\nc\n\e[1m')
}

test_errors_name_file_and_line() {
    script 'local x = nil + 1'
    refuses 2 's.lua:2: attempt to perform arithmetic' script s.lua
    script 'if then'
    refuses 2 's.lua:2:' script s.lua
    script 'error({})'
    refuses 2 's.lua:2: table' script s.lua
    script 'lathe.run("test.sum", { fail_at = 2 })'
    refuses 1 'tasks.lua:17: as asked' script s.lua
    script 'lathe.start("test.sum", { fail_at = 2 })'
    refuses 1 'as asked' script s.lua
    script 'lathe.task{ name = "dp.mine", run = print }'
    refuses 2 'dp is a built-in method' script s.lua
    refuses 2 'missing.lua' script missing.lua
}

test_a_script_waits_for_its_runs_and_puts_paused_ones_away() {
    script 'lathe.start("test.sum"):at(90, function() print("late hook") end)'
    equal "$(lathe script s.lua)" "late hook"
    is 'done'
    script 'local run = lathe.start("test.sum") run:at(9, run.pause)'
    contains "$(lathe script s.lua 2>&1)" 'lathe resume'
    holds "$(lathe resume last --json)" '.resumed_from == 9 and .results.total == 100'
}

test_a_failing_hook_or_script_loses_no_run() {
    script 'lathe.start("test.sum"):every(5, function() error("oops") end)'
    refuses 1 's.lua:2: oops' script s.lua
    holds "$(last)" '.status == "done" and .results.total == 100'
    script 'lathe.start("test.sum"):step(4) error("oops")'
    refuses 2 's.lua:2: oops' script s.lua
    holds "$(lathe resume last --json)" '.resumed_from == 4 and .results.total == 100'
}

test_a_signal_breaks_the_script_and_checkpoints_its_runs() {
    script 'lathe.start("test.sum"):at(6, function() io.open("held", "w"):close()
        while true do xpcall(function() while true do end end, function() while true do end end) end end)'
    "$LATHE" script s.lua 2>/dev/null &
    local status=0
    eventually test -e held
    kill -TERM $!
    wait $! || status=$?
    equal "$status" 130
    holds "$(last)" '.status == "stopped" and .step == 6'
}

test_a_run_of_another_process_is_steered() {
    "$LATHE" run "$TASKS" test.sum steps=1M pace=200 --name other >/dev/null 2>&1 &
    eventually is running
    script 'local run = lathe.find("other")
        assert(select(2, pcall(run.every, run, 1, print)):find("another process"))
        local step = run:pause().progress.step
        run:set("lr", 1000):step(2):on_finish(function(r) print(r.results.total - step) end)
        run:stop()'
    equal "$(lathe script s.lua)" 2000
    wait $! || true
}

test_kill_resume_fork_and_replay_give_equal_bits() {
    local keys=("$TASKS" test.folds seed=5 checkpoint_every=10) whole
    whole=$(lathe run "${keys[@]}" --runs whole --json | jq -c .results)
    "$LATHE" run "${keys[@]}" pace=100 --name cut >/dev/null 2>&1 &
    eventually has_checkpoint 70
    kill -9 $! || true
    wait $! 2>/dev/null || true
    if [[ $(last | jq -r .status) != 'done' ]]; then # a slow machine may see it finish first
        is crashed
        holds "$(lathe resume cut --json)" ".resumed_from >= 70 and .results == $whole"
    fi
    holds "$(lathe fork cut --at 45 --json)" ".results == $whole"
    holds "$(lathe replay cut --json)" '.identical'
}

test_a_changed_task_file_is_refused_and_a_run_folder_is_never_run() {
    cp "$TASKS" mine.lua
    local dir
    dir=$(lathe run mine.lua --json | jq -r .dir)
    echo 'error("it ran")' | tee "$dir/mine.lua" >"$dir/init.lua"
    mv mine.lua moved.lua
    echo 'error("it ran")' >mine.lua
    script 'local run = lathe.find("last") print(run:view(), run.results.total)'
    contains "$(lathe script s.lua)" 100
    lacks "$(lathe replay last 2>&1 || true)" 'it ran'
    refuses 2 mine.lua fork last
    holds "$(lathe replay last --lua moved.lua --json)" .identical
}

test_a_key_whose_default_is_empty_stays_unset() {
    echo "lathe.task{ name = 'mine', run = function(run) run:result('cap', run.config.cap or -1) end,
        params = { { 'label', default = '' }, { 'skip', type = 'integers', default = {} },
            { 'cap', default = 5, paper = '' } } }" >mine.lua
    holds "$(lathe run mine.lua preset=paper --json)" '.config == {preset: "paper"} and .results.cap == -1'
    holds "$(lathe replay last --json)" .identical
    holds "$(lathe fork last --json)" '.status == "done"'
}

test_a_resumed_run_keeps_the_default_of_a_key_that_its_task_gained() {
    define() {
        echo "lathe.task{ name = 'mine', params = { $1 },
            run = function(run) run:result('cap', run.config.cap) end }" >mine.lua
    }
    define ''
    refuses 2 "unknown key 'cap'" run mine.lua
    define 'cap = 1'
    holds "$(lathe resume last --lua mine.lua --json)" '.results.cap == 1'
    define 'cap = 2'
    holds "$(lathe replay last --lua mine.lua --json)" '.results.cap == 1'
}

test_the_files_that_a_task_loads_are_recorded() {
    mkdir code
    echo 'return 2' | tee code/factor.lua >late.lua
    echo "local factor = require('factor')
        lathe.task{ name = 'mine', run = function(run) run:result('x', factor * dofile([[$PWD/late.lua]])) end }" >code/mine.lua
    lathe run code/mine.lua --name first >/dev/null
    holds "$(lathe replay first --json)" .identical
    mv code moved
    holds "$(lathe replay first --lua moved/mine.lua --name second --json)" .identical
    echo 'return 3' >moved/factor.lua
    refuses 2 'factor.lua has changed' fork second
    holds "$(lathe replay second --lua moved/mine.lua --name third --json)" \
        '.results.x == 6 and (.changed[0] | contains("factor.lua"))'
    contains "$(lathe compare second third 2>&1)" 'different code'
    echo 'return 4' >late.lua
    refuses 2 'late.lua has changed' fork third
}

test_a_task_file_that_is_also_a_script_acts_once() {
    cat >both.lua <<'LUA'
local out = io.open("out.txt", "a")
print("top")
lathe.task{ name = "both", run = function(run) run:result("word", later()) end }
function later() return "defined" end
out:write("written\n"):flush()
print(lathe.run("both").results.word)
LUA
    equal "$(lathe script both.lua | xargs)" 'top defined'
    holds "$(lathe run both.lua --json)" '.results.word == "defined"'
    equal "$(cat out.txt) $(lathe runs --json | jq length)" 'written 2'
}

test_settings_files() {
    echo 'print("noise") return { steps = 2 * 5, lr = 0.5 }' >c.lua
    holds "$(lathe run "$TASKS" --config c.lua lr=2 --json)" '.results.total == 20'
    echo 'return 3' >c.lua
    refuses 2 'c.lua must return a table' run "$TASKS" --config c.lua
    refuses 2 'c.lua defines no task' run c.lua
}

test_init_defines_tasks_for_the_command_line() {
    export XDG_CONFIG_HOME=$PWD/config
    mkdir -p config/lathe
    { cat "$EXAMPLES/init.lua" && echo "lathe.open('dp') dofile([[$TASKS]])"; } >config/lathe/init.lua
    holds "$(lathe run test.sum --json)" '.results.total == 100'
    holds "$(lathe list --json)" 'any(.task == "test.folds")'
}

test_example_scripts() {
    contains "$(lathe script "$EXAMPLES/steer.lua")" $'identical:\ttrue'
    contains "$(lathe script "$EXAMPLES/schedule.lua")" 'warm-up  accuracy 0.'
    contains "$(lathe script "$EXAMPLES/fork_study.lua")" $'its parent:\ttrue'
    contains "$(lathe script "$EXAMPLES/newton.lua")" 'and Newton at 0'
    lathe script "$EXAMPLES/tabulate.lua" >/dev/null
    [[ -s loss.png && -s schedules.png && -s epsilon.png && $(wc -l <epsilon.csv) == 6 ]]
}

test_example_tasks() {
    awk 'BEGIN { print "size;colour;kind"
        for (i = 0; i < 200; i++) print i % 50 ",5;" (i % 3 ? "red" : "blue") ";" (i % 50 < 25 ? "a" : "b") }' >t.csv
    local report
    report=$(lathe run "$EXAMPLES/mlp.lua" data=t.csv target=kind --json)
    holds "$report" '.results.accuracy > 0.9'
    [[ -s $(jq -r .artifacts.model <<<"$report") ]]
    refuses 2 "did you mean 'kind'" run "$EXAMPLES/mlp.lua" data=t.csv target=knid
    holds "$(lathe run "$EXAMPLES/calculator.lua" rows=2k --json)" '.results.low > 0.83'
}

run_tests
