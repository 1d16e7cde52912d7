# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

seq 1500 >numbers.txt
small=(scale.ladder preset=smoke starts=4 bootstrap=10 data="$PWD/numbers.txt")
results() { lathe run "${small[@]}" "$@" --json | jq -c .results; }

test_a_ladder_learns_and_leaves_a_law() {
    local report
    report=$(lathe run "${small[@]}" data=markov seq_len=4 batch=64 widths=16,24 token_grid=1k,4k,90k out=out --json)
    holds "$report" '.results | .runs == 6 and .vocab == 24 and .monotone_tokens and (.repeated_data | not) and
        .entropy < .best_loss and .best_loss < .bigram_loss and .bigram_loss < .worst_loss and
        (.data | test("generated")) and (has("top_error") | not)'
    # Every parameter is counted: the file holds 4 bytes for each, after its header.
    equal $((($(wc -c <out/model.safetensors) - 8 - $(od -An -tu4 -N4 out/model.safetensors)) / 4)) \
        "$(jq .results.best_params <<<"$report")"
}

test_its_table_and_law_feed_the_other_tasks() {
    local ladder rest top
    ladder=$(results data=markov out=out)
    holds "$(lathe run scale.fit data=out/runs.csv starts=4 bootstrap=10 --json)" \
        ".results as \$fit | $ladder | .alpha == \$fit.alpha and .beta_high == \$fit.beta_high"
    IFS=, read -ra top < <(tail -1 out/runs.csv)
    head -n -1 out/runs.csv >rest.csv
    rest=$(lathe run scale.fit data=rest.csv starts=4 bootstrap=0 predict_params="${top[0]}" predict_tokens="${top[1]}" --json)
    holds "$ladder" ".top_error - $(jq .results.predicted_loss <<<"$rest") + ${top[2]} | fabs < 1e-9"
    holds "$(lathe run scale law=out/law.json params="${top[0]}" tokens="${top[1]}" inference_tokens=0 --json)" '.results.total_ratio == 1'
}

test_rungs_can_be_added() {
    local wanted
    wanted=$(results widths=8,16,32 token_grid=256,512,1024)
    results widths=16,32 token_grid=256,512,1024 --name first >/dev/null
    equal "$(lathe fork first widths=8,16,32 --json | jq -c .results)" "$wanted"
    launch live run "${small[@]}" widths=16,32 token_grid=256,512,1024 pace=0.5 checkpoint_every=4
    refuses 2 divisible steer live widths=8,12
    lathe steer live widths=8,16,32 cutoff=1e-9 pace=0 >/dev/null
    wait "$owner"
    equal "$(field live .results | jq -c .)" "$wanted"
    contains "$(field live .warnings)" "passed over; cutoff"
    holds "$(lathe replay live --json)" .identical
    holds "$(lathe fork live --at 4 widths=24,32 --json)" '.status == "done" and .results.runs >= 7'
}

test_a_users_text() {
    for _ in {1..100}; do printf 'abé '; done >text.txt
    local plain
    plain=$(results data=text.txt)
    # Each of the 5 bytes has one successor, seen 90 times (the space, 89) in the first 450.
    holds "$plain" '.vocab == 5 and .repeated_data and
        (.bigram_loss + (40 * (90.1 / 90.5 | log) + 9 * (89.1 / 89.5 | log)) / 49 | fabs) < 1e-12'
    iconv -f UTF-8 -t UTF-16 text.txt >wide.txt
    mv wide.txt text.txt
    equal "$(results data=text.txt)" "$plain"
}

test_what_cannot_be_fitted_is_refused_before_training() {
    refuses 2 "12 is not divisible" run scale.ladder widths=8,12
    refuses 2 "at least 6 runs" run scale.ladder widths=8,8
    refuses 2 "whole batches of 512" run scale.ladder token_grid=1,2,3
    refuses 2 "cutoff: leaves" run scale.ladder cutoff=1
    echo "too short" >short.txt
    refuses 2 "short.txt has 10 tokens" run scale.ladder data=short.txt
    printf 'a%.0s' {1..1000} >flat.txt
    refuses 2 "nothing to learn" run scale.ladder data=flat.txt
}

test_diverged_rungs_are_named() {
    holds "$(lathe run scale.ladder preset=smoke lr=100 bootstrap=0 --json 2>/dev/null)" 'any(.warnings[]; test("rungs diverged"))'
}

run_tests
