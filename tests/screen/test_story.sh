#!/usr/bin/env bash
# Private training on the user's own file, and the calculator, as a newcomer meets them.
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

write_patients() {
    awk 'BEGIN { print "age;bmi;smoker;outcome"
                 for (i = 0; i < 600; i++) {
                     age = 20 + i * 37 % 60
                     printf "%d;%s;%s;%s\n", age, i % 100 == 7 ? "" : 18 + i % 13 "," i % 10,
                            i % 3 ? "no" : "yes", (age > 50 ? "ill" : "well")
                 } }' >patients.csv
}

story() {
    write_patients
    open_workbench "$@" dp.train epochs=5000 pace=20
    see 'lathe run dp.train' 'built in'
    press Enter pati Tab
    see patients.csv
    press Enter
    see semicolon-separated 'decimal comma' '600 rows' data=patients.csv
    press Down Enter outc Enter
    see target=outcome 'target: '
    press r
    see RUNNING 'training loss' 'test accuracy' 'epsilon spent' 'so far'
    press Enter 0.5 Enter
    eventually run_holds last '.config.lr == 0.5'
    holds "$(journal_of last)" '.[0] | .key == "lr" and .old == 1 and .new == 0.5 and .origin == "keyboard"'
    press 2 e
    see 'saved dp.train-' '-loss.png and .csv'
    local name
    name=dp.train-$(run_id last)-loss
    equal "$(head -c 4 "$name.png" | tail -c 3)" PNG
    contains "$(head -n 1 "$name.csv")" loss
    cp "$name.csv" first.csv
    press X
    see STOPPED
    press e
    eventually test -s "$name-2.csv"
    cmp "$name.csv" first.csv
    holds "$(jq .given "$LATHE_RUNS"/*/run.json)" 'keys == ["data", "epochs", "pace", "target"]'
}

test_story_at_80x24() { story 80 24; }
test_story_at_160x50() { story 160 50; }

headline() { screen | grep -o 'SIGMA [0-9.]*'; }

# shows_sigma KEY=VALUE...: the headline is the command line's sigma, rounded up.
shows_sigma() {
    local sigma
    sigma=$(lathe run dp.epsilon solve=sigma n=60000 batch=600 epochs=20 delta=1e-5 "$@" --json |
        jq .results.sigma)
    eventually headline_is_near "$sigma"
}
headline_is_near() { holds "$(headline | cut -d' ' -f2)" ". >= $1 and . < $1 * 1.002"; }

test_calculator_solves_on_every_key() {
    open_workbench 80 24 dp
    see '> epsilon' 'epsilon against sigma'
    shows_sigma epsilon=2
    press Enter 1
    shows_sigma epsilon=1
    press .5
    shows_sigma epsilon=1.5
    press Escape
    shows_sigma epsilon=2
    press Down
    see '> delta'
    press Up Enter 3 Enter y
    see 'copied: lathe run dp.epsilon'
    contains "$(in_tmux show-buffer)" epsilon=3
    press r
    see 'lathe run dp.train' epsilon=3
}

test_calculator_names_the_key_at_fault() {
    open_workbench 80 24 dp n=10
    see '!batch' 'batch: 600 is more than the 10'
    press m
    see 'there is no answer'
}

test_calculator_exports_its_statement() {
    open_workbench 100 30 dp
    see SIGMA
    press 8
    see Poisson statement]
    see_no 'working on it'
    press e
    see saved
    contains "$(cat dp.epsilon-statement.md)" Poisson
}

test_bad_input_leads_back_to_the_form() {
    printf 'a,b,label\n1,2,x\n3,4\n5,6,y\n' >ragged.csv
    open_workbench 80 24 dp.train data=ragged.csv epsilon=2
    see 'line 3'
    press r
    see 'could not start' 'line 3' 'data=ragged.csv' 'epsilon=2'
}

run_tests
