#!/usr/bin/env bash
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

test_marked_runs_are_overlaid_and_seeds_folded() {
    for seed in 1 2; do lathe run dp.train preset=smoke seed=$seed --name "seed$seed" >/dev/null; done
    lathe run dp.train preset=smoke seed=1 split_seed=5 --name other >/dev/null
    open_workbench 80 24
    see seed1
    press Tab c
    see 'mark two or more runs'
    press m m m c
    see 'compare 3 runs' '(2 seeds)' 'seed2 seed1' 'split the data differently' 'result: accuracy'
    press b
    see_no '(2 seeds)'
    press e
    see 'saved compare-'
    contains "$(head -n 1 compare-*-accuracy.csv)" 'other,seed2,seed1'
    press Escape
    see '3 marked'
}

run_tests
