#!/usr/bin/env bash
# Sweeps on this machine.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

walk() { lathe sweep probe.walk preset=smoke "$@" --json --quiet; }
sweep_holds() { holds "$(lathe show "$1" --json)" "$2"; }

test_a_grid_is_ranked_and_its_points_are_ordinary_runs() {
    report=$(walk lr=0.001,0.1 width=1,2 --name grid)
    holds "$report" '.status == "done" and .counts == {done: 4} and .keys == ["lr", "width"] and .metric == "loss"'
    holds "$report" '[.leaderboard[].mean] | . == sort'
    holds "$report" '.best.settings.lr == 0.1 and all(.points[]; .settings | has("seed") | not)'
    best=$(jq -r '.best.runs[0]' <<<"$report")
    lathe run probe.walk preset=smoke lr=0.1 width="$(jq .best.settings.width <<<"$report")" --name alone >/dev/null
    same_outcome "$best" alone
    holds "$(cat "runs/$best/labels.json")" ".sweep == $(jq .sweep <<<"$report") and has(\"point\")"
    holds "$(lathe show grid --json --metric weight --minimize)" '.best.settings.lr == 0.001'
    holds "$(lathe show grid --json --metric weight --maximize)" '.best.settings.lr == 0.1'
    contains "$(lathe show grid --metric wieght)" "did you mean 'weight'"
    contains "$(lathe sweeps)" '4 done; best loss'
}

test_seeds_fold_into_a_mean_and_a_spread() {
    report=$(walk lr=0.1,0.2 --seeds 3 --metric weight)
    holds "$report" '(.leaderboard | length) == 2 and .best.n == 3 and ([.points[].settings.seed] | unique) == [1, 2, 3]'
    # shellcheck disable=SC2016 # jq's variables
    holds "$report" '.best as $best | [.points[] | select(.settings.lr == $best.settings.lr).value]
        | ((add / 3 - $best.mean) | fabs) < 1e-12 and ((map(pow(. - $best.mean; 2)) | add / 2 | sqrt) - $best.sd | fabs) < 1e-12'
    holds "$(walk seed=1..3 lr=0.2,0.1)" ".sweep == $(jq .sweep <<<"$report") and .skipped == 6"
}

test_commas_belong_to_lists_and_text() {
    cat >task.lua <<'LUA'
lathe.task({ name = "own.echo", params = { { "sizes", type = "integers", default = "1" }, { "words", default = "" }, { "n", default = 1 } },
    run = function(run) run:result("layers", #run.config.sizes) end })
LUA
    report=$(lathe sweep task.lua sizes=64 sizes=64,64 'words=a,b' --metric layers --maximize --json)
    holds "$report" '[.points[].settings | [.sizes, .words]] == [[[64], "a,b"], [[64, 64], "a,b"]] and .best.mean == 2'
    echo '{"sizes": [[64], [64, 64]], "words": "a,b", "n": [1, 2]}' >space.json
    holds "$(lathe sweep task.lua --config space.json --json)" '.counts.done == 4 and .skipped == 2'
    holds "$(lathe sweep task.lua --config space.json n=3 --dry-run --json)" '[.points[].settings.n] == [3, 3]'
}

test_random_search_repeats_and_extends() {
    draw() { walk lr=1e-4..1 width=1..8 --dry-run "$@" | jq -c '[.points[].settings]'; }
    many=$(draw --random 200)
    equal "$(draw --random 5)" "$(jq -c '.[:5]' <<<"$many")"
    [[ $(draw --random 5 --sweep-seed 1) != "$(draw --random 5)" ]]
    holds "$many" 'length == 200 and all(.lr >= 1e-4 and .lr <= 1) and ([.[].width] | unique) == [range(1; 9)]'
    holds "$many" 'map(select(.lr < 0.01)) | length | . > 70 and . < 130'
    holds "$(walk width=1,2 --random 10 --dry-run)" '(.points | length) == 2'
    [[ ! -e runs ]]
}

test_nothing_starts_unless_every_point_is_valid() {
    refuses 2 "lr: needs a number above 0 and at most 10, not '11'" sweep probe.walk lr=1,11
    refuses 2 "did you mean 'lr'" sweep probe.walk lrr=1,2
    refuses 2 'no such file: b.txt' sweep probe.walk data="$ROOT/Makefile,b.txt"
    refuses 2 '--random N' sweep probe.walk lr=0.1..1
    refuses 2 'LOW..HIGH' sweep probe.walk lr=1..0.1 --random 2
    refuses 2 'not both' sweep probe.walk seed=1 --seeds 2
    refuses 2 'at most 10000' sweep probe.walk steps=1..200 width=1..200
    refuses 2 'add --backend slurm' sweep probe.walk --partition debug
    refuses 2 'partition: Slurm takes' sweep probe.walk --backend slurm --partition $'a\nb'
    [[ ! -e runs ]]
}

test_a_rerun_skips_what_is_finished_with_the_same_files() {
    echo a >goal.txt
    walk data=goal.txt lr=0.1,0.2 >/dev/null
    holds "$(walk lr=0.3,0.2,0.1 data=goal.txt)" '.skipped == 2 and .counts.done == 3'
    equal "$(run_count)" 3
    lathe rm last >/dev/null
    holds "$(walk lr=0.3,0.2,0.1 data=goal.txt)" '.skipped == 2 and .counts.done == 3'
    echo b >goal.txt
    holds "$(walk data=goal.txt lr=0.1,0.2)" '.skipped == 0'
    equal "$(run_count)" 5
}

test_a_failed_point_is_a_row() {
    status=0
    report=$(walk steps=300 lr=10,0.1 --name mixed) || status=$?
    equal $status 1
    holds "$report" '.counts == {done: 1, failed: 1} and .best.settings.lr == 0.1 and .leaderboard[1].rank == null'
    contains "$(lathe show mixed)" 'failed lr=10: '
}

test_each_point_has_its_own_out_folder() {
    walk lr=0.1,0.2 out=results >/dev/null
    equal "$(cat results/lr=0.1_*/note.txt results/lr=0.2_*/note.txt)" $'walked\nwalked'
}

test_an_interrupted_or_killed_sweep_resumes_to_the_same_bits() {
    launch slow sweep probe.walk steps=400 pace=100 lr=0.1,0.2,0.3 --jobs 2
    eventually sweep_holds slow '.counts == {running: 2, queued: 1} and .leaderboard[1].mean != null'
    kill -TERM "$owner"
    status=0
    wait "$owner" || status=$?
    equal $status 130
    holds "$(cat slow.out)" '.status == "stopped" and .counts == {stopped: 3}'
    launch slow resume slow
    eventually sweep_holds slow '.counts.running == 2'
    kill_owner
    sweep_holds slow '.status == "crashed"'
    report=$(lathe sweep probe.walk steps=400 lr=0.1,0.2,0.3 --json)
    equal "$(run_count)" 3
    lathe run probe.walk steps=400 lr=0.1 --name unbroken >/dev/null
    same_outcome "$(jq -r '.points[0].run' <<<"$report")" unbroken
}

test_another_process_steers_and_stops_it() {
    launch slow sweep probe.walk steps=100000 pace=50 lr=0.1,0.2,0.3 --jobs 2
    eventually sweep_holds slow '.counts.running == 2'
    lathe steer last lr=0.5 >/dev/null
    contains "$(lathe show slow)" steered
    refuses 2 'stop it first' rm slow
    holds "$(lathe stop slow --json)" '.status == "stopped"'
    status=0
    wait "$owner" || status=$?
    equal "$status $(run_count)" '130 2'
    refuses 2 'not live' stop slow
    lathe rm slow >/dev/null
    equal "$(lathe sweeps --json) $(run_count)" '[] 2'
}

test_processes_share_the_points() {
    for i in 1 2 3; do walk width=1..12 >"$i.json" & done
    wait
    equal "$(run_count)" 12
    for i in 1 2 3; do holds "$(cat $i.json)" '.counts == {done: 12}'; done
}

test_a_file_that_changed_fails_the_points_that_had_not_begun() {
    echo a >goal.txt
    launch slow sweep probe.walk data=goal.txt steps=100000 pace=50 lr=0.1,0.2 --jobs 1
    eventually sweep_holds slow '.counts.running == 1'
    lathe stop slow >/dev/null
    echo b >goal.txt
    contains "$(lathe resume slow || true)" 'goal.txt has changed since the sweep began'
    equal "$(run_count)" 1
}

test_export_and_damage() {
    id=$(walk lr=0.1,0.2 secure=false,true --name grid | jq -r .sweep)
    contains "$(lathe show "${id:0:9}")" 'privacy budget of its own'
    lathe export grid --csv --png --size 400x300 --out files >/dev/null
    equal "$(head -n 1 "files/$id-leaderboard.csv" | tr -d '\r')" rank,lr,secure,loss,status,run
    [[ -s files/$id-by-lr.png && -s files/$id-by-secure.png ]]
    lathe export grid --tensorboard --out events >/dev/null
    equal "$(find events -mindepth 2 -name 'events.out.tfevents.*' | wc -l)" 4
    echo '{"format": 2}' >"runs/.sweeps/$id/sweep.json"
    holds "$(lathe sweeps --json)" '.[0].status == "damaged"'
    refuses 2 'from a newer Lathe' show "$id"
}

test_a_dry_run_prints_the_script_and_sbatch_must_exist() {
    script=$(lathe sweep probe.walk lr=0.1,0.2 'out=my folder' --backend slurm --partition gpu --account lab --time 5 --mem 1G --cpus 2 --dry-run)
    for flag in array=0-1 partition=gpu account=lab time=5 mem=1G cpus-per-task=2; do contains "$script" "#SBATCH --$flag"; done
    lacks "$script" 'my folder'
    [[ ! -e runs ]]
    PATH=/nowhere refuses 2 'cannot run sbatch' sweep probe.walk lr=0.1,0.2 --backend slurm
    equal "$(lathe sweeps --json)" '[]'
}

test_gc_clears_the_points_that_nothing_needs() {
    report=$(walk lr=0.001,0.01,0.1 --name grid)
    lathe rm "$(jq -r '.points[0].run' <<<"$report")" >/dev/null
    holds "$(lathe gc --json)" '.runs == 1 and .files == 0'
    lathe rm grid >/dev/null
    holds "$(lathe gc --json --dry-run)" '.files == 1'
    holds "$(lathe gc --json)" '.files == 1'
    points=(runs/.sweeps/points/*)
    equal "${#points[@]}" 2
    holds "$(walk lr=0.001,0.01,0.1)" '.skipped == 2 and .counts == {done: 3}'
}

test_a_stray_comma_makes_no_point() {
    for values in '0.1,0.2,' ',0.1' '0.1,,0.2'; do
        contains "$(lathe sweep probe.walk "lr=$values" 2>&1 || true)" "lr: '$values' has a comma too many"
    done
    equal "$(run_count)" 0
}

run_tests
