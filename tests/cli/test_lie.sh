# shellcheck shell=bash
# The tasks of lie, on generated problems and on files.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"

test_an_algebra_is_described_or_refused() {
    holds "$(report lie.algebra algebra=so3)" '.results | .dim == 3 and .compact and .killing_det == -8 and .equiv_error < 1e-9'
    npy sl2.npy 3,2,2 1 0 0 -1 0 1 0 0 0 0 1 0
    holds "$(report lie.algebra algebra=sl2.npy)" '.results | .killing_pos == 2 and .killing_neg == 1 and .killing_det == -128'
    npy open.npy 2,2,2 0 1 0 0 0 0 1 0
    refuses 2 'not closed' run lie.algebra algebra=open.npy
    refuses 2 'not semisimple' run lie.fit algebra=se3
}

test_a_fit_holds_in_frames_where_the_mlp_fails() {
    holds "$(report lie.fit problem=platonic steps=120 batch=24 n_train=300 n_test=60 --name solids)" \
        '.results | .acc > 0.7 and .acc_conj == .acc and .acc_conj_mlp < 0.6 and .equiv_error < 1e-9'
    contains "$(lathe export solids --text --size 100x30 frame_angle=45)" 'at 45 degrees'
    holds "$(cat "$(lathe show solids --json | jq -r .dir)/run.json")" \
        '.last[.headline] != null and (.trend | length) > 1 and .results[.headline] == 1 - .results.acc_conj'
}

test_saved_weights_bring_their_algebra_and_arch() {
    local keys=(problem=equivariant n_train=200 n_test=20) first
    first=$(report lie.fit "${keys[@]}" algebra=sl2 arch=bracket:6,bracket:6 steps=400 batch=32 baselines=none out=saved)
    holds "$first" '.results.mse_conj < 1e-3'
    keys+=(weights=saved/weights.safetensors steps=0)
    equal "$(report lie.fit "${keys[@]}" | jq .results.mse)" "$(jq .results.mse <<<"$first")"
    refuses 2 'another basis' run lie.fit "${keys[@]}" algebra=so3
    refuses 2 '1.u' run lie.fit "${keys[@]}" arch=bracket:6,linear:6
    refuses 2 'is for lie.fit' run lie.register weights=saved/weights.safetensors
}

test_group_matrices_are_logged_and_classes_keep_their_labels() {
    local still=(1 0 0 0 1 0 0 0 1) half=(-1 0 0 0 -1 0 0 0 1) keys=(algebra=so3 data=x.npy)
    npy x.npy 4,1,3,3 "${still[@]}" "${half[@]}" "${still[@]}" "${half[@]}"
    npy y.npy 4, -1 7 -1 7
    holds "$(report lie.fit "${keys[@]}" labels=y.npy test=x.npy test_labels=y.npy input_form=group arch=linear:2 steps=100 lr=0.1 baselines=none out=saved)" \
        '.results.acc_conj == 1'
    lathe run lie.fit data=x.npy input_form=group weights=saved/weights.safetensors steps=0 out=new >/dev/null 2>&1
    equal "$(tail -c 32 new/predictions.npy | od -An -v -td8 | xargs)" '-1 7 -1 7'
    refuses 2 span run lie.fit "${keys[@]}" labels=y.npy input_form=matrix
    refuses 2 'labels: is needed' run lie.fit "${keys[@]}"
    refuses 2 'takes [n, C, 8]' run lie.fit data=x.npy labels=y.npy
}

test_bad_keys_are_named() {
    refuses 2 bracket run lie.fit arch=braket:4
    refuses 2 'needs a width' run lie.fit arch=relu
    refuses 2 so3 run lie.fit problem=bch algebra=sl3
    refuses 2 'positive definite' run lie.dynamics inertia=1,0,0,0,-1,0,0,0,1
    refuses 1 rescale run lie.fit preset=smoke lr=1e6 arch=relu:4,relu:4,relu:4,relu:4
}

test_a_spin_is_learned_from_a_table() {
    # A symmetric top: wz stays, and the rest turns about it.
    awk 'BEGIN { print "trajectory,t,wx,wy,wz"; for (s = 0; s < 30; s++) for (n = 1; n <= 6; n++) {
        z = 0.4 + 0.1 * (n * 5 % 7); t = s / 10; a = n + z * t / 2; print "run " n "," t "," cos(a) "," sin(a) "," z } }' >spin.csv
    holds "$(report lie.dynamics data=spin.csv steps=500 horizon=1 baselines=nomix out=saved)" \
        '.results | .error_conj < 0.01 and .error_nomix > 0.05'
    contains "$(tail -1 saved/rollout.csv)" 'run 6,1,'
    awk -F, -v OFS=, 'NR == 1 { print } $1 == "run 1" { for (n = 1; n <= 25; n++) { $1 = n < 25 ? n : "spare"; print } }' spin.csv >mixed.csv
    holds "$(report lie.dynamics data=mixed.csv steps=1 horizon=1 baselines=none)" '.status == "done"'
    echo 'run 1,0,1,1,1' >>spin.csv
    refuses 2 'line 182' run lie.dynamics data=spin.csv
    cut -d, -f2- spin.csv >nameless.csv
    refuses 2 'it needs trajectory, t, wx' run lie.dynamics data=nameless.csv
}

test_scans_are_registered_from_every_form() {
    awk 'BEGIN { for (i = 1; i <= 60; i++) print sin(i * i), cos(3 * i) * i / 30, (i % 7) ^ 2 / 20 }' >a.xyz
    awk '{ printf "%.9f %.9f %.9f\n", 5 - $2, $1, $3 }' a.xyz | sort >b.xyz
    { echo '# a mesh' && sed 's/^/v /' b.xyz && echo 'f 1 2 3'; } >b.obj
    { echo 'id,Z,X,Y' && awk '{ print NR "," $3 "," $1 "," $2 }' b.xyz; } >b.csv
    { printf '%s\n' ply 'format ascii 1.0' 'element vertex 60' 'property float '{x,y,z} end_header && cat b.xyz; } | sed 's/$/\r/' >b.ply
    npy truth.npy 3,3 0 -1 0 1 0 0 0 0 1
    local form
    for form in xyz obj csv ply; do
        holds "$(report lie.register source=a.xyz moved=b.$form truth=truth.npy steps=0 points=8 out=$form)" \
            '.results.error_deg < 1e-3 and .warnings == []'
    done
    equal "$(awk 'NR == 1 { printf "%.3f %.3f", $2, $4 }' ply/transform.txt)" '-1.000 5.000'
    head -20 b.ply >short.ply
    refuses 2 'ends before' run lie.register source=short.ply
    refuses 2 'source: is needed' run lie.register moved=b.xyz
}

run_tests
