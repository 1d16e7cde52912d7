# shellcheck shell=bash
# Private training of the user's own network: from scratch, fine-tuned, released and used.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

cnn=arch=conv:6:3:1:1,tanh,avgpool:2,flatten,dropout:0.1,linear:10

# tensor FILE NAME: a checksum of one tensor's bytes.
tensor() {
    local size offsets
    size=$(od -An -N8 -tu8 "$1")
    read -r -a offsets < <(tail -c +9 "$1" | head -c $((size)) | jq -r ".\"$2\".data_offsets | @tsv")
    tail -c +$((9 + size + offsets[0])) "$1" | head -c $((offsets[1] - offsets[0])) | cksum
}

test_a_cnn_learns_and_is_fine_tuned_released_and_used() {
    local run tuned
    run=$(report dp.train "$cnn" x_scale=0.125 epochs=6 lr=2 out=first)
    holds "$run" '.results | .accuracy > 0.7 and .epsilon <= 3 and .preprocessing_private'
    tuned=$(report dp.train weights=first/model.safetensors freeze=3 steps=3 lr=0.1 secure=true out=second)
    holds "$tuned" '.results | .accuracy > 0.7 and .releasable'
    equal "$(tensor second/model.safetensors 0.weight)" "$(tensor first/model.safetensors 0.weight)"
    [[ $(tensor second/model.safetensors 5.weight) != "$(tensor first/model.safetensors 5.weight)" ]]
    contains "$(cat second/statement.md)" 'The weights that training started from'
    report dp.release model=second/model.safetensors out=release >/dev/null
    run=$(report dp.predict model=release data=digits)
    equal "$(cut -d, -f1,3 second/predictions.csv | grep -cvxFf <(cut -d, -f1,3 "$(get "$run" .artifacts.predictions)"))" 0
}

test_a_rate_that_needs_clipping_does_not_wreck_the_baseline() {
    holds "$(report dp.train data=wine arch=linear:8,relu,linear:8,relu,linear:3 clip=0.2 lr=5 steps=60 epsilon=50)" \
        '.results | .accuracy > 0.8 and .accuracy_nonprivate > 0.8'
}

test_the_bits_depend_neither_on_threads_nor_on_the_width_of_vectors() {
    local keys=("arch=conv:9:3:1:1,relu,conv:9:3:2:1,maxpool:2,flatten,linear:10" steps=2 sigma=1)
    LATHE_THREADS=1 report dp.train "${keys[@]}" out=one >/dev/null
    LATHE_THREADS=3 LATHE_KERNELS=avx2 report dp.train "${keys[@]}" out=three >/dev/null
    cmp one/model.safetensors three/model.safetensors
}

test_networks_that_cannot_be_trained_privately_are_refused() {
    refuses 2 'item 1 is a batchnorm' run dp.train arch=linear:8,batchnorm,linear:10
    refuses 2 'item 1 is a batchnorm' run dp.train arch=linear:8,batchnorm,linear:10 freeze=2
    refuses 2 'nothing to train' run dp.train "$cnn" freeze=6
    refuses 2 '10 classes' run dp.train arch=linear:4
    refuses 2 'hidden' run dp.train "$cnn" hidden=4
    refuses 2 'give arch or weights' run dp.train freeze=1
    report dp.train data=wine arch=linear:3 steps=1 out=wine >/dev/null
    refuses 2 "column 'alcohol'" run dp.train data=wine weights=wine/model.safetensors drop=alcohol
}

run_tests
