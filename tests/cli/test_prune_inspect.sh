#!/usr/bin/env bash
# shellcheck source=tests/support/shell.sh
source "$ROOT/tests/support/shell.sh"

apply() { lathe run prune.apply preset=smoke --json "$@" 2>/dev/null; }
inspect() { lathe run prune.inspect --json "$@" 2>/dev/null; }
column_sum() { awk -F, -v column="$2" 'NR > 1 { sum += $column } END { print sum }' "$1"; }

test_a_folder_is_counted_and_compared() {
    local applied report
    apply metric=magnitude out=half >/dev/null
    applied=$(apply metric=magnitude pattern=1:4 against=half out=quarter)
    report=$(inspect model=quarter against=half pattern=1:4 matrix=1.up_proj out=report)
    holds "$report" '.results | .sparsity == 0.75 and .nm_violations == 0 and .mask_agreement < 0.75'
    equal "$(jq .results.mask_agreement <<<"$report")" "$(jq .results.mask_agreement <<<"$applied")"
    equal "$(column_sum report/layers.csv 5)" "$(jq .results.zeros <<<"$report")"
    test -s report/mask.png -a -s report/masks.npz
    holds "$(inspect model=half against=half pattern=2:4)" '.results | .nm_violations > 0 and .mask_agreement == 1'
    holds "$(inspect model=tiny pattern=2:4)" '.results | .zeros == 0 and .nm_violations == .n_weights / 4'
}

test_rows_and_columns_without_weights_are_dead() {
    apply metric=X sparsity=0.25 out=columns >/dev/null
    holds "$(inspect model=columns out=report)" '.results | .dead_rows == 0 and .dead_columns > 0'
    equal "$(($(column_sum report/layers.csv 8) * 4))" "$(column_sum report/layers.csv 4)"
    apply 'metric=rowsum(W)' group=matrix sparsity=0.25 out=rows >/dev/null
    inspect model=rows out=report >/dev/null
    equal "$(($(column_sum report/layers.csv 7) * 4))" "$(column_sum report/layers.csv 3)"
}

# Without X, a preview has no excuse for differing from the run that it foretells.
test_a_preview_is_the_mask_that_a_run_gives() {
    apply metric=pruner_zero pattern=2:4 --name real >/dev/null
    apply metric=magnitude --name other >/dev/null
    local before
    before=$(lathe show other --json)
    lathe export real --csv --out real matrix=1.down_proj >/dev/null
    lathe export other --csv --out tried matrix=1.down_proj metric=pruner_zero pattern=2:4 >/dev/null
    cmp real/*mask.csv tried/*mask.csv
    equal "$(lathe show other --json)" "$before"
}

test_what_cannot_be_drawn_is_refused() {
    refuses 2 "did you mean '0.mlp.up_proj'" run prune.inspect model=tiny matrix=0.mlp.upproj
    refuses 2 divisible run prune.inspect model=tiny pattern=2:7
    refuses 2 'need text' run prune.inspect model=tiny metric=wanda
    refuses 2 'column 3' run prune.inspect model=tiny show=diff 'versus=W*cube(W)'
    mkdir empty
    refuses 2 against run prune.inspect model=tiny against=empty
}

run_tests
