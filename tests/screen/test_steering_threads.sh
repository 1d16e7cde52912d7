#!/usr/bin/env bash
# Runs that are steered while their threads, the workbench's and Lua's all work.
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

start_long_run() {
    with_toy
    open_workbench 100 30 toy.decay lr=0.01 steps=1M pace=20
    press r
    see RUNNING 'the loss' 'so far'
}

step_now() { screen | sed -nE '1s/.* step ([0-9]+).*/\1/p'; }

test_pause_step_edit_and_undo() {
    start_long_run
    press Space
    see PAUSED
    local step
    step=$(step_now)
    press .
    see PAUSED "step $((step + 1))/"
    press C Space l
    eventually run_holds last '.config.lr > 0.01 and .status == "running"'
    see_no pending
    press u
    eventually run_holds last '.config.lr == 0.01'
    holds "$(journal_of last)" 'map(select(.kind == "edit") | .origin) == ["keyboard", "undo"]'
    see '‹ 0.01 ›'
    see_no pending
    press u
    see 'no edit to undo'
    press Enter 0.02 Enter
    eventually run_holds last '.config.lr == 0.02'
    press X
    see STOPPED
    press R
    see 'The replay is identical'
}

test_fork_at_the_cursor() {
    with_toy
    lathe run toy.decay --name parent checkpoint_every=10 --json >/dev/null
    open_workbench 100 30 open parent
    see 'the loss' DONE
    press 4
    see 'written at step 40'
    press 1 Tab
    see '[the loss]'
    press g l l l l l l l l l l l l l l
    see 'at step 15'
    press 4
    see 'written at step 10'
    press f Enter 0.5 Enter
    see 'lathe fork' '--at 15 lr=0.5'
    press r
    see 'the loss' '╍ parent'
    press p f
    eventually run_holds last '.status == "done" and .forked_at == 15 and .config.lr == 0.5'
    press Tab h
    see 'at step' "parent's loss" "parent's gain"
}

test_fixed_key_offers_another_run() {
    with_toy
    lathe run toy.decay preset=smoke --json >/dev/null
    open_workbench 100 30 open last
    see DONE 'fixed (editing forks)'
    press Down Down Enter 60 Enter
    see 'steps=60' fork 'fresh run'
    press f
    see DONE 'step 60/60' parent
    press Down Down Down Enter 2 Enter
    see 'start=2' 'fresh run'
    hides 'overlaid'
    press n
    eventually run_holds last '.status == "done" and .config.start == 2 and .parent == null'
}

test_bad_loss_offers_the_last_good_step() {
    with_toy
    open_workbench 100 30 toy.decay flaw=25 checkpoint_every=10 pace=0
    press r
    see PAUSED 'from step 20'
    press f
    see 'lathe fork' '--at 20'
}

test_attach_crash_and_resume() {
    with_toy
    "$LATHE" run toy.decay lr=0.01 steps=1M pace=20 checkpoint_every=5 >/dev/null 2>&1 &
    local owner=$!
    eventually run_holds last '.status == "running"'
    open_workbench 100 30 open last
    see 'RUNNING attached' 'so far' '> lr' # the settings come once init.lua has defined the task
    press Enter 0.03 Enter
    eventually run_holds last '.config.lr == 0.03'
    kill -KILL $owner
    wait $owner 2>/dev/null || true
    see CRASHED 'Space resumes'
    press Space
    see RUNNING
    see_no attached
}

test_quitting_stops_runs_and_lists_hooks() {
    start_long_run
    press : 'hook = run:every(5, function() end) print("hook" .. "ed")' Enter
    see hooked
    press Escape C-c
    see '1 run is live' 'drops these Lua hooks'
    press Escape
    see_no '1 run is live'
    press C-c s
    see_exit 0
    see 'lathe resume'
    run_holds last '.status == "stopped"'
}

test_quitting_keeps_runs_going() {
    start_long_run
    press C-c r
    see_exit 0
    close_workbench
    eventually run_holds last '.status == "running"'
    lathe stop last >/dev/null
    eventually run_holds last '.status == "stopped" and .resumed_from > 0'
}

test_a_run_that_takes_no_orders_says_read_only() {
    with_toy
    "$LATHE" run toy.decay steps=1M pace=20 >/dev/null 2>&1 &
    local owner=$!
    eventually run_holds last '.status == "running"'
    rmdir "$LATHE_RUNS/$(run_id last)/inbox" # permissions would not stop root
    open_workbench 80 24 open last
    see 'RUNNING read-only'
    press Space
    see 'may not write'
    kill $owner
    wait $owner || true
}

test_quitting_says_so_if_a_run_cannot_go_on() {
    with_toy
    open_workbench 100 30 toy.decay steps=1M pace=20
    see 'steps=1'
    press r
    see RUNNING 'so far'
    echo '-- edited' >>config/lathe/init.lua
    press C-c
    see 'keep running'
    press r
    see_exit 0
    see 'is stopped'
    contains "$(<stderr)" changed
}

test_again_keeps_a_key_unset() {
    with_toy
    open_workbench 100 30 toy.decay steps=100000 pace=7
    see 'pace=7'
    press r
    see RUNNING
    lathe pause last >/dev/null
    lathe steer last pace= >/dev/null
    lathe stop last >/dev/null
    see STOPPED
    press n
    see 'the same from a shell' 'steps=100000'
    hides 'pace=7'
}

run_tests
