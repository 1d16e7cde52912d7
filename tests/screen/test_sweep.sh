#!/usr/bin/env bash
# Setting up a sweep, and its leaderboard.
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

test_from_the_form_to_a_run() {
    with_toy
    open_workbench 80 24 toy.decay steps=2
    see 'toy.decay steps=2'
    press S
    see '1 point, 0 done'
    press Enter C-u 0.5,-1 Enter
    see 'lr: needs a number above 0'
    press Enter C-u 0.25,0.5 Enter
    see '2 points' 'toy.decay steps=2 lr=0.25,0.5'
    press r
    see '2 done' 'toy.decay by loss, lowest first'
    screen | grep -qE '1 +0.5 +2 +done'
    press j Enter
    see "$(lathe sweeps --json | jq -r '.[0].leaderboard[1].runs[0]')" DONE
    press Escape
    see 'lowest first'
    press e
    see saved
    contains "$(cat sweep-*-leaderboard.csv)" 2,0.25,4.5,done
    press ']'
    see 'loss by lr'
    press 1
    see '[1 overview]' 'loss by lr'
    press c
    see 'compare 2 runs'
}

test_a_stored_sweep_stops_and_resumes() {
    with_toy
    open_workbench 80 24
    press S
    see 'no sweeps yet'
    "$LATHE" sweep toy.decay lr=0.1,0.2 steps=2000 pace=20 --seeds 2 --jobs 2 --name slow >/dev/null 2>&1 &
    trap 'lathe stop slow >/dev/null 2>&1 || true; close_workbench' EXIT
    eventually run_holds slow '.counts.running == 2'
    press S
    see slow '2 running'
    press Enter
    see '2 running, 2 queued' sd
    press Enter
    see 'seed 1, running' 'seed 2, running'
    press Escape
    see_no 'seed 1'
    press X
    see '4 stopped' 'Space resume'
    press Space
    see '2 running'
    press X
    see '4 stopped' 'Space resume'
    wait
}

test_it_starts_after_the_program_was_replaced() {
    with_toy
    cp "$LATHE" installed
    LATHE=$PWD/installed open_workbench 80 24 toy.decay steps=2
    see 'toy.decay steps=2'
    cp "$LATHE" rebuilt
    mv rebuilt installed
    press S
    see '1 point, 0 done'
    press r
    see '1 done' 'lowest first'
}

test_a_column_with_a_comma_stays_one_value() {
    printf 'size,"kind, roughly"\n1,a\n3,b\n' >small.csv
    open_workbench 80 24 dp.train data=small.csv 'target=kind, roughly'
    see '2 rows'
    press S
    see '1 point, 0 done'
}

test_open_takes_a_sweep() {
    with_toy
    lathe sweep toy.decay lr=0.1,0.2 steps=2 --name grid >/dev/null 2>&1
    open_workbench 80 24 open grid
    see '2 done' 'toy.decay by loss, lowest first'
}

test_failed_points_are_tried_again() {
    with_toy
    lathe sweep toy.decay steps=2 flaw=-1,2 --name grid >/dev/null 2>&1 || true
    failed=$(lathe show grid --json | jq -r '.points[1].run')
    first_attempt=$(jq .attempt "$LATHE_RUNS/$failed/run.json")
    open_workbench 80 24 open grid
    see '1 done, 1 failed' 'Space resume'
    press Space
    eventually was_tried_again "$failed"
    eventually run_holds grid '.status == "done"'
}
was_tried_again() { holds "$(<"$LATHE_RUNS/$1/run.json")" ".attempt > $first_attempt"; }

run_tests
