# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

# bar FILE ROW SIDE: a square with one bright row, counted in quarters.
bar() {
    mkdir -p "$(dirname "$1")"
    awk -v row="$2" -v side="$3" 'BEGIN {
        print "P2", side, side, 9
        for (i = 0; i < side * side; i++) print int(4 * int(i / side) / side) == row ? 9 : 0
    }' >"$1"
}

# A tiny backbone and its adapter, for the tests to share.
tuned=$PWD/tuned
LATHE_RUNS=$PWD/runs report metaformer.tune preset=smoke out="$tuned" >tuned.json
model=(model="$tuned/model")

examples() {
    bar support/=top/a.pgm 0 8
    bar support/=top/b.pgm 0 12
    bar support/low/a.pgm 3 8
    bar query/=top/x.pgm 0 16
    bar query/low/y.pgm 3 20
}

test_tuning_lowers_the_loss_and_raises_unseen_accuracy() {
    local keys=(metaformer.tune preset=smoke "${model[@]}" test_episodes=8 queries=5) before after
    before=$(report "${keys[@]}" episodes=0)
    after=$(report "${keys[@]}" episodes=60 lr=3e-3 backbone_factor=1 freeze=0)
    holds "$before" '.results | .acc_inductive == .acc_tuned and .pool_size == 0 and .n_novel_classes == 30'
    holds "[$before, $after]" 'map(.results) | .[1].acc_inductive > .[0].acc_inductive + 0.05 and
        .[1].acc_tuned > .[0].acc_tuned + 0.05 and .[1].acc_protonet == .[0].acc_protonet and .[1].pool_size > 0'
}

test_a_saved_adapter_tests_as_it_did() {
    holds "[$(cat ../tuned.json), $(report metaformer.tune preset=smoke "${model[@]}" episodes=0 init="$tuned/adapter.safetensors")]" \
        'map(.results | del(.acc_tuned)) | .[0] == .[1]'
}

test_uneven_folders_of_mixed_sizes_are_labelled() {
    examples
    mkdir support/empty
    touch support/low/notes.txt
    local keys=(metaformer.classify "${model[@]}" adapter="$tuned/adapter.safetensors" support=support) said
    said=$(report "${keys[@]}" query=query out=out)
    holds "$said" '.results | .n_classes == 2 and .n_support == 3 and .accuracy == 1 and .nll_protonet > 0'
    holds "$said" '.warnings | join("") | contains("empty") and contains("low/notes.txt")'
    equal "$(head -1 out/predictions.csv)" "file,label,confidence,p_=top,p_low,truth"
    contains "$(cat out/predictions.csv)" "'=top/x.pgm"
    holds "$(report "${keys[@]}" query=query/low/y.pgm mode=transductive)" '.results | .label == "low" and .accuracy == null'
    holds "$(report metaformer.embed "${model[@]}" data=query out=out)" '.results | .n_images == 2 and .tokens == 17'
    contains "$(cat out/files.csv)" "1,low/y.pgm,low"
}

test_a_fork_with_another_key_answers_afresh() {
    report metaformer.tune preset=smoke "${model[@]}" train_shot=1 --name first >/dev/null
    holds "[$(lathe fork first shot=3 --json 2>/dev/null), $(report metaformer.tune preset=smoke "${model[@]}" train_shot=1 shot=3)]" \
        '.[0].results == .[1].results'
    examples
    local keys=(metaformer.classify "${model[@]}" support=support query=query)
    report "${keys[@]}" --name second >/dev/null
    holds "[$(lathe fork second temperature=2 --json 2>/dev/null), $(report "${keys[@]}" temperature=2)]" '.[0].results == .[1].results'
}

test_bad_input_is_refused_by_name() {
    examples
    local keys=(run metaformer.classify "${model[@]}" query=query)
    refuses 2 "support: is needed" "${keys[@]}"
    refuses 2 "way=40 and shot=1 need 40 novel classes" run metaformer.tune way=40
    refuses 2 "layers: the model's blocks are 0 to 2" run metaformer.tune layers=3
    refuses 2 "it is no MetaFormer adapter" "${keys[@]}" support=support adapter="$tuned/model/model.safetensors"
    mkdir -p mine/model && echo '{"model_type": "vit"}' >mine/model/config.json
    for task in tune classify embed; do
        refuses 2 "holds model/config.json" run "metaformer.$task" preset=smoke out=mine
    done
    for class in {1..33}; do mkdir -p "many/$class" && cp query/low/y.pgm "many/$class"; done
    refuses 2 "adapter: it has 32 label rows" "${keys[@]}" support=many adapter="$tuned/adapter.safetensors"
    rm -r support/=top
    refuses 2 "only the class 'low'" "${keys[@]}" support=support
    echo "P5 9 9 255 short" >query/low/z.pgm
    refuses 2 "z.pgm cannot be read as a picture" run metaformer.tune data=query
}

run_tests
