# shellcheck shell=bash
# Runs that would not fit in memory are refused before their first step.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"

# too_large KEY TASK SETTING...: the refusal gives both sizes and names KEY.
too_large() {
    local status=0 said
    said=$(LATHE_MEMORY=150M lathe run "${@:2}" preset=smoke 2>&1 >/dev/null) || status=$?
    [[ $status == 2 ]] || fail "${*:2}: exit $status: $said"
    contains "$said" "this run needs about"
    contains "$said" "the limit is 150 MB (set by LATHE_MEMORY)"
    contains "${said#*LATHE_MEMORY}" "$1"
    holds "$(cat "$(lathe show last --json | jq -r .dir)/run.json")" '(.progress.step // 0) == 0'
}

test_wide_models_are_refused() {
    too_large hidden dp.train hidden=100k,100k
    too_large widths scale.ladder widths=8,16,8192
    too_large dim moe.vision dim=16384
    too_large rank longest.finetune rank=4096 baselines=random
    too_large hidden otm.learn nodes=100 model_type=mlp hidden=10k
    { seq -s, -f 'x%g' 1000 | sed 's/$/,y/' && for row in {1..12}; do
        echo "$(seq -s, "$row" $((row + 999))),$((row % 2))"
    done; } >wide.csv
    too_large hidden protogate.fit data=wide.csv target=y hidden=10k
    too_large hidden ahac.train hidden=4096,4096
}

test_large_batches_and_samples_are_refused() {
    too_large batch lie.fit batch=1M
    too_large batch lie.dynamics batch=1M
    too_large batch tripod.train batch=4096 width=512
    too_large batch purify.train data=digits image_size=32 train_batch=1000
    too_large envs ahac.train envs=65536
    too_large rows otm.simulate rows=100M
    too_large repeats protogate.cv data=digits repeats=100
    too_large lissa_batch unlearn.remove lissa_batch=10M
    too_large inducing valla.fit data=digits inducing=1000
    too_large sampled_draws valla.compare sampled_draws=1M
}

test_a_horizon_that_is_never_reached_takes_no_memory() {
    LATHE_MEMORY=60M lathe run ahac.train preset=smoke envs=64 h_max=256 >/dev/null
}

test_a_matrix_of_all_pairs_is_refused_for_a_long_table() {
    printf 'u,v,weight\na,b,1\n' >graph.csv
    seq 10000 | sed 's/$/,a,1/; 1i id,node,mass' >measures.csv
    too_large "give a smaller input as measures" gst.pairwise graph=graph.csv measures=measures.csv
    [[ $(lathe show last) == *"about 4"[0-9][0-9]" MB"* ]] || fail "50 million pairs take 400 MB"
    head -50 measures.csv >few.csv
    LATHE_MEMORY=150M lathe run gst.pairwise graph=graph.csv measures=few.csv >/dev/null
}

test_the_allocator_names_the_keys_that_were_raised() {
    LATHE_MEMORY=150M refuses 2 "needs at least" run lie.fit preset=smoke n_train=100M batch=5
    [[ $(lathe show last) == *"lower n_train"* ]] || fail "$(lathe show last)"
    lacks "$(lathe show last | grep "lower n_train")" "or batch"
}

test_an_edit_that_outgrows_the_limit_is_named() {
    LATHE_MEMORY=60M lathe run lie.fit preset=smoke steps=1M pace=20 baselines=none --name live 2>said >/dev/null &
    eventually lathe steer live batch=500k
    if wait $!; then fail "it went on"; fi
    contains "$(grep ^lathe: said)" "LATHE_MEMORY); lower batch"
    lacks "$(grep ^lathe: said)" steps
}

test_a_slurm_allocation_is_a_limit() {
    unset LATHE_MEMORY
    SLURM_MEM_PER_NODE=200 refuses 2 "the limit is 210 MB (the Slurm job's)" run dp.train hidden=9k,9k
}

run_tests
