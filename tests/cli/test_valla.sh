# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

quick=(map_steps=60 steps=40 inducing=6)

# table ROWS [SEED]: y follows a and b, `flat` is constant, and `kind` is the sign of a.
table() {
    awk -v rows="$1" -v state="${2:-1}" 'function draw() { state = state * 16807 % 2147483647; return state / 2147483647 - 0.5 }
    BEGIN {
        print "a,b,flat,site,kind,y"
        for (i = 1; i <= rows; i++) {
            a = draw(); b = draw()
            printf "%.3f,%.3f,7,%d,%s,%.3f\n", a, b, i % 5, (a > 0 ? "=up" : "down"), 50 + 30 * a - 9 * b + draw()
        }
    }'
}

test_predict_repeats_fit_and_finds_columns_by_name() {
    table 60 >train.csv
    table 20 9 >test.csv
    local fit again saved
    fit=$(report valla.fit data=train.csv test=test.csv drop=kind,site arch=linear:4,tanh,linear:1 "${quick[@]}")
    holds "$fit" '.results | .n_params == 21 and .n_inducing == 6 and .mean_shift == 0 and .kl > 0 and .rmse < 4'
    saved=("weights=$(artifact "$fit" weights)" "posterior=$(artifact "$fit" posterior)")
    again=$(report valla.predict data=test.csv "${saved[@]}")
    holds "[$fit,$again]" 'map(.results | [.nll, .f_var, .crps, .kl]) | transpose | all(.[0] - .[1] | fabs < 1e-10)'
    equal "$(head -1 "$(artifact "$fit" predictions)")" row,target,mean,f_var,variance,low,high

    awk -F, '{ print $3 "," $2 "," $1 }' test.csv >new.csv
    holds "[$fit,$(report valla.predict data=new.csv "${saved[@]}")]" \
        '(.[0].results.f_var - .[1].results.f_var | fabs) < 1e-10 and .[1].results.n_rows == 20 and .[1].results.nll == null'

    again=$(report valla.fit data=train.csv drop=kind,site arch=linear:4,tanh,linear:1 seed=5 "${quick[@]}")
    refuses 2 "fitted to other weights" run valla.predict data=test.csv "weights=$(artifact "$again" weights)" "${saved[1]}"
    refuses 2 "no tensor 'z'" run valla.predict data=test.csv "${saved[0]}" "posterior=$(artifact "$fit" weights)"
    refuses 2 "likelihood: the posterior was fitted with gaussian" run valla.predict data=test.csv "${saved[@]}" likelihood=softmax
    refuses 2 "posterior: is needed" run valla.predict data=test.csv "${saved[0]}"
}

test_a_group_named_by_a_word_among_numbers_stays_together() {
    table 200 | awk -F, -v OFS=, 'NR > 1 { $4 = NR % 25 == 9 ? "P7" : NR % 25 } 1' >train.csv
    local fit
    fit=$(report valla.fit data=train.csv target=y drop=kind group_column=site split_seed=1 map_steps=1 steps=1 inducing=2)
    equal "$(awk -F, 'NR > 1 { n[$1 % 25]++ } END { for (g in n) print n[g] }' "$(artifact "$fit" predictions)" | sort -u)" 8
}

test_one_logit_classifies_and_groups_stay_together() {
    table 60 >train.csv
    local fit
    fit=$(report valla.fit data=train.csv target=kind drop=y group_column=site arch=linear:4,tanh,linear:1 \
        likelihood=bernoulli link=mc ood=train.csv "${quick[@]}")
    holds "$fit" '.results | .n_params == 21 and .acc > 0.8 and .ood_auc > 0 and .noise_var == null'
    equal "$(awk -F, 'NR > 1 { print $1 % 5 }' "$(artifact "$fit" predictions)" | sort -u | wc -l)" 1
    lacks "$(cat "$(artifact "$fit" predictions)")" ",=up"
}

test_compare_scores_every_method_on_several_targets() {
    table 40 >train.csv
    local all
    all=$(report valla.compare data=train.csv target=b,y drop=kind,site arch=linear:3,tanh,linear:2 likelihood=gaussian \
        methods=valla,map,lla,diag,kron,last,ella,valla_opt,sampled map_steps=60 steps=20 inducing=all)
    holds "$all" '.results | .f_var_map == 0 and (.f_var_valla_opt / .f_var_lla - 1 | fabs) < 1e-4 and .rmse_kron == .rmse_map'
    holds "$all" '[.results | to_entries[] | select(.key | startswith("nll_")) | .value | numbers] | length == 9'
    holds "$all" '.warnings | any(contains("every output the same variance"))'
    equal "$(wc -l <"$(artifact "$all" table)")" 10
}

test_an_array_may_hold_several_targets() {
    local keys=(arch=linear:2 test_fraction=0 map_steps=300 map_lr=0.1 steps=1 inducing=2)
    mkdir rows
    npy rows/x.npy 4,1 0 1 2 3
    npy rows/y.npy 4,2 0 10 2 9 4 8 6 7
    holds "$(report valla.fit data=rows likelihood=gaussian "${keys[@]}")" '.results.rmse < 0.01'
    holds "$(report valla.fit data=rows target=rows/y.npy likelihood=gaussian "${keys[@]}")" '.results.rmse < 0.01'
    refuses 2 "likelihood=gaussian" run valla.fit data=rows "${keys[@]}"
    refuses 2 "need one each" run valla.fit data=rows arch=linear:1
}

test_training_stops_early_and_keeps_the_best_check() {
    table 40 >train.csv
    local fit
    fit=$(report valla.fit data=train.csv drop=kind arch=linear:1 map_steps=20 inducing=3 steps=5000 lr=0)
    holds "$fit" '.step == 620'
}

test_the_band_takes_any_baseline_after_the_run() {
    lathe run valla.fit preset=smoke --name band >/dev/null 2>&1
    contains "$(lathe export band --text overlay=kron)" kron
    contains "$(lathe export band --text overlay=sampled)" "has not drawn sampled"
}

test_weights_that_do_not_fit_the_rows_are_warned_of() {
    table 40 >train.csv
    local own=(data=train.csv drop=kind steps=1 inducing=2)
    report valla.fit "${own[@]}" map_steps=60 standardize=xy out=net >/dev/null
    lacks "$(report valla.fit "${own[@]}" weights=net/weights.safetensors)" "worse than the target's mean"
    awk -F, -v OFS=, 'NR > 1 { $6 = 100 - $6 } 1' train.csv >other.csv
    contains "$(report valla.fit "${own[@]}" data=other.csv weights=net/weights.safetensors)" "worse than the target's mean"
}

test_what_cannot_work_is_refused_by_name() {
    table 40 >train.csv
    local own=(data=train.csv drop=kind map_steps=1)
    refuses 2 "or all" run valla.fit inducing=0
    refuses 2 "data: is needed" run valla.fit test=train.csv
    refuses 2 "methods: unknown method 'krom'" run valla.compare methods=map,krom
    refuses 2 "likelihood: arch ends in 1 output" run valla.fit data=train.csv target=kind arch=linear:1 likelihood=softmax
    refuses 2 "only for regression" run valla.compare data=wine map_steps=1 methods=valla_opt
    table 8100 >train.csv
    refuses 2 "lla is too large" run valla.compare "${own[@]}" test=train.csv arch=linear:90,tanh,linear:90,tanh,linear:1
}

run_tests
