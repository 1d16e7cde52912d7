#!/usr/bin/env bash
# Sweeps as job arrays on a real Slurm. The tests share it, and each leaves its queue empty.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"
# shellcheck source=tests/slurm/cluster.sh
. "$ROOT/tests/slurm/cluster.sh"

submit() { lathe sweep "$@" --backend slurm --name study --json --quiet; }
study_holds() { holds "$(lathe show study --json)" "$1"; }
job_state_is() { equal "$(squeue --noheader --states all --format %T --jobs "$1")" "$2"; }

# Slurm keeps a requeued job waiting for two minutes, unless told otherwise. A node refuses one
# that comes back within the second in which it was ended.
hurry() {
    eventually job_state_is "$1" PENDING
    scontrol update "JobId=$1" StartTime=now+3
}

test_slurm_listens_on_loopback_only() {
    for port in "$controller_port" "$node_port"; do
        equal "$(listeners | grep ":$(printf %04X "$port")$" | cut -d: -f1)" 0100007F
    done
}

# shellcheck disable=SC2016 # none of it is to be expanded
test_text_and_paths_stay_plain() {
    odd=$'a b "c" \'d\' $(touch expanded) `touch expanded` 100%j\n#SBATCH --partition=none'
    mkdir "$odd"
    cp "$LATHE" "$odd/lathe"
    LATHE=$PWD/$odd/lathe LATHE_RUNS="$PWD/$odd/runs %A"
    cat >"$odd/task.lua" <<'LUA'
lathe.task({ name = "own.echo", params = { { "words", default = "" } },
    run = function(run) run:result({ words = run.config.words, threads = os.getenv("LATHE_THREADS") }) end })
LUA
    report=$(SBATCH_PARTITION=none submit "./$odd/task.lua" "words=$odd" 'words=$HOME, \ ;' \
        --partition usual --account lab --time 10 --mem 500M --cpus 2 --wait) || fail "$(cat "$LATHE_RUNS"/.sweeps/*/slurm/*.log)"
    equal "$(jq -r '.points[].results.words' <<<"$report")" "$odd"$'\n''$HOME, \ ;'
    holds "$report" '.counts == {done: 2} and .points[0].results.threads == "2"'
    job=$(jq -r '.submitted[0]' <<<"$report")
    equal "$(squeue --noheader --states all --format '%P %a %l %m %c' --jobs "${job}_0")" 'usual lab 10:00 500M 2'
    [[ -z $(find . -name expanded -o -name 'slurm-*') && -e $(jq -r .dir <<<"$report")/slurm/${job}_1.log ]]
    LATHE_RUNS=$PWD/'back\slash %j'
    holds "$(submit probe.walk preset=smoke --wait)" '.status == "done"'
    eventually queue_is_empty
}

test_points_queue_take_edits_and_stop_and_are_never_submitted_twice() {
    grid=(probe.walk steps=100000 pace=20 'lr=0.1,0.2,0.3')
    job=$(submit "${grid[@]}" | jq -r '.submitted[0]')
    eventually study_holds '.counts == {running: 2, queued: 1}'
    holds "$(lathe runs --json)" 'length == 2'
    holds "$(lathe steer last lr=0.5 --json)" '.config.lr == 0.5'
    holds "$(SQUEUE_STATES=FAILED submit "${grid[@]}")" '.submitted == []'
    holds "$(submit "${grid[@]}" lr=0.4)" '(.submitted | length) == 1'
    equal "$(squeue --noheader --array | wc -l)" 4
    holds "$(lathe stop study --json)" '.counts == {stopped: 4}'
    eventually queue_is_empty
    job_state_is "${job}_0" CANCELLED

    holds "$(lathe resume study --jobs 1 --json)" '(.submitted | length) == 1'
    eventually study_holds '.counts == {running: 1, queued: 3}'
    cancel_all_jobs
    study_holds '.counts.running == null and .counts.queued == null'
}

test_a_preempted_or_warned_job_ends_with_the_same_bits() {
    job=$(submit probe.folds steps=100 pace=20 seed=3 --cpus 2 | jq -r '.submitted[0]')_0
    eventually reached last 10
    sbatch --quiet --partition urgent --cpus-per-task 2 --output /dev/null --wrap true
    eventually status_is last stopped
    study_holds '.status == "queued"'
    first=$(field last .step)
    hurry "$job"
    eventually reached last $((first + 10))

    # As before a time limit: only a signal, so the job must ask for itself.
    scancel --batch --signal TERM "$job"
    eventually status_is last stopped
    second=$(field last .step)
    hurry "$job"
    eventually status_is last running
    lathe steer last pace=0 >/dev/null
    holds "$(lathe show study --wait --json)" '.status == "done"'
    equal "$(field last .resumed_from) $(lathe runs --json | jq length)" "$second 1"
    point=$(field last .run)
    lathe run probe.folds steps=100 seed=3 --name unbroken >/dev/null
    same_outcome "$point" unbroken
    holds "$(submit probe.folds steps=100 seed=3)" '.submitted == []'
    eventually queue_is_empty
}

test_lua_submits_and_the_workbench_stops() {
    # shellcheck source=tests/support/screen.sh
    . "$ROOT/tests/support/screen.sh"
    echo 'local space = { lr = { 0.1, 0.2, 0.3 }, steps = 100000, pace = 20 }
        lathe.sweep("probe.walk", space, { backend = "slurm", name = "study", wait = false })' >submit.lua
    lathe script submit.lua
    open_workbench 80 24
    press S
    see study
    press Enter
    see 'Slurm: 2 running, 1 queued'
    press X
    see '3 stopped'
    eventually queue_is_empty
}

test_failures_are_reported() {
    refuses 1 'sbatch failed: sbatch: error: invalid partition' sweep probe.walk --backend slurm --partition none
    equal "$(lathe sweeps --json)" '[]'
    holds "$(submit probe.walk steps=300 lr=0.1,10 --wait || true)" '.counts == {done: 1, failed: 1}'
    eventually queue_is_empty
}

start_cluster
run_tests
