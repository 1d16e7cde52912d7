# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

quick=(steps=40 hidden=8)

# table ROWS FEATURES [SEED]: g1 and g2 are raised in the class `ill`.
table() {
    awk -v rows="$1" -v width="$2" -v state="${3:-1}" 'BEGIN {
        printf "id,label"
        for (f = 1; f <= width; f++) printf ",g%d", f
        for (i = 1; i <= rows; i++) {
            printf "\ns%d,%s", i, i % 2 ? "ill" : "well"
            for (f = 1; f <= width; f++) {
                state = state * 16807 % 2147483647
                printf ",%.3f", state / 2147483647 + (f < 3 && i % 2)
            }
        }
        print ""
    }'
}

turned() {
    awk -F, '{ for (c = 1; c <= NF; c++) if (c != 2) line[c] = line[c] (NR > 1 ? "," : "") $c }
        END { for (c = 1; c <= NF; c++) if (c != 2) print line[c] }' "$1"
}

test_the_gates_find_planted_features_that_plain_neighbours_miss() {
    holds "$(report protogate steps=500 hidden=16 folds=2 lambda_local=0.003 baselines=knn,lasso,mlp fidelity=true)" '.results |
        .balanced_accuracy > .balanced_accuracy_knn + 0.1 and .balanced_accuracy_lasso > 0.9 and
        .balanced_accuracy_mlp > 0.5 and .balanced_accuracy_refit > .balanced_accuracy_mlp and
        .selected_fraction < 0.15 and .selection_recall > 0.75 and .balanced_accuracy_sd >= 0'
}

test_without_gates_it_is_the_baseline() {
    holds "$(report protogate data=wine gates=off k=4 repeats=2)" '.warnings == [] and (.results |
        .balanced_accuracy == .balanced_accuracy_knn and .mean_selected == 13 and .gate_diversity == 0)'
}

test_the_loss_of_a_long_table_sees_both_of_two_alternating_classes() {
    table 2048 3 | cut -d, -f1,2,5 >noise.csv
    holds "$(report protogate.fit data=noise.csv gates=off baselines=none)" '.results.final_loss > 1'
}

test_tuning_trains_once_for_each_pair() {
    table 30 10 >train.csv
    report protogate.fit data=train.csv "${quick[@]}" tune=true baselines=none --name tuned >/dev/null
    holds "$(jq -s 'map(.stage | select(test("tune"))) | unique' "$(field tuned .dir)/metrics.jsonl")" 'length == 20'
}

test_test_rows_reach_no_weight_and_no_choice() {
    table 30 10 >train.csv
    table 10 10 2 >a.csv
    table 14 10 3 | sed 's/ill/WELL/; s/well/ill/; s/WELL/well/' >b.csv
    for test in a b; do
        report protogate.fit data=train.csv test=$test.csv "${quick[@]}" tune=true val_fraction=0.2 out=$test >$test.json
    done
    diff -r a/model b/model
    holds "$(cat a.json)" '.results | .tuned_k >= 1 and .balanced_accuracy > 0.7'
    contains "$(cat a.json)" "holds every training row"
}

test_a_saved_model_finds_its_columns_by_name() {
    table 30 10 >train.csv
    table 8 10 2 >new.csv
    awk -F, '{ printf "%s", NR == 1 ? "remark" : NR % 2 ? "1" : "any text"; for (c = NF; c > 0; c--) printf ",%s", $c; print "" }' new.csv >mixed.csv
    for head in mlp prototype; do
        report protogate.fit data=train.csv test=new.csv "${quick[@]}" head=$head out=fitted >/dev/null
        report protogate.predict model=fitted/model data=mixed.csv out=predicted >/dev/null
        diff fitted/predictions.csv predicted/predictions.csv
        diff fitted/selected.csv predicted/selected.csv
    done
    awk -F, 'NR > 1 { votes = ($5 == $2) + ($8 == $2) + ($11 == $2); if (votes < 2 || int($3 * 3 + 0.5) != votes) exit 1 }' predicted/predictions.csv
    cut -d, -f1,3- new.csv >unlabelled.csv
    holds "$(report protogate.predict model=fitted/model data=unlabelled.csv)" '.results | .n_rows == 8 and .accuracy == null'
    sed 's/ill/novel/' new.csv >novel.csv
    holds "$(report protogate.predict model=fitted/model data=novel.csv)" '.results.accuracy <= 0.5 and (.warnings[0] | contains("novel"))'
    cut -d, -f1-6,8- new.csv >lacking.csv
    refuses 2 "lacks the feature 'g5'" run protogate.predict model=fitted/model data=lacking.csv
    refuses 2 "target:" run protogate.predict model=fitted/model data=new.csv target=nope
    refuses 2 "data: is needed" run protogate.predict model=fitted/model
    refuses 2 "model: is needed" run protogate.predict data=new.csv
    jq '.features |= .[1:]' fitted/model/protogate.json >short.json
    mv short.json fitted/model/protogate.json
    refuses 2 "'w1' must be there as float32 [8, 9]" run protogate.predict model=fitted/model data=new.csv
}

test_a_transposed_table_gives_the_same_files() {
    table 20 6 >rows.csv
    turned rows.csv >columns.csv
    { echo id,label && tail -n +2 rows.csv | cut -d, -f1,2 | sort -r | tr s S; } >labels.csv
    report protogate data=rows.csv drop=g4 "${quick[@]}" out=plain >/dev/null
    report protogate data=columns.csv transpose=true labels=labels.csv drop=g4 "${quick[@]}" out=turned >/dev/null
    diff -r plain turned
    refuses 2 "labels:" run protogate data=columns.csv transpose=true
    sed 's/^g3,/g1,/' columns.csv >twice.csv
    refuses 2 "line 4, column 'id': the feature 'g1' is on line 2" run protogate data=twice.csv transpose=true labels=labels.csv
}

test_odd_names_and_dull_columns_come_out_intact() {
    table 20 4 | awk -F, -v OFS=, 'NR == 1 { $3 = "\"a,b\""; $4 = "\"say \"\"x\"\"\""; $5 = "基因"; print $0, "flat,copy"; next }
        NR == 3 { $6 = "NA" } { $1 = sprintf("%03d", NR); print $0, 7, $3 }' >odd.csv
    printf '"a,b"\r\nsay "x"\r\n' >true.txt
    holds "$(report protogate data=odd.csv informative=true.txt gates=off out=got)" '.results |
        .n_features == 6 and .n_constant == 1 and .n_missing == 1 and .selection_recall == 1'
    for name in '"a,b"' '"say ""x"""' 基因; do
        contains "$(cat got/features.csv)" "$name,"
        contains "$(cat got/selected.csv)" "002,$name,1,"
    done
    holds "$(report protogate data=odd.csv "${quick[@]}")" '.results.mean_nearest_distance < 10'
}

test_a_group_is_never_its_own_prototype() {
    table 24 5 | awk -F, -v OFS=, 'NR == 1 { print $0, "patient"; next } { id = $1; $1 = id "a"; print $0, id; $1 = id "b"; print $0, id }' >twins.csv
    holds "$(report protogate data=twins.csv group_column=patient gates=off out=got)" '.results.n_features == 5'
    awk -F, 'NR > 1 && $6 == 0 { exit 1 }' got/predictions.csv
}

test_seven_thousand_columns() {
    table 12 7000 >wide.csv
    holds "$(report protogate data=wide.csv steps=2 folds=2 baselines=knn)" '.results.n_features == 7000 and (.warnings[0] | contains("still open"))'
}

test_threads_change_no_bit() {
    table 70 1100 >wide.csv
    for threads in 1 3; do
        LATHE_THREADS=$threads report protogate.fit data=wide.csv steps=5 out=by$threads >/dev/null
    done
    diff -r by1 by3
}

test_what_cannot_be_used_is_refused_by_name() {
    table 20 4 >good.csv
    sed '5s/,[^,]*$/,high/' good.csv >word.csv
    refuses 2 "line 5, column 'g4'" run protogate data=word.csv
    awk '{ print $0 "," (NR == 1 ? "sex" : NR % 3 ? "f" : "m") }' good.csv >text.csv
    refuses 2 "line 2, column 'sex'" run protogate data=text.csv
    sed '1s/g3/g1/' good.csv >twice.csv
    refuses 2 "line 1: the name 'g1' is used again" run protogate data=twice.csv
    # The reader tells of only the first ten repeats, and these are all dropped.
    table 12 14 | sed -E '1s/g([2-9]|1[0-2]),/g1,/g; 1s/g14/g13/' >many.csv
    refuses 2 "the name 'g13' is used again" run protogate data=many.csv "drop=$(printf 'g1_%s,' {2..9} 21 22)g1_23"
    sed '3s/well/lonely/' good.csv >lonely.csv
    refuses 2 "class 'lonely' has only one row (s2)" run protogate data=lonely.csv
    sed '6s/,[^,]*$/,1e300/' good.csv >huge.csv
    refuses 2 "line 6, column 'g4'" run protogate data=huge.csv
    printf 'g1\ng9\n' >true.txt
    refuses 2 "line 2: 'g9'" run protogate data=good.csv informative=true.txt
    refuses 2 "target:" run protogate data=good.csv target=nope
    refuses 2 "id_column:" run protogate data=good.csv id_column=nope
    refuses 2 "'lasso'" run protogate baselines=laso
    refuses 2 "k: 17" run protogate data=good.csv k=17
    refuses 2 "folds" run protogate data=good.csv folds=21
    sed '3,4s/,[a-z]*,/,rare,/' good.csv >rare.csv
    holds "$(report protogate data=rare.csv "${quick[@]}" folds=3)" '.results.n_rare_classes == 1 and (.warnings[0] | contains("rare"))'
}

test_shut_gates_are_warned_of_and_explained() {
    contains "$(report protogate preset=smoke lambda_local=10 lr=1 --name shut)" "no gate was open"
    contains "$(lathe export shut --text)" "this prediction is arbitrary"
}

test_every_kind_of_stage_resumes_to_the_same_bits() {
    local keys=(protogate data=wine folds=2 steps=60 hidden=4 tune=true val_fraction=0.2 head=mlp "baselines=knn,lasso,mlp" fidelity=true)
    report "${keys[@]}" checkpoint_every=151 --name whole >/dev/null
    for at in 151 302 453 604 755; do
        lathe fork whole --at $at --name "fork$at" >/dev/null 2>&1
        same_outcome whole "fork$at"
        diff -r "$(field whole .dir)/artifacts" "$(field "fork$at" .dir)/artifacts"
    done
}

test_a_stopped_run_reports_what_it_has_and_resumes() {
    launch cut run protogate preset=smoke pace=5
    eventually reached cut 1
    lathe pause cut >/dev/null
    lathe steer cut pace=0 >/dev/null
    lathe stop cut >/dev/null
    wait "$owner" || true
    holds "$(lathe show cut --json)" '.results.mean_selected > 0 and .artifacts.predictions and (.warnings[0] | contains("first fold"))'
    lacks "$(lathe resume cut --json 2>/dev/null)" "first fold"
    report protogate preset=smoke --name whole >/dev/null
    same_outcome whole cut
}

run_tests
