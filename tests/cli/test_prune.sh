# shellcheck shell=bash
# prune from the outside, on the built-in model: its folders, its refusals and a steered search.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

MODEL=$ROOT/assets/tiny-llama
prune() { lathe run "prune.$1" preset=smoke "${@:2}" --json; }
result() { jq -r ".results.$2" <<<"$1"; }
story() { for i in {1..40}; do echo "The old sailor $i mends a net, and she watches the boats."; done; }

test_a_formula_only_zeroes_weights() {
    report=$(prune apply pattern=2:4 out=out)
    holds "$report" '.results | .generated and .ppl == .ppl_reloaded and .ppl > .ppl_dense and
        .zeros * 2 == .n_weights and .nm_violations == 0 and .nodes == 5'
    holds "$(cat out/lathe-prune.json)" '.format == 1 and .formula == "sqr(W)*mms(G)" and .pattern == "2:4"'
    cmp "$MODEL/tokenizer.json" out/tokenizer.json
    test ! -e out/leaves
    # Every byte that differs has become 0, and no more did than the removed weights have.
    cmp -l "$MODEL/model.safetensors" out/model.safetensors >changes || true
    awk -v zeros="$(result "$report" zeros)" '$3 != 0 { exit 1 } END { exit !(NR > zeros && NR <= 4 * zeros) }' changes
    holds "$(prune apply model=out metric=magnitude pattern=2:4 against=out)" \
        ".results | .ppl_dense == $(result "$report" ppl) and .mask_agreement == 1"

    # Another model in the same place leaves nothing of the first that could be loaded.
    touch out/model-00001-of-00002.safetensors out/added_tokens.json out/notes.txt
    for metric in wanda sparsegpt; do
        holds "$(prune apply metric=$metric sparsity=0 out=out)" '.results | .ppl == .ppl_dense and .zeros == 0'
        cmp "$MODEL/model.safetensors" out/model.safetensors
    done
    test -e out/notes.txt -a ! -e out/model-00001-of-00002.safetensors -a ! -e out/added_tokens.json
}

test_out_costs_the_user_no_file() {
    apply=(run prune.apply preset=smoke metric=magnitude)
    cached=hub/models--me--mine/snapshots/abc
    mkdir -p project "$cached"
    cp -r "$MODEL" mine
    cp -r "$MODEL" carded
    echo card >carded/README.md
    echo mine >project/README.md
    refuses 2 "mine holds config.json" "${apply[@]}" out=mine
    refuses 2 "project holds README.md" "${apply[@]}" model=carded out=project
    refuses 2 "Hugging Face cache" "${apply[@]}" out=$cached
    diff -r "$MODEL" mine
    lathe "${apply[@]}" out=project >/dev/null
    contains "$(cat project/README.md)" mine
    refuses 2 "would overwrite the input 'against'" "${apply[@]}" against=project out=project
    rm project/config.json # as a copy that was cut short leaves it
    lathe "${apply[@]}" out=project >/dev/null
    cmp "$MODEL/config.json" project/config.json
}

test_a_model_that_changed_is_not_drawn() {
    prune apply metric=magnitude out=out >/dev/null
    lathe run prune.inspect model=out --name seen >/dev/null
    lathe export seen --csv --view mask >/dev/null
    prune apply metric=magnitude sparsity=0.7 out=out >/dev/null
    refuses 2 "other weights than the run began with" export seen --csv --view mask
}

test_the_built_in_model_needs_no_cache() {
    touch file
    mkdir scratch
    XDG_CACHE_HOME=$PWD/file TMPDIR=$PWD/scratch prune apply metric=magnitude >/dev/null
    cmp "$MODEL/config.json" scratch/lathe-*/tiny-llama-*/config.json
}

test_a_metric_may_be_a_file() {
    echo 'return function(w, g, x) return w * x end' >wanda.lua
    echo '{"data": "mul", "left": {"data": "pow", "left": {"data": "W"}}, "right": {"data": "X"}}' >wanda.json
    printf '\xef\xbb\xbfsqrt(W * X)\r\n' >wanda.txt
    prune apply metric=wanda out=wanda >/dev/null
    for file in wanda.{lua,json,txt}; do
        holds "$(prune apply "metric=$file" against=wanda)" '.results.mask_agreement > 0.9999'
    done
}

test_compare_agrees_with_apply() {
    story >story.txt
    sed 's/$/\r/' story.txt >crlf.txt
    echo '{"prompt": "The sailor", "choices": [" mends a net.", " net a mends."], "answer": 0}' >questions.jsonl
    report=$(prune compare data=story.txt 'metric=W*X' choices=questions.jsonl out=out)
    holds "$report" '.results | .ppl_custom == .ppl_wanda and .accuracy_dense == 1 and .accuracy_sparsegpt >= 0'
    holds "$(prune apply data=crlf.txt metric=sparsegpt choices=questions.jsonl)" \
        ".results | .ppl == $(result "$report" ppl_sparsegpt) and .ppl == .ppl_reloaded and
         .accuracy == $(result "$report" accuracy_sparsegpt) and .sparsity == 0.5"
    awk -F, '$1 == "custom" { found = $5 == 0.5 && $6 < 1 && $7 == 1 } END { exit !found }' out/table.csv
}

test_gradients_that_spill_are_the_same() {
    prune apply --name held seq_len=8 >/dev/null
    LATHE_MEMORY=2M prune apply --name spilled seq_len=8 >/dev/null
    contains "$(cat "$(field spilled .dir)/log.jsonl")" "summed on disk"
    cmp "$(field held .artifacts.leaves)/G.safetensors" "$(field spilled .artifacts.leaves)/G.safetensors"
}

test_refusals_name_their_cause() {
    echo "Too short." >short.txt
    cp -r "$MODEL" mine
    apply=(run prune.apply preset=smoke)
    refuses 2 "seq_len: 5000" "${apply[@]}" seq_len=5000
    refuses 2 "tokens, fewer than one window" "${apply[@]}" data=short.txt
    refuses 2 "calib: the text has" "${apply[@]}" calib=short.txt
    refuses 2 "not divisible by 7" "${apply[@]}" pattern=2:7
    refuses 2 "pattern: '4:2'" "${apply[@]}" pattern=4:2
    refuses 2 "column 3: unknown name 'cuberoot'" "${apply[@]}" 'metric=W*cuberoot(G)'
    refuses 2 "would overwrite the input 'model'" "${apply[@]}" model=mine out=mine/
    refuses 2 "not finite in model.layers.0.self_attn.q_proj" "${apply[@]}" 'metric=sqr(exp(W+80))' out=never
    test ! -e never
    printf '\xff\xff\xff\xff' | dd of=mine/model.safetensors bs=4 seek=50000 conv=notrunc status=none
    for task in apply search; do
        refuses 2 "model: its outputs are not finite" run prune.$task preset=smoke model=mine
    done
    refuses 2 "seed_formulas: 'W*'" run prune.search 'seed_formulas=wanda,W*'
}

test_a_search_takes_seeds_injections_and_more_iterations() {
    report=$(prune search seed_formulas=wanda out=out --name first)
    holds "$report" '.results | .fitness_best <= .fitness_initial and .fitness_initial <= .fitness_wanda and
        .candidates == 14 and .ppl == .ppl_reloaded'
    awk -F, 'NR > 2 && $5 > best { exit 1 } { best = $5 }' out/history.csv
    contains "$(cat out/operators.csv)" "mul,"
    holds "$(prune apply metric=out/formula.txt against=out)" '.results.mask_agreement == 1'

    lathe fork first iterations=10 'inject=neg(neg(W))*X*2' --name longer >/dev/null
    holds "$(field longer .results)" '.candidates == 17 and .same_masks > 0'
    contains "$(cat "$(field longer .artifacts.history)")" "9,injected,W*X*2,$(result "$report" fitness_wanda),"
    refuses 2 "inject: 'W*Y'" fork first iterations=10 'inject=W*Y'
}

run_tests
