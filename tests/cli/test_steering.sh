# shellcheck shell=bash
# Steering a run that another process owns, and what a crash, a signal or a full disk leaves.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

finish() {
    lathe steer "$1" pace=0 >/dev/null
    wait "$owner"
}

test_pause_step_edit_and_replay() {
    launch live run probe.walk seed=3 pace=10
    lathe pause live >/dev/null
    status_is live paused
    at=$(field live .step)
    holds "$(lathe step live --json)" ".step == $at + 1 and .status == \"paused\""
    holds "$(lathe steer live lr=5e-2 shove=2 --json)" '.config.lr == 0.05'
    refuses 2 "fork the run" steer live steps=9
    refuses 2 "lr: needs a number" steer live lr=-1
    refuses 2 "stop it first" rm live
    lathe continue live >/dev/null
    refuses 2 "owned by process" resume live
    finish live
    holds "$(jq -s . "$(field live .dir)/journal.jsonl")" \
        "any(.key == \"lr\" and .old == 0.1 and .new == 0.05 and .step == $at + 1 and .origin == \"command line\")"
    refuses 2 "is done, not live" steer live lr=1
    holds "$(lathe replay live --name again --json)" ".identical and .first_difference == null and .parent == \"$(field live .run)\""
    same_outcome live again
    lathe run probe.walk seed=3 --name plain >/dev/null
    other_outcome live plain
}

test_resume_repeats_edits_made_after_the_checkpoint() {
    launch cut run probe.folds steps=30 pace=40
    eventually reached cut 35
    lathe checkpoint cut >/dev/null
    lathe steer cut lr=0.3 >/dev/null
    lathe steer cut pace=200 >/dev/null
    lathe pause cut >/dev/null
    kill_owner
    status_is cut crashed
    printf '{"step":99,"kind":"ed' >>"$(field cut .dir)/journal.jsonl"
    printf '{"step":99,"val' >>"$(field cut .dir)/metrics.jsonl"
    holds "$(lathe resume cut --json)" ".resumed_from >= 35 and .config.lr == 0.3 and .run == \"$(field cut .run)\""
    holds "$(lathe replay cut --json)" .identical
}

test_a_kill_at_any_moment_resumes_to_the_same_bits() {
    lathe run probe.folds steps=25 --name whole >/dev/null
    for delay in 0 0.01 0.03 0.1 0.2; do
        launch "cut$delay" run probe.folds steps=25 pace=400 checkpoint_every=7
        sleep "$delay"
        kill_owner
        "$LATHE" resume "cut$delay" >/dev/null 2>&1 &
        owner=$!
        sleep "$delay"
        kill_owner
        holds "$(lathe show "cut$delay" --json)" '.status == "crashed" or .status == "done"'
        lathe resume "cut$delay" >/dev/null
        same_outcome whole "cut$delay"
    done
}

test_stop_keeps_results_and_can_be_resumed() {
    lathe run probe.walk --name whole >/dev/null
    launch cut run probe.walk pace=20
    eventually reached cut 3
    lathe pause cut >/dev/null
    lathe steer cut pace=0 >/dev/null
    holds "$(lathe stop cut --json)" '.status == "stopped" and .results.weight != null and .artifacts.note != null'
    wait "$owner" || equal $? 130
    holds "$(lathe replay cut --json)" .identical
    lathe resume cut >/dev/null
    same_outcome whole cut
    equal "$(grep -c 'setting out' "$(field cut .dir)/log.jsonl")" 1
    holds "$(lathe resume cut --json)" '.status == "done"'
}

test_a_signal_checkpoints_and_a_hang_up_does_nothing() {
    launch cut run probe.walk steps=1M pace=50
    eventually reached cut 2
    kill -HUP "$owner"
    eventually reached cut $(($(field cut .step) + 5))
    kill -TERM "$owner"
    wait "$owner" || equal $? 130
    holds "$(cat cut.out)" '.status == "stopped"'
    test -f "$(field cut .dir)/checkpoints/$(field cut .step).safetensors"
}

test_stop_cancels_a_step_that_never_ends() {
    launch stuck run probe.walk stall=5
    eventually reached stuck 5
    holds "$(lathe stop stuck --json)" '.status == "stopped"'
}

test_only_one_of_many_resumes_wins() {
    launch cut run probe.walk steps=1M pace=50
    kill_owner
    for n in 1 2 3 4; do "$LATHE" resume cut >/dev/null 2>"err$n" & done
    three_refused() { equal "$(cat err? | grep -c 'owned by')" 3; }
    eventually three_refused
    lathe stop cut >/dev/null
    wait
    equal "$(grep -c '"resume"' "$(field cut .dir)/journal.jsonl")" 1
}

test_an_owner_on_another_machine() {
    LATHE_HOST=far launch away run probe.walk steps=1M pace=50
    dir=$(field away .dir)
    rm "$dir/lock" # as where locks do not reach between machines
    holds "$(lathe steer away lr=0.2 --json)" '.status == "running" and .config.lr == 0.2'
    lathe pause away >/dev/null
    kill -STOP "$owner"
    status_is away paused
    jq '.heartbeat -= 61' "$dir/live.json" >aged && mv aged "$dir/live.json"
    status_is away crashed
    silent=$owner
    "$LATHE" resume away >/dev/null 2>&1 &
    eventually status_is away running
    kill -CONT "$silent"
    wait "$silent" || equal $? 1
    contains "$(cat away.err)" "taken this run over"
    holds "$(lathe stop away --json)" '.status == "stopped"'
}

test_a_full_disk_loses_no_run() {
    lathe run probe.walk steps=2000 --name whole >/dev/null
    (ulimit -f 64 && refuses 1 "lathe resume" run probe.walk steps=2000 checkpoint_every=100 --name cut)
    holds "$(lathe show cut --json)" '.status == "failed" and (.error | contains("metrics.jsonl"))'
    equal "$(tail -c 3 "$(field cut .dir)/metrics.jsonl")" '}}'
    holds "$(lathe resume cut --json)" '.resumed_from >= 100'
    same_outcome whole cut
    touch file
    refuses 1 "cannot make the folder" run probe.walk --runs file/runs
}

test_a_damaged_checkpoint_is_passed_over() {
    lathe run probe.walk steps=60 --name whole >/dev/null
    launch cut run probe.walk steps=60 checkpoint_every=10 stall=25
    eventually reached cut 25
    kill_owner
    dir=$(field cut .dir)
    truncate -s 100 "$dir/checkpoints/20.safetensors"
    for file in "$dir"/*.json; do jq 'del(.start.stall, .config.stall)' "$file" >edited && mv edited "$file"; done
    holds "$(lathe resume cut --json)" '.resumed_from == 10 and (.warnings[0] | contains("20.safetensors"))'
    same_outcome whole cut
}

test_resuming_a_paused_run_says_why_it_failed() {
    cat >late.lua <<'LUA'
lathe.task({ name = "late.fault", run = function(run)
    for _ in run:steps(math.huge) do
        if io.open("broken") then error("the cable is cut") end
    end
end })
LUA
    launch live run late.lua pace=20
    lathe pause live >/dev/null
    touch broken
    refuses 1 "the cable is cut" resume live
}

run_tests
