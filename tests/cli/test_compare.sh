# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

test_only_what_differs_is_listed() {
    lathe run probe.walk steps=20 pace=1M --name parent >/dev/null
    lathe fork parent --at 5 lr=0.3 --name child >/dev/null
    lathe run probe.walk steps=30 --name longer >/dev/null
    report=$(lathe compare parent child longer --json)
    holds "$report" '.keys == ["steps", "edits", "forked_at"] and .warnings == []'
    holds "$report" '.groups | map(.label) == ["parent", "child", "longer"] and .[1].edits == "lr=0.3@5"'
    contains "$(lathe compare parent child)" "lr=0.3@5"
    contains "$(lathe compare parent child --text --view loss)" child
    refuses 2 "did you mean 'loss'" compare parent child --png --view lose
}

test_seeds_fold_into_a_band() {
    for lr in 0.1 0.2; do for seed in 1 2 3; do lathe run probe.walk steps=20 lr=$lr seed=$seed --name "r$lr-$seed" >/dev/null; done; done
    report=$(lathe compare r0.{1,2}-{1,2,3} --json)
    holds "$report" '.keys == ["lr"] and (.groups | map(.label) == ["lr=0.1 (3 seeds)", "lr=0.2 (3 seeds)"])'
    weights=$(for seed in 1 2 3; do field r0.1-$seed .results.weight; done | jq -sc .)
    holds "$report" "($weights | add / 3) as \$mean | .groups[0].results.weight | (.mean - \$mean | fabs) < 1e-12 and .min == ($weights | min)
        and (.std - ($weights | map(pow(. - \$mean; 2)) | add / 2 | sqrt) | fabs) < 1e-12"
    lathe compare r0.1-{1,2,3} --view loss --out band.csv >/dev/null
    losses=$(for seed in 1 2 3; do tail -n 1 "$(field r0.1-$seed .dir)/metrics.jsonl" | jq .values.loss; done | jq -sc .)
    holds "[$(tail -n 1 band.csv | tr -d '\r')]" ".[0] == 20 and (.[1] - ($losses | add / 3) | fabs) < 1e-12 and .[2:] == ($losses | [min, max])"
    holds "$(lathe compare r0.1-{1,2,3} --apart --json)" '.keys == ["seed"] and (.groups | length == 3)'
    lathe replay r0.1-1 --name again >/dev/null
    holds "$(lathe compare r0.1-1 again --json)" '.groups | length == 2'
}

test_other_data_is_a_warning() {
    mkdir elsewhere
    echo a | tee goal.txt >elsewhere/goal.txt
    lathe run probe.walk steps=5 data=goal.txt --name one >/dev/null
    lathe run probe.walk steps=5 data=elsewhere/goal.txt lr=0.2 --name moved >/dev/null
    echo b >goal.txt
    lathe run probe.walk steps=5 data=goal.txt seed=2 --name changed >/dev/null
    holds "$(lathe compare one moved --json)" '.warnings == []'
    holds "$(lathe compare one changed --json)" '(.groups | length == 2) and (.warnings[0] | contains("different data (data)"))'
    lathe run dp.train preset=smoke split_seed=1 --name a >/dev/null
    lathe run dp.train preset=smoke split_seed=2 --name b >/dev/null
    contains "$(lathe compare a b)" "split the data differently (split_seed)"
}

run_tests
