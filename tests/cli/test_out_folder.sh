# shellcheck shell=bash
# What `out` may replace: src/run/out_folder.h.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"

train=(run unlearn.train data=wine 'arch=linear:3' epochs=1)
score=(run otm.simulate preset=smoke)

test_a_run_replaces_what_an_earlier_one_left() {
    lathe "${train[@]}" seed=1 out=out >/dev/null
    cp out/weights.safetensors first
    cp -r out moved
    lacks "$(lathe "${train[@]}" seed=2 out=moved)" "is kept as"
    ! cmp -s first moved/weights.safetensors || fail "the weights are the old ones"
    equal "$(ls moved)" "$(ls out)"
    for seed in 3 4 5; do lathe "${train[@]}" seed=$seed out=moved >/dev/null; done
    (($(grep -c weights.safetensors moved/.lathe-out) == 2))
}

test_a_file_of_the_users_is_kept_under_another_name() {
    mkdir out
    echo mine >out/complete.csv
    echo notes >out/notes.txt
    contains "$(lathe "${score[@]}" seed=1 out=out)" "is kept as complete.kept-1.csv"
    echo edited >>out/complete.csv
    contains "$(lathe "${score[@]}" seed=2 out=out)" "is kept as complete.kept-2.csv"
    equal "$(cat out/complete.kept-1.csv out/notes.txt) $(tail -n 1 out/complete.kept-2.csv)" $'mine\nnotes edited'
    cmp out/complete.csv "$(lathe show last --json | jq -r .artifacts.complete)"
}

test_only_the_task_that_saved_a_model_replaces_it() {
    mkdir mine
    echo weights >mine/weights.safetensors
    refuses 2 "mine holds weights.safetensors, which unlearn.train did not save" "${train[@]}" out=mine
    equal "$(ls -A mine) $(cat mine/*)" "weights.safetensors weights"
    lathe "${train[@]}" out=ours >/dev/null
    cp -r ours before
    refuses 2 "lie.dynamics did not save" run lie.dynamics preset=smoke steps=1 out=ours
    diff -r before ours
    cp mine/weights.safetensors ours
    refuses 2 "did not save" "${train[@]}" out=ours
}

test_a_folder_of_a_model_is_refused_before_the_work() {
    mkdir -p mine/model
    touch mine/model/pytorch_model.bin
    refuses 2 "mine holds model/pytorch_model.bin" run longest.finetune preset=smoke out=mine
    holds "$(lathe show last --json)" '.step == 0'
}

test_weights_in_the_way_are_refused_before_the_work() {
    mkdir mine
    echo weights >mine/weights.safetensors
    for task in lie.{fit,dynamics,register} unlearn.{train,remove} valla.{fit,compare,predict}; do
        refuses 2 "which $task did not save" run "$task" preset=smoke out=mine
        holds "$(lathe show last --json)" '.step == 0'
    done
}

test_runs_that_end_together_copy_in_turn() {
    for seed in 1 2 3 4; do lathe "${score[@]}" seed=$seed out=out >log$seed & done
    wait
    lathe "${score[@]}" seed=5 out=out >log5
    lacks "$(cat log? && ls out)" kept
}

test_a_copy_that_failed_is_made_up_for_by_resume() {
    lathe "${train[@]}" seed=1 out=out >/dev/null
    echo changed >>out/weights.safetensors
    refuses 2 "the run's files are safe in" "${train[@]}" seed=2 out=out
    rm out/weights.safetensors
    lathe resume last >/dev/null
    cmp out/weights.safetensors "$(lathe show last --json | jq -r .artifacts.weights)"
}

test_an_input_is_never_replaced() {
    lathe "${score[@]}" out=out >/dev/null
    cp -r out before
    ln -s out/complete.csv link.csv
    refuses 2 "complete.csv would overwrite the input 'data'" "${score[@]}" data=link.csv out=out
    diff -r before out
    mkdir tuned && cp -r "$ROOT/assets/tiny-llama" tuned/model
    refuses 2 "model would overwrite the input 'model'" run longest.finetune preset=smoke \
        model=tuned/model data=link.csv out=tuned
}

run_tests
