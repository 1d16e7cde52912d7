# shellcheck shell=bash
# The privacy engineer's path: a schema, a privacy unit, a ledger, a release and its predictions.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

train() { report dp.train "${clinic[@]}" "$@"; }
balance() { get "$(report dp.ledger ledger=book)" ".results.$1"; }

# 200 people with 3 visits each. Every cell that the schema does not declare is easy to search for.
make_clinic() {
    awk 'BEGIN { print "who,dose,ward,remark,blank,outcome"; for (i = 0; i < 600; i++) {
        dose = (i * 37 % 97) ".43" (100 + i) "7"; ward = i % 50 ? (i % 2 ? "east" : "west") : "zqward" i
        outcome = i == 7 ? "zqrare" : dose + 0 > 48 ? "ill" : "well"
        print "zqwho" i % 200 "," (i == 9 ? "7654.321987" : i == 11 ? "zqdose" : dose) "," ward ",zqnote" i ",," outcome } }' >zqclinic.csv
    printf '%s\n' column,values dose,0..100 'ward,west|east|north' blank,0..1 'outcome,well|ill|unsure' >schema.csv
    clinic=(data=zqclinic.csv schema=schema.csv)
}

test_a_schema_alone_decides_the_encoding() {
    make_clinic
    local run other
    run=$(train)
    holds "$run" '.results | .releasable and .n == 480 and .accuracy > 0.8'
    holds "$(cat "$(get "$run" .artifacts.encoding)")" '.declared and .classes == ["well", "ill", "unsure"] and
        [.columns[].name] == ["dose", "ward", "blank"] and .columns[1].categories == ["west", "east", "north"]'
    contains "$(get "$run" '.warnings[]')" 'schema lacks: who, remark'
    printf '%s\n' who,dose,ward,remark,blank,outcome a,,north,,1,ill b,,,,0,ill c,,,,1,ill >other.csv
    other=$(train data=other.csv)
    cmp "$(get "$run" .artifacts.encoding)" "$(get "$other" .artifacts.encoding)"
    printf '%s\n' 'Name;Min;Max;Categories' 'dose;0;100,0;' 'ward;;;west, east, north' 'blank;0;1;' \
        'outcome;;;well' 'outcome;;;ill' 'outcome;;;unsure' >schema.csv
    cmp "$(get "$run" .artifacts.encoding)" "$(get "$(train)" .artifacts.encoding)"
    printf '%s\n' column,values '*,0 to 16' 'digit,0|1|2|3|4|5|6|7|8|9' >schema.csv
    equal "$(get "$(train data=digits)" .results.weight_norm)" "$(get "$(report dp.train epochs=10)" .results.weight_norm)"
}

spelt() {
    printf '%s\n' "$@" >spelling
    equal "$(jq -c '[.target, .classes, .columns]' "$(get "$(train schema=spelling steps=1)" .artifacts.encoding)")" "$meant"
}

test_a_schema_may_be_spelt_in_many_ways() {
    make_clinic
    printf '%s\n' column,values dose,0..100 'ward,west|east' 'outcome,well|ill' >schema.csv
    train steps=1 out=plain >/dev/null
    local meant ward='["west", "east"]' outcome='["well", "ill"]'
    meant=$(jq -c '[.target, .classes, .columns]' plain/encoding.json)
    spelt "$(cat plain/encoding.json)"
    spelt "{\"dose\": [0, 100], \"ward\": $ward, \"outcome\": $outcome}"
    spelt "{\"who\": \"id\", \"dose\": {\"min\": 0, \"max\": 100}, \"ward\": {\"categories\": $ward}, \"outcome\": \"well|ill\"}"
    spelt "{\"format\": 1, \"columns\": {\"dose\": {\"range\": [0, 100]}, \"ward\": {\"values\": $ward}, \"outcome\": $outcome}}"
    spelt "{\"ranges\": {\"dose\": [0, 100]}, \"categories\": {\"outcome\": $outcome, \"ward\": $ward}}"
    spelt "[{\"name\": \"dose\", \"lo\": 0, \"hi\": 100}, {\"name\": \"ward\", \"levels\": $ward}, {\"name\": \"outcome\", \"classes\": $outcome}]"
    spelt "{\"fields\": [{\"name\": \"dose\", \"constraints\": {\"minimum\": 0, \"maximum\": 100}}, {\"name\": \"who\", \"type\": \"string\"}," \
        "{\"name\": \"ward\", \"constraints\": {\"enum\": $ward}}, {\"name\": \"outcome\", \"constraints\": {\"enum\": $outcome}}]}"
    spelt "{\"format\": 1, \"target\": \"outcome\", \"outcome\": $outcome, \"dose\": \"0..100\", \"ward\": $ward}"
    spelt column,type,lower,upper,categories who,id,,, dose,numeric,0,100, 'ward,categorical,,,west;east' 'outcome,target,,,well ill'
    spelt name,kind,values 'dose,range,0|100' 'ward,category,"west,east"' 'outcome,category,well|ill'
    spelt column,range,categories dose,0-100, 'ward,,west|east' 'outcome,,well|ill'
    spelt column,type,min,max,categories dose,numeric,0,100 ward,categorical,,,west,east outcome,categorical,,,well,ill
    spelt "{\"dose\": {\"range\": {\"min\": 0, \"max\": 100}}, \"ward\": $ward, \"outcome\": $outcome}"
    spelt column,values dose,0,100 ward,west,east outcome,well,ill
    spelt dose,0,100 ward,west,east outcome,well,ill
    spelt dose,numeric,0,100 who,id ward,categorical,west,east outcome,well,ill
    spelt '# from the form' 'dose: [0, 100]' 'ward: [west, east]' 'outcome: ["well", "ill"]'
}

test_a_schema_may_leave_things_to_other_keys() {
    local run
    echo '{"digit": [0, 9]}' >schema.json
    run=$(report dp.train data=digits schema=schema.json target=digit feature_range=0,16 secure=true steps=1)
    holds "$(cat "$(get "$run" .artifacts.encoding)")" '(.classes | length) == 10 and (.columns | length) == 64 and .columns[0].high == 16'
    holds "$(report dp.release "model=$(get "$run" .dir)")" '.status == "done" and .warnings == []'
    echo '{"*": [0, 16]}' >schema.json
    run=$(report dp.train data=digits schema=schema.json target=digit secure=true steps=1)
    holds "$(report dp.release "model=$(get "$run" .dir)")" '.warnings[0] | contains("taken as public")'
}

test_classes_from_the_rows_are_released_only_if_common() {
    awk 'BEGIN { print "who,dose,ward,outcome"; for (i = 0; i < 200; i++) print i "," i % 50 ",east," (i % 50 > 24 ? "ill" : "well") }' >rows.csv
    local keys=(dp.train data=rows.csv target=outcome "feature_range=0,50" steps=2)
    holds "$(report "${keys[@]}" drop=who,ward)" .results.releasable
    report dp.release model=last out=public >/dev/null
    contains "$(cat public/statement.md)" '**The names of the classes.**'
    holds "$(report "${keys[@]}" drop=who)" '.results | .preprocessing_private and (.releasable | not)'
    refuses 2 '(the categories)' run dp.release model=last
    for _ in {1..12}; do echo 7,1,east,zqrare; done >>rows.csv
    holds "$(report "${keys[@]}" drop=who,ward)" .results.releasable
    holds "$(report "${keys[@]}" privacy_unit=who drop=ward)" '.results.releasable | not'
    refuses 2 'very few records' run dp.release model=last
}

test_a_model_is_named_as_any_run_is() {
    make_clinic
    local id
    id=$(get "$(train steps=2 --name first)" .run)
    sed -i s/zqdose// zqclinic.csv
    mv "$LATHE_RUNS" elsewhere
    holds "$(report dp.release "model=$id" --runs elsewhere)" ".config.model | endswith(\"elsewhere/$id\")"
    holds "$(report dp.predict model=first data=zqclinic.csv --runs elsewhere)" '.results.rows == 600'
    refuses 2 'holds no model' run dp.release model=last --runs elsewhere
    refuses 2 "did you mean 'first'" run dp.release model=frist --runs elsewhere
    refuses 2 'no such file' run dp.release model=absent/first --runs elsewhere
}

misfit() {
    printf '%s\n' column,values "${@:2}" >schema.csv
    refuses 2 "$1" run dp.train "${clinic[@]}" target=outcome
}

test_a_schema_that_does_not_fit_says_why() {
    make_clinic
    misfit "did you mean 'dose'" dosee,0..1 'outcome,well|ill'
    misfit 'the lower first' dose,9..1 'outcome,well|ill'
    misfit 'declared twice' dose,0..1 dose,0..2 'outcome,well|ill'
    misfit 'needs a range' dose, 'outcome,well|ill'
    misfit 'listed twice' dose,0..1 'outcome,ill|ill'
    misfit "target's classes" dose,0..1 outcome,0..0.5
    misfit 'as privacy_unit' who,person dose,0,1 outcome,well,ill
    misfit 'holds words' ward,0..1 'outcome,well|ill'
    misfit "none of the schema's" dose,0..1 'outcome,yes|no'
    misfit 'no column to learn' 'outcome,well|ill'
    refuses 2 'header column,values' run dp.train data=zqclinic.csv schema=zqclinic.csv
}

test_a_privacy_unit_counts_people() {
    make_clinic
    local run
    run=$(train privacy_unit=who)
    holds "$run" '.results | .n == 160 and .delta == 1 / 160 and .steps == 40 and .accuracy > 0.7'
    contains "$(cat "$(get "$run" .artifacts.statement)")" 'number of people, n = 160'
    held_out() { awk -F, 'NR > 1 && $1 < 600 { print $1 % 200 }' "$(get "$1" .artifacts.predictions)" | sort -n | uniq -c; }
    equal "$(held_out "$run" | awk '$1 == 3' | wc -l)" 40
    # How many rows one person has must not decide who else is trained on.
    for _ in {1..300}; do echo zqwho5,1,east,,,well; done >>zqclinic.csv
    equal "$(held_out "$(train privacy_unit=who)")" "$(held_out "$run")"
    refuses 2 '160 training people' run dp.train "${clinic[@]}" privacy_unit=who batch=161
    refuses 2 'group_column:' run dp.train "${clinic[@]}" privacy_unit=who group_column=ward
    echo ,1,east,,,well >>zqclinic.csv
    refuses 2 'privacy_unit: ' run dp.train "${clinic[@]}" privacy_unit=who
}

test_no_cell_of_the_data_appears_in_a_release() {
    make_clinic
    local run
    run=$(train privacy_unit=who hidden=4 ledger=book ledger_epsilon=5)
    lathe run dp.release "model=$(get "$run" .dir)" out=public >/dev/null 2>&1
    equal "$(find public -mindepth 1 | sort | xargs)" 'public/encoding.json public/model.safetensors public/statement.md'
    tail -n +2 zqclinic.csv | tr , '\n' | grep -vxE 'east|west|ill|well|' >secrets
    (($(wc -l <secrets) > 1800))
    printf '%s\n' zq "$PWD" "$(sha256sum zqclinic.csv | cut -c1-12)" "$(get "$run" .run)" clamped 'rows held out' >>secrets
    grep -qaFf secrets "$(get "$run" .artifacts.statement)"
    equal "$(grep -laFf secrets public/* || true)" ''

    # Beyond that, only the weights may differ for other data with as many people.
    awk -F, -v OFS=, 'NR > 1 { $2 = 5000 - $2; $3 = "north"; $5 = NR; $6 = "unsure" } NR < 500' zqclinic.csv >other.csv
    run=$(train data=other.csv privacy_unit=who hidden=4 ledger=book2 ledger_epsilon=5)
    lathe run dp.release "model=$(get "$run" .artifacts.model)" out=twin >/dev/null 2>&1
    diff -r -x model.safetensors public twin
    cmp -n $(($(wc -c <twin/model.safetensors) - 4 * (6 * 4 + 5 * 3))) {public,twin}/model.safetensors
}

test_a_release_refuses_what_is_not_private() {
    make_clinic
    refuses 2 'seeded' run dp.release "model=$(get "$(train seed=1)" .dir)" out=public
    refuses 2 'taken from the data' run dp.release "model=$(get "$(report dp.train data=wine preset=smoke secure=true)" .dir)" out=public
    refuses 2 'model:' run dp.release model=schema.csv out=public
    test ! -e public
    train out=kept >/dev/null
    cp -r kept before
    refuses 2 'out:' run dp.release model=kept/model.safetensors out=kept
    refuses 2 'out:' run dp.release model=kept out=kept
    diff -r kept before
    holds "$(report dp.release out=example)" .results.generated
    contains "$(cat example/statement.md)" 'generated example'
    refuses 2 'seeded' run dp.release model=example
}

test_predictions_go_by_column_name() {
    make_clinic
    local run labelled
    run=$(train hidden=4 epsilon=8 epochs=30)
    lathe run dp.release "model=$(get "$run" .dir)" out=public >/dev/null 2>&1
    printf '%s\n' 'Blank;note;WARD;dose' ';=1+1;East;99,5' ';b;mars;0,5' >new.csv
    labelled=$(report dp.predict model=public data=new.csv)
    equal "$(cut -d, -f1-3 "$(get "$labelled" .artifacts.predictions)" | tr -d '"' | paste -s)" \
        $'row,note,predicted\t0,\'=1+1,ill\t1,b,well'
    holds "$labelled" '(.results | has("accuracy") | not) and (.warnings[0] | contains("mars"))'
    refuses 2 "'zqdose' is not a number" run dp.predict model=public data=zqclinic.csv
    sed -i s/zqdose// zqclinic.csv
    labelled=$(report dp.predict "model=$(get "$run" .artifacts.model)" data=zqclinic.csv)
    equal "$(awk -F, 'NR == FNR { said[$1] = $3; next } $1 in said && said[$1] == $5' \
        "$(get "$run" .artifacts.predictions)" "$(get "$labelled" .artifacts.predictions)" | wc -l)" 121
    refuses 2 "needs a column 'dose'" run dp.predict model=public data=wine
    sed 1s/outcome/truth/ zqclinic.csv >renamed.csv
    equal "$(get "$(report dp.predict model=public data=renamed.csv target=truth)" .results.accuracy)" "$(get "$labelled" .results.accuracy)"
    refuses 2 'target:' run dp.predict model=public data=zqclinic.csv target=truth
    refuses 2 'data:' run dp.predict model=public
    refuses 2 'model:' run dp.predict data=new.csv
    holds "$(report dp.predict)" '.results | .generated and .accuracy > 0.75'
}

test_a_ledger_adds_up_and_refuses_to_overspend() {
    make_clinic
    refuses 2 'ledger_epsilon starts one' run dp.train "${clinic[@]}" ledger=book
    holds "$(train ledger=exact ledger_epsilon=3)" '.results | .steps == 40 and .ledger_spent > 2.99 and .ledger_spent <= 3'
    local run together
    run=$(train ledger=book ledger_epsilon=4.5 ledger_delta=1e-5 epsilon=2)
    train ledger=book epsilon=2 >/dev/null
    together=$(report dp.epsilon n=480 batch=120 steps=80 delta=1e-5 "sigma=$(get "$run" .results.sigma)")
    holds "$together" ".results.epsilon_rdp | . <= $(balance ledger_spent) + 1e-9 and . > 0.99 * $(balance ledger_spent)"
    cp book before
    refuses 2 'would overspend' run dp.train "${clinic[@]}" ledger=book epsilon=2
    refuses 2 'cannot change' run dp.train "${clinic[@]}" ledger=book ledger_epsilon=50
    refuses 2 'privacy_unit differs' run dp.train "${clinic[@]}" ledger=book privacy_unit=who
    refuses 2 'other data' run dp.train ledger=book
    refuses 2 'no ledger' run dp.train "${clinic[@]}" ledger=schema.csv ledger_epsilon=3
    cmp book before
}

test_runs_at_once_share_a_ledger_without_overspending() {
    make_clinic
    local i
    for i in 1 2 3 4 5; do train ledger=book ledger_epsilon=3.4 epsilon=2 pace=200 >"$i.json" & done
    wait
    holds "$(jq -s . ./?.json)" 'map(select(.status == "done") | .results.steps) == [40, 40]'
    equal "$(balance runs)" 2
}

test_forks_sweeps_and_candidates_pay_but_replays_do_not() {
    lathe run dp.train steps=100 checkpoint_every=25 ledger=book ledger_epsilon=30 --name first >/dev/null 2>&1
    steps() { jq -s 'map(.steps) | add' book; }
    (cd / && lathe fork first --at 25 lr=0.5 --name second >/dev/null 2>&1)
    equal "$(steps)" 175
    lathe fork first --at 50 --name same >/dev/null 2>&1
    equal "$(steps)" 225
    mv book away
    holds "$(lathe replay first --json 2>/dev/null)" .identical
    holds "$(lathe replay second --json 2>/dev/null)" .identical
    refuses 2 'no ledger' fork first --at 0
    test ! -e book
    mv away book
    local plan
    plan=$(report dp.plan preset=smoke epsilon=1 ledger=book secure=true)
    holds "$plan" '.results | .candidates == 4 and (has("graph_sigma_max") | not)'
    equal "$(steps)" $((225 + 2 * (6 + 12)))
    refuses 2 'would overspend' run dp.plan preset=smoke epsilon=20 ledger=book
    equal "$(steps)" 261
    lathe sweep dp.train steps=5 lr=0.5,1 ledger=book >/dev/null 2>&1
    equal "$(steps)" 271
}

test_a_crash_forfeits_a_block_and_a_stop_gives_it_back() {
    launch live run dp.train secure=true steps=2000 ledger=book ledger_epsilon=3.5 pace=20
    eventually reached live 4
    refuses 2 'runs under way' run dp.train ledger=book
    lathe stop live >/dev/null
    wait "$owner" || true
    equal "$(jq -s 'map(.steps) | add' book)" "$(field live .results.steps)"
    "$LATHE" resume live >/dev/null 2>&1 &
    owner=$!
    eventually reached live $(($(field live .results.steps) + 3))
    kill_owner
    "$LATHE" resume live >/dev/null 2>&1 &
    eventually status_is live running
    lathe steer live pace=0 >/dev/null
    wait $!
    holds "$(jq -s 'map(.steps) | add' book)" ". == 2000 and . > $(field live .results.steps)"
}

test_a_stopped_run_also_states_the_epsilon_of_its_whole_plan() {
    local whole
    whole=$(get "$(report dp.epsilon n=1438 sigma=2 steps=2000)" .results.epsilon)
    launch live run dp.train secure=true sigma=2 steps=2000 pace=20
    eventually reached live 2
    lathe stop live >/dev/null
    wait "$owner" || true
    holds "$(cat live.out)" ".warnings | join(\" \") | capture(\"plan's epsilon, (?<e>[0-9.]+),\").e | tonumber | . >= $whole and . < 1.001 * $whole"
}

test_an_edit_that_the_ledger_cannot_pay_for_stops_the_run() {
    launch live run dp.train sigma=5 epsilon=50 steps=200 ledger=book ledger_epsilon=3 pace=5
    eventually reached live 2
    lathe steer live sigma=1.5 pace=0 >/dev/null
    wait "$owner"
    holds "$(cat live.out)" '.results.steps < 200 and .results.ledger_spent <= 3 and any(.warnings[]; contains("overspend the ledger"))'
    equal "$(jq -s 'map(.steps) | add' book)" "$(field live .results.steps)"
    holds "$(lathe replay live --json 2>/dev/null)" .identical
}

test_a_damaged_ledger_never_forgets() {
    local small=(run dp.train steps=5 epsilon=1 ledger=book ledger_epsilon=9) spent
    lathe "${small[@]}" >/dev/null 2>&1
    spent=$(balance ledger_spent)
    cp book good
    head -n -1 good >book
    refuses 2 'spending is missing' "${small[@]}"
    head -c -10 good >book
    refuses 2 'spending is missing' "${small[@]}"
    sed 3d good >book
    refuses 2 'line 3' "${small[@]}"
    sed '2s/"cost": *0/"cost":-0/' good >book
    refuses 2 'line 2' run dp.ledger ledger=book
    rm book
    refuses 2 'spending is missing' "${small[@]}"
    { cat good && printf '{"run":"torn'; } >book
    equal "$(balance ledger_spent)" "$spent"
    lathe "${small[@]}" >/dev/null 2>&1
    equal "$(jq -s 'map(.steps) | add' book)" 10
}

test_secure_forks_at_once_share_their_target() {
    launch parent run dp.train secure=true adaptive=true steps=400 pace=20
    eventually reached parent 4
    lathe stop parent >/dev/null
    wait "$owner" || true
    lathe fork parent pace=200 --json >a.json 2>/dev/null &
    lathe fork parent pace=200 --json >b.json 2>/dev/null
    wait
    holds "$(jq -s . a.json b.json)" "(map(.results.steps) | add) - $(field parent .results.steps) == 400"
    sed -i '1s/{/[/' "$(field parent .dir)/spent.jsonl"
    refuses 2 'is damaged' resume parent
}

test_seeded_forks_show_their_combined_spend() {
    lathe run dp.train sigma=2 steps=40 --name parent >/dev/null 2>&1
    lathe fork parent --at 30 lr=0.5 >/dev/null 2>&1
    local said
    said=$(get "$(lathe fork parent --at 20 batch=5000 --json 2>/dev/null)" '.warnings[]')
    contains "$said" 'its family took 70 steps'
    contains "$said" 'batch: 5000 is more than the 1438 training rows'
}

test_the_closed_form_fails_some_way_under_its_bound() {
    report dp.epsilon sigma=12.2 batch=400 epochs=10 >/dev/null
    lathe export last --csv --view tightness --out curve.csv >/dev/null
    # The claim is epsilon 0.15, from 1335 rounds on.
    awk -F, 'NR > 1 { bad += $1 >= 1335 && $2 > 0.07 || $1 < 150 && $2 < $3 } END { exit bad || NR < 20 }' curve.csv
}

run_tests
