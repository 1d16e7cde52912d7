# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

# A table, a model trained on it and some lists, with their keys in $own.
bring_a_model() {
    awk 'BEGIN { print "a,b,c,y"; for (i = 0; i < 90; i++) print sin(i) + i % 3 "," cos(3 * i) "," sin(7 * i) "," i % 3 }' >rows.csv
    lathe run unlearn.train data=rows.csv test=rows.csv arch=linear:60,tanh,linear:3 standardize=none \
        max_norm=4 epochs=30 lr=0.05 out=model --name model >/dev/null 2>&1
    own=(data=rows.csv test=rows.csv weights=model/weights.safetensors solver=cg)
    printf '3\n7\n' >first.txt
    printf '7\n20\n' >second.txt
    printf 'request,row\n2,20\n1,3\n1,7\n' >both.csv
}

# numbers FILE: the doubles of a safetensors file, one a line.
numbers() { od -An -v -w8 -tf8 -j $((8 + $(od -An -N8 -tu8 "$1"))) "$1"; }

# deviation FILE FILE: of their difference.
deviation() { paste <(numbers "$1") <(numbers "$2") | awk '{ s += ($1 - $2) ^ 2 } END { print sqrt(s / NR) }'; }

test_training_stays_in_the_ball_and_one_request_is_a_removal() {
    bring_a_model
    holds "$(jq -s '[.[].values.weight_norm // empty]' "$(field model .dir)/metrics.jsonl")" 'length == 30 and max <= 4 and max > 3.99'
    holds "$(lathe run unlearn.remove "${own[@]}" forget=first.txt sigma=0 scale=auto out=one --json)" \
        '.results | .grad_norm_after < .grad_norm_before and .vacuous and .epsilon == "inf"'
    lathe run unlearn.sequential "${own[@]}" forget=first.txt sigma=0 out=two >/dev/null
    cmp one/weights.safetensors two/weights_1.safetensors
    holds "$(cat one/certificate.json)" '(.verdict | test("VACUOUS.*ASSUMED")) and .constants.lip_hess.source == "assumed"'
    equal "$(jq -r '.sha256 | .data, .deleted_rows, .original_weights, .released_weights' one/certificate.json)" \
        "$(sha256sum rows.csv first.txt model/weights.safetensors one/weights.safetensors | cut -d' ' -f1)"
}

test_each_copy_has_fresh_noise_and_a_secure_run_keeps_no_weights() {
    bring_a_model
    lathe run unlearn.sequential "${own[@]}" requests=both.csv sigma=0 out=plain >/dev/null
    holds "$(lathe run unlearn.sequential "${own[@]}" requests=both.csv sigma=0.5 baselines=finetune out=noisy --name noisy --json)" \
        '.results | .secure and (.epsilon_total / .epsilon | . > 1.9 and . < 2)'
    for n in 1 2; do holds "$(deviation {plain,noisy}/weights_$n.safetensors)" '. > 0.4 and . < 0.6'; done
    holds "$(deviation noisy/weights_{1,2}.safetensors)" '. > 0.58'
    for file in "$(field noisy .dir)"/checkpoints/*.safetensors; do equal "$(numbers "$file")" ""; done
    holds "$(lathe fork noisy --json)" '.results.epsilon_total / .results.epsilon > 3.8'
    refuses 2 "secure=false" run unlearn.remove "${own[@]}" sigma=0 secure=true
}

test_a_state_continues_where_it_left_off() {
    bring_a_model
    lathe run unlearn.sequential "${own[@]}" requests=both.csv sigma=0 out=whole >/dev/null
    lathe run unlearn.sequential "${own[@]}" forget=first.txt sigma=0 state=kept --name january >/dev/null
    holds "$(lathe run unlearn.sequential "${own[@]}" forget=second.txt sigma=0 state=kept out=parts --name may --json)" \
        '.results | .n_requests == 2 and .n_forget == 3'
    cmp whole/weights_2.safetensors parts/weights_2.safetensors
    equal "$(stat -c %a kept) $(echo kept/estimate*)" "700 kept/estimate-2.safetensors"
    holds "$(lathe run unlearn.sequential data=rows.csv forget_rows=30 state=kept --json)" '.results.n_forget == 4'
    holds "$(lathe replay may --json)" .identical
    test ! -e "$(field may .dir)/estimate.safetensors"
    refuses 2 "secure=false" run unlearn.sequential "${own[@]}" forget_rows=1 seed=1 state=kept
    refuses 2 "state" fork may
    refuses 2 "deleted already" run unlearn.sequential "${own[@]}" requests=both.csv state=kept
    refuses 2 "weight_decay: state" run unlearn.sequential "${own[@]}" forget_rows=1 weight_decay=0.1 state=kept
    ln -s . here
    refuses 2 "outside out" run unlearn.sequential "${own[@]}" forget_rows=1 state=here/public/state out=public
    refuses 2 "something else" run unlearn.sequential "${own[@]}" forget_rows=1 state=model
    holds "$(cat kept/state.json)" '.format == 1 and (.runs | length) == 3'
    rm kept/state.json
    refuses 2 "state.json is gone" run unlearn.sequential "${own[@]}" forget_rows=1 state=kept
}

test_a_state_survives_crashes_and_rivals() {
    bring_a_model
    for name in overtaken cut; do
        launch $name run unlearn.sequential "${own[@]}" forget=first.txt state=kept pace=0.5
        eventually grep -q "read state" "$(field $name .dir)/journal.jsonl"
        refuses 2 "another run is using" run unlearn.sequential "${own[@]}" forget=second.txt state=kept
        kill_owner
    done
    test ! -e kept/state.json
    "$LATHE" resume cut >/dev/null &
    eventually lathe steer cut pace=0
    wait $!
    refuses 2 "another run has changed it" resume overtaken

    # As if it had died between the commit and the journal.
    local dir
    dir=$(field cut .dir)
    mv "$dir/artifacts" published
    sed -i '/add to state/d' "$dir/journal.jsonl"
    jq '.status = "running"' "$dir/run.json" >edited && mv edited "$dir/run.json"
    holds "$(lathe resume cut --json)" '.status == "done" and .results.n_forget == 2'
    diff -r published "$dir/artifacts"
    holds "$(cat kept/state.json)" '.runs | length == 1'
}

test_a_live_run_takes_requests_and_edits() {
    launch live run unlearn.remove preset=smoke pace=0.5
    lathe steer live request=class:3 epsilon=1 pace=0 >/dev/null
    wait "$owner"
    holds "$(cat live.out)" '.results | .n_forget > 150 and .sigma > 1000 and .acc_test < 0.4'
    contains "$(cat live.out)" "the class '3' disappears"
}

test_a_secure_run_resumes_with_its_edited_damping() {
    bring_a_model
    launch edited run unlearn.remove "${own[@]}" forget=first.txt pace=2 out=edited
    eventually reached edited 1
    lathe steer edited damping=7 >/dev/null
    eventually grep -q round2 "$(field edited .dir)/live.json"
    lathe stop edited >/dev/null
    wait "$owner" || true
    holds "$(lathe fork edited pace=0 out=forked --json)" '.status == "done" and .results.secure'
    holds "$(cat forked/certificate.json)" '.constants.damping.value == 7'
}

test_the_curvature_resumes_between_its_products() {
    bring_a_model
    lathe run unlearn.remove "${own[@]}" forget=first.txt sigma=0 checkpoint_every=40 out=whole --name whole >/dev/null
    lathe fork whole --at 40 out=forked >/dev/null
    cmp {whole,forked}/certificate.json
}

test_relearning_can_be_stopped_resumed_and_steered() {
    bring_a_model
    seq 0 29 >many.txt
    own+=(forget=many.txt seed=1)
    local start at
    holds "$(report unlearn.remove "${own[@]}" sigma=1000 checkpoint_every=1 --name whole)" '.results.relearn_steps == 1000'
    start=$(($(field whole .step) - 11))
    launch cut fork whole --at $((start + 3)) pace=0.1
    eventually grep -q relearn-unlearned "$(field cut .dir)/live.json"
    lathe stop cut >/dev/null
    wait "$owner" || true
    status_is cut stopped
    holds "$(lathe fork cut pace=0 --json)" '.results.relearn_steps == 1000'

    holds "$(report unlearn.remove "${own[@]}" sigma=0.6 out=less)" '.results.relearn_steps | . > 0 and . < 1000'
    for at in $((start + 3)) $((start + 10)); do
        lathe fork whole --at "$at" sigma=0.6 out="at$at" >/dev/null
        diff <(cut -d, -f1-8 less/audit.csv) <(cut -d, -f1-8 "at$at/audit.csv")
    done
}

test_built_in_tables_bring_a_network() {
    for data in wine breast-cancer moons; do
        holds "$(report unlearn.train data=$data epochs=20)" '.results.acc_test > 0.75'
    done
}

test_refusals_name_their_key() {
    bring_a_model
    printf '1\n90\n' >bad.txt
    seq 0 89 >all.txt
    refuses 2 "bad.txt, line 2" run unlearn.remove "${own[@]}" forget=bad.txt
    refuses 2 "forget: it deletes every" run unlearn.remove "${own[@]}" forget=all.txt
    refuses 2 "forget_class:" run unlearn.remove "${own[@]}" forget_class=9
    refuses 2 "max_norm:" run unlearn.remove "${own[@]}" max_norm=3
    refuses 2 "damping:" run unlearn.remove "${own[@]}" damping=0
    refuses 2 "only one" run unlearn.bound sigma=1 epsilon=1
    holds "$(lathe run unlearn.remove "${own[@]}" solver=lissa lissa_steps=5 damping=0 uncertified=true --json)" '.results.bound == "inf"'
}

lanes=2
run_tests
