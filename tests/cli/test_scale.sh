# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

result() { lathe run "${@:2}" --json | jq -c ".results | $1"; }

# table RATIO...: runs of the chinchilla law that gain nothing past 100 tokens a parameter.
table() {
    awk -v ratios="$*" 'BEGIN {
        print "params,tokens,loss"
        count = split(ratios, ratio)
        for (n = 1e8; n < 1e10; n *= 2) for (i = 1; i <= count; i++)
            printf "%.0f,%.0f,%.9f\n", n, n * ratio[i],
                1.69 + 406.4 / n ^ 0.336 + 410.7 / (n * (ratio[i] > 100 ? 100 : ratio[i])) ^ 0.283
    }'
}

test_dollars_agree_with_flops_at_equal_prices() {
    local flops dollars
    flops=$(result .opt_params scale inference_tokens=2.85T)
    dollars=$(result . scale objective=cost inference_requests=10B infer_dtype=bf16 decode_mfu=0.5)
    holds "$dollars" "(.opt_params / $flops - 1 | fabs) < 1e-9"
    holds "$dollars" '.opt_total / (.opt_params * (6 * .opt_tokens + 5.7e12) * 2 / 3600 / 9.89e14 / 0.5) - 1 | fabs < 1e-9'
}

test_a_plan_refuses_with_the_cause() {
    refuses 2 "one target" run scale loss=2 budget=1e24
    refuses 2 "one target" run scale chinchilla_params=7B tokens=1T
    refuses 2 "tokens: is needed" run scale params=7B
    refuses 2 unreachable run scale loss=1.69
    refuses 2 "unreachable within max_train_tokens" run scale max_train_tokens=1B
    refuses 2 decode_mfu run scale decode_mfu=1.5
    refuses 2 "infer_dtype: the a100_40 has no fp8" run scale objective=cost infer_gpu=a100_40
    refuses 2 "not both" run scale law=epoch data=synthetic
    table 10 20 >runs.csv
    refuses 2 "not a law" run scale law=runs.csv
}

test_a_plan_says_when_it_leaves_the_data() {
    holds "$(result . scale inference_tokens=0)" '.total_ratio == 1 and (.extrapolated | not)'
    holds "$(result . scale law=sardana params=1B tokens=100B inference_tokens=100B)" '.extrapolated | not'
    holds "$(lathe run scale law=sardana --json)" '.results.extrapolated and (.warnings[0] | test("end at 6.05B"))'
    holds "$(lathe run scale max_train_tokens=1T --json)" \
        '.results.data_limited and .results.total_ratio > 1 and (.warnings[0] | test("baseline needs"))'
}

test_a_saved_law_plans_like_its_runs() {
    lathe run scale.fit preset=smoke seed=3 out=fit >/dev/null
    local saved
    saved=$(result . scale law=fit/law.json loss=2.2 --name plan)
    equal "$saved" "$(result . scale data=synthetic preset=smoke seed=3 loss=2.2)"
    holds "$saved" '.opt_params_low < .opt_params and .opt_params < .opt_params_high'
    holds "$(result . scale law=fit/law.json alpha=0.3)" '.alpha == 0.3 and (has("opt_params_low") | not)'
    rm -r fit
    contains "$(lathe export plan --text --size 120x40)" "synthetic runs of the epoch law"
}

test_the_ablation_shows_that_short_runs_overrate_long_ones() {
    table 10 30 100 400 2000 >runs.csv
    holds "$(result . scale.fit data=runs.csv cutoff=100 bootstrap=0 predict_params=7B predict_tokens=140B out=fit)" \
        '.runs == 21 and .holdout_runs == 14 and .holdout_bias < -0.05 and .rmse < 1e-6 and
         (.alpha - 0.336 | fabs) < 1e-4 and
         (.predicted_loss - 1.69 - 406.4 / pow(7e9; 0.336) - 410.7 / pow(140e9; 0.283) | fabs) < 1e-6'
    equal "$(cut -d, -f1-3 fit/ablation.csv | tr -d '\r' | tail -n +2 | xargs)" "100,21,14 250,21,14 500,28,7 all,35,0"
    equal "$(grep -c "held out" fit/residuals.csv)" 14
}

test_moving_the_cutoff_refits() {
    local fit=(scale.fit preset=smoke) wanted
    wanted=$(result . "${fit[@]}" cutoff=50)
    lathe run "${fit[@]}" --name whole >/dev/null
    equal "$(lathe fork whole cutoff=50 --json | jq -c .results)" "$wanted"
    holds "$(lathe fork whole cutoff=1 --json)" '.results.runs == 42 and (.warnings[-1] | test("passed over; cutoff"))'
    launch live run "${fit[@]}" pace=0.5 checkpoint_every=2
    lathe steer live cutoff=50 pace=0 >/dev/null
    wait "$owner"
    equal "$(field live .results | jq -c .)" "$wanted"
    equal "$(lathe fork live --at 12 --json | jq -c .results)" "$wanted"
}

test_poor_tables_get_an_explanation() {
    table 20 >one-ratio.csv
    holds "$(lathe run scale.fit data=one-ratio.csv --json)" \
        '(.results | .identifiable == false and (has("alpha_low") | not) and all(type != "string")) and
         (.warnings[0] | test("single ratio"))'
    refuses 2 "not identifiable" run scale data=one-ratio.csv
    head -6 one-ratio.csv >few.csv
    refuses 2 "at least 6 runs" run scale.fit data=few.csv
    refuses 2 "raise it to 20" run scale.fit data=one-ratio.csv cutoff=5
    refuses 2 drop_worst run scale.fit data=one-ratio.csv drop_worst=2
    sed 1s/loss/c4_loss/ one-ratio.csv >named.csv
    refuses 2 "loss_col (perhaps 'c4_loss')" run scale.fit data=named.csv
    sed '3s/^[0-9]*/2OO/' one-ratio.csv >typo.csv
    refuses 2 "line 3, column 'params'" run scale.fit data=typo.csv
    printf '{"n": 1, "d": 2, "loss": 3}\n{"n": oops}\n' >torn.jsonl
    refuses 2 "line 2" run scale.fit data=torn.jsonl
}

test_a_file_name_stays_text() {
    local name='=1+[a](b)<i>.csv'
    table 10 30 100 >"$name"
    lathe run scale.fit preset=smoke data="$name" out=fit >/dev/null
    lathe run scale law=fit/law.json out=plan >/dev/null
    contains "$(cat fit/residuals.csv)" "'=1+"
    lacks "$(cat plan/report.md)" "[a](b)"
    lacks "$(cat plan/report.md)" "<i>"
}

run_tests
