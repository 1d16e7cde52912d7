# shellcheck shell=bash
# Forks, replays, and what is never repeated: effects on the world and privacy spent.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

losses() { jq -c "select(.step $2) | .values" "$(field "$1" .dir)/metrics.jsonl"; }

test_an_unedited_fork_equals_its_parent_from_anywhere() {
    lathe run probe.folds steps=10 checkpoint_every=5 --name parent >/dev/null
    for at in 0 3 5 10 17 30 45 60; do
        holds "$(lathe fork parent --at $at --name "at$at" --json)" ".forked_at == $at and .parent == \"$(field parent .run)\""
        same_outcome parent "at$at"
    done
}

test_a_fork_passes_over_damaged_checkpoints() {
    lathe run probe.walk checkpoint_every=50 --name parent >/dev/null
    lathe fork parent --at 160 lr=0.4 --name sound >/dev/null
    cd "$(field parent .dir)/checkpoints" || exit
    { head -c -4 150.safetensors && printf 'oops'; } >altered && mv altered 150.safetensors
    truncate -s 100 100.safetensors
    holds "$(lathe fork parent --at 160 lr=0.4 --name child --json)" \
        '.forked_at == 160 and (.warnings | length == 2 and (.[0] | contains("checksum")))'
    same_outcome sound child
}

test_a_live_key_changes_at_the_very_step() {
    lathe run probe.walk checkpoint_every=50 --name parent >/dev/null
    holds "$(lathe fork parent --at 73 lr=0.4 --name child --json)" '.config.lr == 0.4 and .results.first_lr == 0.1'
    equal "$(losses child '<= 74')" "$(losses parent '<= 74')"
    [[ $(losses child '== 75') != "$(losses parent '== 75')" ]]
    holds "$(lathe replay child --json)" .identical
    lathe fork child --at 60 --name grandchild >/dev/null
    same_outcome child grandchild
    refuses 2 "fork that" fork child --at 10
    refuses 2 "only as far as step 200" fork parent --at 201
    refuses 2 "width: a fork cannot change it" fork parent width=5
}

test_an_edit_at_the_last_step_reaches_the_code_after_the_loop() {
    lathe run probe.walk steps=20 --name parent >/dev/null
    holds "$(lathe fork parent lr=0.4 --name child --json)" \
        ".forked_at == 20 and .config.lr == 0.4 and .results.last_lr == 0.4 and .results.weight == $(field parent .results.weight)"
    holds "$(lathe replay child --json)" .identical
    lathe fork child --name grandchild >/dev/null
    same_outcome child grandchild
}

# probe.folds adds the lr that it reads between two loops to its score.
test_an_edit_between_two_loops_holds_from_every_checkpoint() {
    lathe run probe.folds steps=10 checkpoint_every=5 --name parent >/dev/null
    lathe fork parent --at 20 lr=0.4 --name child >/dev/null
    holds "$(lathe replay child --json)" .identical
    for at in 20 25 30 60; do
        lathe fork child --at $at --name "at$at" >/dev/null
        same_outcome child "at$at"
    done
    holds "$(lathe fork parent --at 60 lr=0.4 --json)" '.config.lr == 0.4'

    launch cut fork parent --at 20 lr=0.4 pace=20
    eventually reached cut 26
    lathe pause cut >/dev/null
    lathe steer cut pace=0 >/dev/null
    kill_owner
    lathe resume cut >/dev/null
    same_outcome child cut
}

test_another_seed_holds_from_the_checkpoint() {
    lathe run probe.walk checkpoint_every=50 --name parent >/dev/null
    holds "$(lathe fork parent --at 73 seed=9 --name child --json)" '.forked_at == 50'
    equal "$(losses child '<= 51')" "$(losses parent '<= 51')"
    other_outcome parent child
    holds "$(lathe replay child --json)" .identical
}

test_a_finished_run_is_extended() {
    for task in walk folds; do
        lathe run probe.$task steps=50 --name long >/dev/null
        lathe run probe.$task steps=20 --name short >/dev/null
        holds "$(lathe fork short steps=50 --name longer --json)" '.forked_at == 20'
        same_outcome long longer
    done
    holds "$(lathe fork short lr=0.2 --json)" '.warnings[0] | contains("earlier step")'
}

test_a_length_that_is_live_holds_in_forks() {
    lathe run probe.walk steps=20 checkpoint_every=10 --name short >/dev/null
    holds "$(lathe fork short extra=30 --name longer --json)" '.step == 50 and .warnings == []'
    lathe fork longer --at 40 --name again >/dev/null
    same_outcome longer again
    holds "$(lathe replay longer --json)" .identical
}

test_a_replay_names_the_first_difference_and_what_changed() {
    echo a >goal.txt
    lathe run probe.walk data=goal.txt --name parent >/dev/null
    mv goal.txt moved.txt
    refuses 2 "if it moved, give data=PATH" replay parent
    holds "$(lathe replay parent data=moved.txt --json)" .identical
    echo b >goal.txt
    refuses 2 "not the file that the run began with" fork parent
    report=$(lathe replay parent --json) && fail "a difference must exit 1"
    holds "$report" '.identical == false and .first_difference == 1 and (.changed[0] | contains("goal.txt"))'
    echo a >goal.txt
    echo '{"step":120,"kind":"edit","key":"lr","new":0.2}' >>"$(field parent .dir)/journal.jsonl"
    contains "$(lathe replay parent || true)" "differs first at step 122: loss was"
}

test_a_loss_that_is_not_finite_points_to_the_last_good_checkpoint() {
    refuses 1 "is not finite" run probe.walk lr=9 checkpoint_every=5 --name blown
    hint=$(field blown .error)
    good=$(field blown '(.step - 2) / 5 | floor * 5')
    contains "$hint" "lathe fork $(field blown .run) --at $good"
    holds "$(lathe fork blown lr=0.5 --json)" ".status == \"done\" and .forked_at == $good"
    holds "$(lathe replay blown --json)" .identical
    contains "$(tail -n 1 "$(field blown .dir)/metrics.jsonl")" '"loss":"inf"'
}

test_an_effect_happens_once() {
    launch cut run probe.walk steps=100 robot=moves pace=40
    eventually reached cut 15
    lathe pause cut >/dev/null
    lathe steer cut pace=0 >/dev/null
    kill_owner
    lathe resume cut >/dev/null
    holds "$(lathe replay cut --json)" .identical
    equal "$(wc -l <moves)" 10
    refuses 2 "robot:" fork cut
}

test_a_secure_run_is_never_repeated_and_its_spending_only_grows() {
    lathe run probe.walk secure=true seed=1 checkpoint_every=100 --name one >/dev/null
    lathe run probe.walk secure=true seed=1 --name two >/dev/null
    other_outcome one two
    refuses 2 "is secure" replay one
    refuses 2 "secure:" fork one secure=false
    holds "$(lathe fork one --at 150 --name fork --json)" '.forked_at == 100 and .results.spent == 30'
    [[ $(losses fork '== 102') != "$(losses one '== 102')" ]]
    lathe rm fork >/dev/null
    holds "$(lathe fork one --at 100 --json)" '.results.spent == 40'
}

test_deleting_a_fork_does_not_undo_its_spending() {
    lathe run probe.walk secure=true steps=20 checkpoint_every=10 --name parent >/dev/null
    lathe fork parent --at 10 --name child >/dev/null
    local child
    child=$(field child .run)
    lathe rm child >/dev/null
    holds "$(lathe gc --json)" '.runs == 1'
    equal "$(ls "runs/.trash/$child")" spent.jsonl
    holds "$(lathe gc --json)" '.runs == 0 and .bytes == 0'
    lathe fork parent --at 10 --name second >/dev/null
    contains "$(cat "$(field second .dir)/spent.jsonl")" "$child"
    lathe rm parent second >/dev/null && lathe gc >/dev/null
    equal "$(ls runs/.trash)" ""
}

test_a_secure_run_stores_nothing_of_a_secret_stage() {
    lathe run probe.folds steps=10 secure=true checkpoint_every=5 --name secure >/dev/null
    lathe run probe.folds steps=10 checkpoint_every=5 --name seeded >/dev/null
    grep -rqa 'exact:weights' "$(field seeded .dir)/checkpoints"
    if grep -rqa 'exact:' "$(field secure .dir)"; then fail "secret state was stored"; fi
    holds "$(lathe fork secure --at 25 --json)" '.status == "done" and .forked_at == 25 and .step == 60'
    holds "$(lathe fork secure --at 17 --json)" '.status == "done" and .forked_at == 10 and .step == 60'
}

run_tests
