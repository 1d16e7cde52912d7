#!/usr/bin/env bash
# The screens of scale and levels, as an engineer and a teacher use them.
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

shows_row() { screen | grep -Eq "$1"; }
see_row() { eventually shows_row "$1"; }
file_has() { grep -Fq -- "$2" "$1"; }

# Thirty runs that obey the chinchilla law.
write_runs() {
    awk 'BEGIN {
        print "params,tokens,loss"
        for (n = 1e8; n < 1e10; n *= 3)
            for (ratio = 10; ratio < 3000; ratio *= 3)
                printf "%g,%g,%.6f\n", n, n * ratio, 1.69 + 406.4 / n ^ 0.336 + 410.7 / (n * ratio) ^ 0.283
    }' >runs.csv
}

# The task comes before the system, and the names could pass for numbers and for markup.
write_exams() {
    cat >exams.csv <<'END'
task,system,domain,percentile,remark
essay,7B,writing,40,first try
a;b=c,7B,maths,30,
essay,**70B**,writing,92,
a;b=c,**70B**,maths,60,
END
}

test_plans_side_by_side() {
    open_workbench 80 24 scale
    see 'TRAIN 20.6B on 2.38T tokens' '‹ 2T ›' unused 'z shows'
    press m Enter 10T Enter
    see 'TRAIN 13.6B'
    press m c
    see_row 'inference_tokens +2T +10T'
    see_row 'opt_params +20.[56][0-9]?B +13.[56][0-9]?B'
    press y
    see 'lathe run scale.plan inference_tokens='
    resize 160 50
    see_row 'pin 1 +pin 2'
    [[ -z $(ls "$LATHE_RUNS" 2>/dev/null) ]]
}

test_a_plan_exports_as_markdown_and_png() {
    open_workbench 80 24 scale
    see 'TRAIN 20.6B'
    press Enter 10T Enter e
    see Markdown
    press Down Down Enter
    see 'saved scale.plan-report.md'
    file_has scale.plan-report.md 13.6B
    press e Enter
    see 'saved scale.plan-cost.png and .csv'
    file_has scale.plan-cost.png PNG
    press 6
    see 13.6B
    see_no '|---'
}

test_a_refusal_keeps_the_last_answer() {
    open_workbench 160 50 scale
    see 'TRAIN 20.6B'
    press Up Up Enter 1
    see unreachable 'showing the last answer' 'TRAIN 20.6B' 'optimum 20.6B' '>!loss'
    press Enter m
    see 'there is no answer'
    press Enter 2.1 Enter
    see 'loss 2.1,' 'solved again on every key'
}

test_adjusting_starts_from_the_answer() {
    open_workbench 160 50 scale
    see 'TRAIN 20.6B'
    press j j j j Enter j j j j j j j
    see '> max_train_tokens'
    press h
    see 'on 2T tokens' 'held back by max_train_tokens'
}

test_a_cell_of_the_heatmap_becomes_the_plan() {
    open_workbench 80 24 scale
    see '[30B, 2T]'
    press 3 Tab l j
    see '[10B, 6T]' 'plan this'
    press x
    see_row 'chinchilla_params +10B'
    see_row 'inference_tokens +6T'
}

test_a_fit_refits_and_hands_over_its_law() {
    write_runs
    open_workbench 80 24 scale.fit data=runs.csv
    see '30 rows'
    press r
    see DONE
    press 2 Enter 100 Enter
    see 'held out' '[2 fit]' DONE
    eventually run_holds last '.status == "done" and .parent and .results.holdout_runs == 15 and .warnings == []'
    press r
    see scale.plan law.json 'TRAIN 20.6B on 2.38T tokens'
}

test_systems_are_chosen_by_name() {
    write_exams
    open_workbench 80 24 levels data=exams.csv
    see '7B: Emerging Narrow AI' '‹ 7B ›'
    press l
    see '**70B**: Expert Narrow AI'
    press 4
    see 'What blocks the next level: **70B**'
    resize 160 50
    press 9
    see_row '3 Expert +\*\*70B\*\*'
    press Enter 7B Enter
    see '7B: Emerging Narrow AI'
}

test_a_what_if_by_pointing() {
    write_exams
    open_workbench 80 24 levels data=exams.csv
    see '7B: Emerging Narrow AI'
    press 8 Tab
    see 'Enter select'
    press Enter j l Enter
    see 'What if: percentile' '7B on a;b=c' '> 30'
    press 900 Enter
    see 'showing the last answer' "percentile"
    press Enter 95 Enter
    see '7B: Expert Narrow AI (what-if)' 'without the what-if'
    press e
    see 'saved levels.classify-table.png and .csv'
    holds "$(lathe run levels data=levels.classify-table.csv --json)" '.results.narrow_level == 3'
    file_has levels.classify-table.csv 'first try'
    file_has exams.csv 'a;b=c,7B,maths,30'
    press 3
    see 'Tasks: 7B (what-if)'
    press Enter j Enter 99 Enter
    see '7B: Virtuoso Narrow AI'
    press 7
    see_row 'essay +percentile +40'
    press j j x
    see '7B: Expert Narrow AI'
    eventually hides essay
    press x
    see '7B: Emerging Narrow AI'
    see_no '(what-if)'
}

test_a_long_value_is_typed_in_full_view() {
    open_workbench 80 24 levels
    see toy-chat
    press j j j j Enter 'translation=10; tax return=99; reading intent=77; bug fixing=1'
    see 'translation=10; tax return=99;' 'reading intent=77; bug fixing' Virtuoso
}

run_tests
