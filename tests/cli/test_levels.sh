# shellcheck shell=bash
# The levels tasks on a user's files: reports, what-ifs and refusals.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"

exams() {
    cat >exams.csv <<'END'
system,task,domain,percentile,score,population,remark
alpha,bar,law,~90th,,sitters,first try
alpha,essay,writing,99,,skilled,
alpha,sums,maths,,70,skilled,
beta,bar,law,below 10th,,sitters,
END
    { echo task,score && seq -f 'sums,%g' 1 100; } >people.csv
}

test_the_built_in_table_is_labelled_and_uses_every_rule() {
    lathe run levels out=out >/dev/null
    equal "$(cut -d, -f2 out/systems.csv | sort -u | wc -l)" 6
    for rule in "beats best human" "stated percentile" "mean and sd" "mean alone" "unskilled alone" contaminated; do
        contains "$(cat out/tasks.csv)" "$rule"
    done
    equal "$(grep -vc made-up out/tasks.csv)" 1
    contains "$(cat out/report.md)" "Lathe's own"
    lathe export last --text --size 100x30 >screens
    equal "$(grep -c '(made-up)$' screens)" 11 # ten titles, and the report's own heading
}

test_untested_generality_is_not_shown() {
    exams
    said=$(lathe run levels data=exams.csv humans=people.csv focus=sums min_domains=3 out=out --json)
    holds "$said" '.results | .label == "Virtuoso Narrow AI" and .breadth_level == 3 and .general_level == 0'
    holds "$said" '.results.task_percentile == 69.5 and (.warnings[0] | contains("sitters"))'
    contains "$(cat out/report.md)" "Generality is not shown: no measured task tests metacognition"
    contains "$(cat out/report.md)" "sums (absent), essay (absent)"
    test -s out/matrix.png
}

test_a_what_if_is_saved_and_never_over_its_input() {
    exams
    cp exams.csv before.csv
    edited=$(lathe run levels data=exams.csv min_domains=2 out=. --json \
        what_if='sums=80; +new game.kind=learning; new game=60')
    holds "$edited" '.results | .label == "Competent AGI" and .label_before == "Virtuoso Narrow AI"'
    contains "$(cat report.md)" "This is a what-if"
    contains "$(cat what-if.csv)" "first try"
    cmp exams.csv before.csv
    again=$(lathe run levels data=what-if.csv min_domains=2 --json)
    equal "$(jq -c .results <<<"$again")" "$(jq -c '.results | del(.label_before, .caveat)' <<<"$edited")"
    cp what-if.csv before.csv
    refuses 2 "would overwrite the input" run levels data=what-if.csv what_if=sums=1 out=.
    cmp what-if.csv before.csv
}

test_a_runs_views_outlive_its_table() {
    exams
    lathe run levels data=exams.csv >/dev/null
    rm exams.csv
    contains "$(lathe export last --text --size 100x30)" "A alpha  B beta"
}

test_a_piped_table_serves_every_view() {
    exams
    lathe run levels data=<(cat exams.csv) humans=<(cat people.csv) out=out >/dev/null
    contains "$(cat out/tasks.csv)" "human sample"
}

test_user_text_stays_text() {
    cat >'<i>.csv' <<'END'
system,task,domain,kind,percentile,population,=1+2
=SUM(A1),<script>x</script>,[link](http://example.com),learning,60,**loud**,@cmd
=SUM(A1),a|b `code` _slanted_,-2+3,,20,![image](y),+1+1
=SUM(A1),"two
# lines",<b>,process,20,,
END
    for task in classify audit autonomy; do
        lathe run "levels.$task" 'data=<i>.csv' what_if='+<u>.domain==cmd()' out=out >/dev/null
    done
    lathe export "$(lathe runs --json | jq -r 'map(select(.task == "levels.classify"))[0].run')" --csv --out out >/dev/null
    contains "$(cat out/report.md)" '&lt;script&gt;x'
    contains "$(cat out/report.md)" 'a\|b'
    for alive in '<' '[link]' '](http:' '![image' '**loud' "\`code\`" ' _slanted' $'\n# lines'; do
        lacks "$(cat out/*.md)" "$alive"
    done
    contains "$(cat out/systems.csv)" "'=SUM(A1)"
    equal "$(grep -hE '(^|,)"?([=+@]|-[0-9])' out/*.csv || true)" ""
    holds "$(lathe run levels data=out/what-if.csv --json)" '.results.system == "=SUM(A1)"'
}

test_the_audit_names_rows_and_its_template_can_be_filled() {
    exams
    lathe run levels.audit data=exams.csv out=out >/dev/null
    contains "$(cat out/audit.md)" "| 2 | alpha | bar |  | sitters |"
    contains "$(cat out/audit.md)" "Remedy: Cover enough"
    echo 'mine,essay,,,,,,,,95,,,,,' >>out/template.csv
    holds "$(lathe run levels data=out/template.csv --json)" '.results.narrow_level == 3'
}

test_the_risk_register_has_lower_levels_and_blank_owners() {
    holds "$(lathe run levels.autonomy data=made-up system=toy-router out=out --json)" \
        '.results | .max_likely == 3 and .max_possible == 4 and .status == "likely"'
    contains "$(cat out/risks.md)" "| de-skilling | 1 Tool |  |  |"
    lacks "$(cat out/risks.md)" "| misalignment |"
}

test_refusals_name_the_key() {
    exams
    refuses 2 "system: unknown system 'gamma'; the table has alpha, beta" run levels data=exams.csv system=gamma
    refuses 2 "did you mean 'essay'" run levels data=exams.csv focus=esay
    refuses 2 "never scored" run levels focus='folding shirts'
    refuses 2 "data: is needed with humans" run levels humans=people.csv
    refuses 2 "not both" run levels.autonomy data=exams.csv narrow_level=2
    printf 'system,task,kind\nrobot,walk,physical\n' >robot.csv
    refuses 2 "only physical and process rows" run levels data=robot.csv
}

run_tests
