# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

small=(moe.vision preset=smoke)

generate_pair() {
    local dir
    dir=$(report moe.checkpoint | jq -r .dir)
    cp -r "$dir/generated-base" base
    cp -r "$dir/generated-model" tuned
    pair=(moe.checkpoint base=base model=tuned)
}

test_a_checkpoint_is_ranked_or_written() {
    generate_pair
    echo terms >tuned/LICENSE
    sed -i 's/^{/{"other": {"num_local_experts": 8}, "router_jitter_noise": 0.0, "limit": [1e-05, Infinity, 1000000000000000019884624838656], /' tuned/config.json
    local ranked written
    ranked=$(report "${pair[@]}" keep=3)
    written=$(report "${pair[@]}" keep=3 out=small)
    holds "$ranked" '.artifacts.model == null and .results.params_before - .results.params_after == 10 * 400'
    holds "[$ranked,$written]" '.[1].results.fingerprint > 0 and .[0].results == (.[1].results | del(.fingerprint))'
    equal "$(cat small/config.json small/LICENSE | tr -d ' \n')" \
        "$(sed 's/"num_local_experts": 8,/"num_local_experts": 3,/' tuned/config.json | tr -d ' \n')terms"
    equal "$(jq -r '.kept | map(join(",")) | join(";")' small/lathe-moe.json)" "$(jq -r .results.kept <<<"$written")"
    contains "$(lathe export last --text keep=5)" "10 of 16 kept"

    written=$(report "${pair[@]}" router=zero layers=1 score=weight_change out=zeroed)
    holds "$written" '(.results.kept | startswith("0,1,2,3,4,5,6,7;")) and (.warnings | any(contains("no smaller")))'
    report "${pair[@]}" ratio=0 out=same >/dev/null
    cmp same/config.json tuned/config.json
    cmp <(tail -c $((9040 * 4)) same/model.safetensors) <(tail -c $((9040 * 4)) tuned/model.safetensors)
}

test_a_checkpoint_that_would_not_work_is_refused() {
    generate_pair
    report "${pair[@]}" out=small >/dev/null
    refuses 2 frozen run moe.checkpoint base=base model=base
    refuses 2 "base: has no router" run moe.checkpoint base=small model=tuned
    refuses 2 "base: is needed" run moe.checkpoint model=tuned
    refuses 2 num_experts_per_tok run "${pair[@]}" keep=1 out=never
    refuses 2 router=zero run "${pair[@]}" layers=0 out=never
    refuses 2 "layers: '2'" run "${pair[@]}" layers=0,2
    refuses 2 "only 8 experts" run "${pair[@]}" keep=9
    refuses 2 overwrite run "${pair[@]}" out=tuned
    [[ ! -e never ]]
}

test_out_replaces_only_models_of_its_own() {
    generate_pair
    cp -r base other
    refuses 2 "would replace" run "${pair[@]}" out=other
    equal "$(field last .artifacts.model)" null # before the long work
    diff -r base other
    report "${pair[@]}" out=small >/dev/null
    report "${pair[@]}" keep=3 out=small >/dev/null
    holds "$(cat small/config.json)" '.num_local_experts == 3'
    cp base/model.safetensors other/finetuned.safetensors
    refuses 2 "finetuned.safetensors, which moe.vision did not save" run "${small[@]}" out=other
    cmp base/model.safetensors other/finetuned.safetensors
}

test_labels_that_go_round_in_fives_are_all_trained_and_tested() {
    awk 'BEGIN {
        print "p0,p1,p2,p3,label"
        for (i = 0; i < 50; i++) print i % 5 * 60 "," 255 - i % 5 * 60 "," i ",0," i % 5
    }' >round.csv
    report "${small[@]}" data=round.csv pre_steps=0 retune_steps=0 out=out >/dev/null
    equal "$(tail -n +2 out/predictions.csv | cut -d, -f2 | tr -d '\n')" 0123401234
}

test_the_proof_keeps_the_useful_experts() {
    holds "$(report moe.theory seed=2 steps=100)" \
        '.results | .acc_pruned == 1 and .useful_kept == 1 and .acc_random < 0.85 and .acc_reverse < 0.6'
    contains "$(lathe export last --text keep=16)" "16 of 16 kept, accuracy 1"
    cat >marks.lua <<'LUA'
local marks = lathe.find("last"):view("curve", { keys = { keep = tonumber(arg[1]) } }):data().marks
print(#marks, marks[1].x, marks[2].x)
LUA
    equal "$(lathe script marks.lua | xargs) $(lathe script marks.lua 10 | xargs)" "2 12 12 2 6 6"
    refuses 2 "at least 2" run moe.theory keep=1
}

test_removing_nothing_changes_nothing() {
    holds "$(report "${small[@]}" ratio=0 router=drop routing=expert members=2 top_k=1)" \
        '.results | .acc_pruned == .acc_finetuned and .flops_ratio == 1 and .params_removed == 0'
}

test_vision_learns_and_its_base_can_be_used_again() {
    local keys=("${small[@]}" 'classes=0,1,7' steps=60 capacity=1.5) first again
    first=$(report "${keys[@]}" out=out)
    holds "$first" '.results | .acc_finetuned > 0.7 and .flops_ratio < 1 and .params_removed == 4 * 280'
    equal "$(wc -l <out/predictions.csv) $(wc -l <out/curve.csv)" "41 5"
    again=$(report "${keys[@]}" base=out/base.safetensors out=out ratio=0.75)
    holds "[$first,$again]" 'map(.results | [.acc_pretrained, .acc_finetuned]) | .[0] == .[1]'
    contains "$(lathe export "$(jq -r .run <<<"$first")" --text keep=1)" \
        "2 of 8 kept, accuracy $(jq .results.acc_pruned <<<"$again")"
    refuses 2 "dim: the model in base has dim=16" run moe.vision "base=$(artifact "$first" base)" dim=32
    refuses 2 "it is pruned" run moe.vision base=out/pruned.safetensors
    refuses 2 "classes: unknown label '12'" run "${small[@]}" classes=1,12
}

test_a_moved_cut_is_tried_without_training_again() {
    local cut=(ratio=0.25 router=drop flip=1:0)
    lathe run "${small[@]}" checkpoint_every=4 --name first >/dev/null
    lathe run "${small[@]}" "${cut[@]}" --name direct >/dev/null
    lathe fork first --at 66 "${cut[@]}" --name forked >/dev/null # while it retunes
    equal "$(field forked .results | jq -S .)" "$(field direct .results | jq -S .)"
    cmp "$(field forked .artifacts.pruned)" "$(field direct .artifacts.pruned)"
    cmp "$(field forked .artifacts.curve)" "$(field direct .artifacts.curve)"
    lathe fork first "${cut[@]}" --name late >/dev/null
    equal "$(field late .results | jq -S .)" "$(field direct .results | jq -S .)"
    holds "$(lathe replay forked --json)" .identical
    lathe fork forked --at 76 --name again >/dev/null # in the second round
    same_outcome forked again
}

test_a_run_stopped_while_fine_tuning_still_prunes() {
    launch slow run "${small[@]}" pre_steps=0 steps=100000 pace=50
    eventually reached slow 2
    lathe stop slow >/dev/null
    wait "$owner" || equal $? 130
    holds "$(cat slow.out)" '.status == "stopped" and .results.acc_pruned >= 0 and .results.acc_retuned == null and .artifacts.pruned'
}

test_the_demo_falls_back_on_the_digits() {
    local keys=(moe.vision pre_steps=2 steps=2 retune_steps=0 image_size=8 patch=8 experts=2 limit=20 test_limit=20)
    export LATHE_FASHION_MNIST=$PWD/nowhere
    holds "$(report "${keys[@]}" out=out)" '.warnings[0] | contains("digits 0 to 4")'
    equal "$(cut -d, -f2 out/predictions.csv | grep -c '[0-4]' || true)" 0
    refuses 2 "dataset-fashion-mnist" run "${keys[@]}" pre_data=fashion-mnist
}

run_tests
