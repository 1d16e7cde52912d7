# shellcheck shell=bash
# The three dp tasks, through the command line.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

ask() { lathe run dp.epsilon "$@" --json; }
train() { lathe run dp.train "$@" --json 2>/dev/null; }
fork() { lathe fork "$@" --json 2>/dev/null; }
statement() { cat "$(get "$1" .artifacts.statement)"; }
# What the calculator gives for a training run's own numbers, and any further keys.
recount() {
    get "$(ask "n=$(get "$1" .results.n)" "sigma=$(get "$1" .results.sigma)" "${@:2}")" .results.epsilon
}

# 500 rows in two classes, with a name that Markdown would act on.
make_table() {
    awk 'BEGIN { print "x,y,<b>kind</b>"; for (i = 0; i < 500; i++) {
        x = i * 37 % 101; y = i * 53 % 97; print x "," y "," (x > y ? "=high" : "low") } }' >table.csv
    table=(data=table.csv 'target=<b>kind</b>' 'feature_range=0,100')
}

# Starts a slow training named `live`, and waits until it has taken steps.
start_live() {
    launch live run dp.train "$@" pace=20
    eventually reached live 4
}

resume_live() {
    "$LATHE" resume live --json >resumed.json 2>resumed.err &
    eventually status_is live running
    lathe steer live pace=0 >/dev/null
    wait $!
    cat resumed.json
}

test_each_unknown_meets_its_target_when_fed_back() {
    local unknown answer value
    for unknown in sigma batch epochs delta; do
        answer=$(ask solve=$unknown epsilon=1.5 n=20000)
        holds "$answer" '.results.epsilon <= 1.5 and .results.epsilon > 1.48'
        value=$(get "$answer" ".results.$unknown")
        equal "$(get "$(ask n=20000 "$unknown=$value")" .results.epsilon)" "$(get "$answer" .results.epsilon)"
    done
    holds "$(ask solve=sigma epsilon=2 accountant=rdp)" '.results | .epsilon_rdp <= 2 and .epsilon < 1.9'
    holds "$(ask n=1000 batch=10 epochs=0.07)" '.results.steps == 7'
}

test_shuffling_earns_no_amplification() {
    local answer
    answer=$(ask sampling=shuffle delta=1e-5)
    holds "$answer" '.results | .epsilon > 54.0457 and .epsilon < 54.0459 and .epsilon_if_poisson < 2.4'
    contains "$(statement "$answer")" 'epsilon = 54.05'
    contains "$(statement "$answer")" 'No amplification'
    holds "$(ask sampling=shuffle solve=epochs epsilon=54.05 delta=1e-5)" '.results.steps == 14062'
}

test_the_closed_form_is_refused_where_it_is_no_guarantee() {
    local paper=(accountant=paper n=60000 epochs=10)
    holds "$(ask "${paper[@]}" solve=sigma epsilon=0.15 batch=400)" \
        '.results | .paper_valid and .epsilon_paper <= 0.15 and .epsilon < 0.061 and .sigma < 12.195'
    holds "$(ask "${paper[@]}" solve=batch epsilon=0.15 sigma=12.2)" '.results.batch == 449'
    refuses 2 'rounds condition' run dp.epsilon "${paper[@]}" solve=sigma epsilon=0.15 batch=6000
    holds "$(ask sigma=1.4)" '.results | (has("epsilon_paper") or .paper_valid) | not'
}

test_a_schedule_composes_its_phases() {
    printf 'Sigma;Batch;Steps\n1,5;256;1000\n1,5;256;500\n' >phases.csv
    holds "$(ask schedule=phases.csv)" \
        "(.results.epsilon - $(get "$(ask sigma=1.5 steps=1500)" .results.epsilon) | fabs) < 1e-6"
    printf 'sigma,batch,steps\n1,256,10\n0,256,10\n' >phases.csv
    refuses 2 "line 3, column 'sigma'" run dp.epsilon schedule=phases.csv
    refuses 2 'solve:' run dp.epsilon schedule=phases.csv solve=sigma epsilon=1
}

test_bad_settings_name_their_key() {
    refuses 2 'batch:' run dp.epsilon n=100 batch=101
    refuses 2 'q:' run dp.epsilon q=1.5
    refuses 2 'delta:' run dp.epsilon delta=1
    refuses 2 'sigma:' run dp.epsilon sigma=0
    refuses 2 'epsilon:' run dp.epsilon solve=sigma
    refuses 2 'epsilon: no batch' run dp.epsilon solve=batch epsilon=0.001 sigma=0.8 n=1000
    refuses 2 'steps:' run dp.epsilon steps=5 epochs=5
    refuses 2 'batch:' run dp.train batch=5000
    refuses 2 'feature_range:' run dp.train feature_range=3,1
    refuses 2 'hidden:' run dp.train hidden=8,0
    echo '{"clip": -1, "epsilon": 1}' >plan.json
    refuses 2 'plan: clip:' run dp.train plan=plan.json
    holds "$(ask delta=0.001)" '.warnings[0] | contains("above 1/n")'
}

test_the_calculators_views_export() {
    ask solve=sigma epsilon=2 batch=600 epochs=20 delta=1e-5 >/dev/null
    lathe export last --csv --out views >/dev/null
    contains "$(cat views/*accountants.csv)" 'may under-report'
    contains "$(cat views/*what_if.csv)" '40 epochs'
    awk -F, 'NR > 2 && $NF + 0 <= last { exit 1 } { last = $NF + 0 }' views/*curve.csv
}

test_training_spends_what_the_calculator_says() {
    local run
    run=$(train epochs=10)
    holds "$run" '.results | .steps == 57 and .epsilon <= 3 and .epsilon > 2.999 and (.secure | not)'
    holds "$run" '.results | .accuracy > 0.85 and .accuracy_nonprivate > .accuracy'
    equal "$(recount "$run" steps=57)" "$(get "$run" .results.epsilon)"
    contains "$(statement "$run")" 'not for release'
    lathe export "$(get "$run" .run)" --csv --view epsilon --out spent.csv >/dev/null
    awk -F, -v truth="$(recount "$run" steps=10)" 'NR == 11 { exit !($NF >= truth) }' spent.csv
    holds "$(lathe replay "$(get "$run" .run)" --json 2>/dev/null)" .identical
}

test_noise_is_real_and_empty_batches_count() {
    # lr * clip * sigma * sqrt(steps * 650 weights) / batch = 2 * 0.5 * 1000 * sqrt(65000) = 254951
    holds "$(train sigma=1000 clip=0.5 lr=2 batch=1 steps=100)" \
        '.results | (.weight_norm / 254951 - 1 | fabs) < 0.1 and .empty_batches > 20 and .steps == 100'
}

test_own_data_is_secure_and_its_text_stays_text() {
    local run
    make_table
    run=$(train "${table[@]}")
    holds "$run" '.config.secure and .results.preprocessing_private and .results.accuracy > 0.8'
    holds "$(train "${table[@]}")" ".results.weight_norm != $(get "$run" .results.weight_norm)"
    lacks "$(statement "$run")" '<b>'
    lacks "$(statement "$run")" 'not for release'
    lacks "$(cat "$(get "$run" .artifacts.predictions)")" ',=high'
    lacks "$(cat "$(get "$run" .dir)"/checkpoints/* | tr -d '\0')" 'nonprivate:'
    holds "$(train "${table[@]:0:2}" seed=1)" '.results | (.secure or .preprocessing_private) | not'
}

test_forks_keep_the_account_straight() {
    local parent id run
    parent=$(train steps=40 checkpoint_every=10)
    id=$(get "$parent" .run)
    equal "$(get "$(fork "$id" --at 20)" .results)" "$(get "$parent" .results)"
    run=$(fork "$id" steps=80)
    holds "$run" '.results.steps == 40 and .results.epsilon <= 3 and any(.warnings[]; contains("stopped early"))'
    holds "$(fork "$(get "$run" .run)" epsilon=5)" '.results | .steps == 80 and .epsilon <= 5 and .epsilon > 4.99'
    holds "$(fork "$id" --at 20 steps=80)" '.results | .steps == 80 and .epsilon <= 3 and .epsilon > 2.99'
    run=$(fork "$id" --at 20 sigma=1.2 batch=200)
    holds "$run" '.results | .steps > 20 and .steps < 40 and .epsilon <= 3'
    printf 'sigma,batch,steps\n%s,256,20\n1.2,200,%s\n' "$(get "$parent" .results.sigma)" \
        "$(get "$run" '.results.steps - 20')" >phases.csv
    holds "$(ask schedule=phases.csv n=1438)" "(.results.epsilon - $(get "$run" .results.epsilon) | fabs) < 1e-9"
    holds "$(lathe replay "$(get "$run" .run)" --json 2>/dev/null)" .identical
}

test_a_secure_fork_pays_for_its_parents_steps() {
    local parent run
    parent=$(train secure=true sigma=2 steps=40 checkpoint_every=10)
    run=$(fork "$(get "$parent" .run)" --at 20)
    equal "$(get "$run" .results.epsilon)" "$(recount "$run" steps=60)"
    refuses 2 'adaptive=true' fork "$(get "$parent" .run)" --at 20 sigma=3
    parent=$(train secure=true steps=40)
    holds "$(fork "$(get "$parent" .run)" steps=60 epsilon=9)" \
        ".results | .steps == 60 and .sigma == $(get "$parent" .results.sigma) and .epsilon > 3.5"
}

test_a_killed_seeded_run_resumes_to_the_same_bits() {
    start_live steps=400 hidden=8 checkpoint_every=3
    eventually compgen -G "$(field live .dir)/checkpoints/*.safetensors"
    kill_owner
    local resumed
    resumed=$(resume_live)
    cmp "$(get "$resumed" .artifacts.model)" "$(get "$(train steps=400 hidden=8)" .artifacts.model)"
}

test_a_killed_secure_run_never_passes_its_target() {
    start_live secure=true steps=2000
    refuses 2 'adaptive=true' steer live sigma=5
    kill_owner
    holds "$(resume_live)" '.results | .steps < 2000 and .steps > 1500 and .epsilon <= 3'
}

test_a_stopped_run_reports_the_steps_that_it_took() {
    start_live secure=true steps=5000
    lathe stop live >/dev/null
    wait "$owner" || true
    local run
    run=$(cat live.out)
    holds "$run" '.status == "stopped" and .artifacts.model and (.results | has("accuracy_nonprivate") | not)'
    equal "$(get "$run" .results.epsilon)" "$(recount "$run" "steps=$(get "$run" .results.steps)")"
    holds "$(resume_live)" '.results | .steps == 5000 and .epsilon <= 3'
}

test_a_filter_allows_steering_and_keeps_its_budget() {
    start_live secure=true adaptive=true steps=1000
    lathe steer live sigma=4 pace=0 >/dev/null
    wait "$owner"
    holds "$(cat live.out)" '.results | .epsilon == 3 and .epsilon_used <= 3 and .epsilon_used > 2.9 and .steps < 1000'
    contains "$(statement "$(cat live.out)")" 'Renyi filter'
    holds "$(fork live --at 0 epsilon=9)" '.results | .epsilon == 3 and .epsilon_used <= 3'
}

test_the_plan_beats_the_recipe_and_trains_again() {
    local plan
    plan=$(lathe run dp.plan clips=0.3,1 batches=256,2000,3000 epoch_grid=5 --json 2>/dev/null)
    holds "$plan" '.results | .feasible and .candidates == 4 and .epsilon <= 0.5 and .accuracy > .accuracy_paper'
    holds "$plan" '.results | .paper_true_epsilon < 0.3 and .graph_sigma_max > 0'
    local same='.results | [.accuracy, .sigma, .steps, .epsilon]'
    equal "$(get "$(train "plan=$(get "$plan" .artifacts.plan)")" "$same")" "$(get "$plan" "$same")"
    holds "$(train "plan=$(get "$plan" .artifacts.plan)" data=wine)" '.results.epsilon | . <= 0.5 and . > 0.49'
    holds "$(lathe run dp.plan preset=smoke max_steps=1 epsilon=1 --json 2>/dev/null)" \
        '(.results.feasible or .results.paper_feasible or .artifacts.plan) | not'
}

run_tests
