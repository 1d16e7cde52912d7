# shellcheck shell=bash
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"

quick=(preset=smoke --json)
trained=$PWD/trained
LATHE_RUNS=$PWD/runs lathe run purify.train "${quick[@]}" classifier_steps=80 lr=0.02 denoiser=gaussian out="$trained" >trained.json
saved=(model="$trained/classifier" diffusion="$trained/diffusion" "${quick[@]}")

# picture PATH SIDE LETTER: a grey square whose level is the letter's code.
picture() {
    mkdir -p "$(dirname "$1")"
    { printf 'P5\n%d %d\n255\n' "$2" "$2" && printf "%$(($2 * $2))s" "" | tr ' ' "$3"; } >"$1"
}

test_training_learns_and_its_folders_load() {
    holds "$(cat ../trained.json)" '.results | .clean_acc > 0.8 and .denoise_mse < .noisy_mse'
    holds "$(lathe run purify.attack model="$trained/classifier" "${quick[@]}" limit=64 eps=0)" \
        ".results | .clean_acc == $(jq .results.clean_acc ../trained.json) and .robust_acc == .clean_acc and .max_perturbation == 0"
}

test_a_fork_makes_again_the_images_that_its_folder_lacks() {
    whole=$(lathe run purify.apply "${quick[@]}" denoiser=gaussian batch=2 checkpoint_every=1 classifier_steps=2)
    fork=$(lathe fork last --at "$(jq '.progress.step - 1' "$(jq -r .dir <<<"$whole")/run.json")" --json)
    cmp "$(jq -r .artifacts.purified <<<"$whole")" "$(jq -r .artifacts.purified <<<"$fork")"
    [[ ! -e $(jq -r .dir <<<"$fork")/purified.part ]]
}

test_a_run_has_a_headline_whatever_it_leaves_out() {
    lathe run purify.eval preset=smoke defences=none,unguided t_sweep=0.1 --json >run.json
    holds "$(<run.json)" '.results | .robust_acc == .robust_unguided and .robust_acc != null'
    lathe run purify.train preset=smoke what=classifier >/dev/null
    lathe runs >listing
    contains "$(<listing)" 'robust_acc '
    contains "$(<listing)" 'clean_acc '
}

test_the_headline_is_the_worst_attack_and_no_guidance_is_unguided() {
    report=$(lathe run purify.eval "${saved[@]}" limit=30 eps=0.15 attack_steps=4 guidance=0)
    holds "$report" '.results | .robust_guided == ([.transfer_guided, .bpda_guided, .full_guided] | min) and .robust_guided < .clean_guided'
    table=$(jq -r .artifacts.report <<<"$report")
    equal "$(sed -n 's/^guided//p' "$table")" "$(sed -n 's/^unguided//p' "$table")"
    test -s "$(jq -r .artifacts.examples <<<"$report")"
}

test_no_budget_leaves_clean_accuracy_and_a_huge_one_none() {
    holds "$(lathe run purify.eval "${saved[@]}" eps=0 defences=none,guided,advtrain)" \
        '.results | .robust_none == .clean_none and .robust_guided == .clean_guided and .robust_advtrain == .clean_advtrain'
    holds "$(lathe run purify.eval "${saved[@]}" eps=0.5 attack_steps=8 attacks=bpda)" \
        '.results.robust_guided == 0 and (.warnings | any(contains("optimistic")))'
}

test_an_edit_gives_the_figures_of_a_fresh_run() {
    keys=("${saved[@]}" limit=24 attacks=full eps=0.1)
    fresh=$(lathe run purify.eval "${keys[@]}" t_star=0.25 | jq -c .results)
    steps=$(lathe run purify.eval "${keys[@]}" checkpoint_every=40 --name first | jq .step)
    for step in 40 "$steps"; do
        equal "$(lathe fork first --at "$step" t_star=0.25 --json | jq -c .results)" "$fresh"
    done
}

test_attacked_images_are_purified() {
    lathe run purify.attack model="$trained/classifier" "${quick[@]}" eps=0.1 out=attacked >attack.json
    holds "$(lathe run purify.apply "${saved[@]}" input=attacked/adversarial.npz out=clean)" \
        ".results | .n_images == 12 and .acc_before == $(jq .results.robust_acc attack.json)"
    test -s clean/purified/adversarial.npz
}

test_pictures_keep_their_names_and_a_wide_resnet_its_classes() {
    for i in 1 2 3; do picture "set/dark/$i.pgm" 7 "$i" && picture "set/=pale/$i.pgm" 7 z; done
    lathe run purify.train "${quick[@]}" data=set arch=wrn-10-1 out=own >/dev/null
    holds "$(lathe run purify.apply "${quick[@]}" model=own/classifier diffusion=own/diffusion input=set t_star=0 out=same)" \
        '.results | .n_changed == 0 and .acc_after == .acc_before'
    diff -r set same/purified
    contains "$(cat same/predictions.csv)" "dark/2.pgm,"
    lacks "$(cat same/predictions.csv)" ",=pale"
    refuses 2 "t_max of 0.3" run purify.apply model=own/classifier diffusion=own/diffusion input=set t_star=0.4
    refuses 2 "'=pale' is not one of" run purify.attack model="$trained/classifier" test=set
    refuses 2 "fitted to 8x8" run purify.apply "${saved[@]}" input=set
    picture set/dark/4.pgm 9 a
    refuses 2 "set image_size" run purify.train data=set
}

test_out_costs_the_user_no_model_and_no_input() {
    mkdir -p mine/classifier mine/diffusion
    echo '{"model_type": "resnet"}' >mine/classifier/config.json
    touch mine/diffusion/model.safetensors
    refuses 2 "holds classifier/config.json" run purify.attack preset=smoke out=mine
    refuses 2 "holds diffusion/model.safetensors" run purify.train what=diffusion preset=smoke out=mine
    cp -r "$trained" again
    lathe run purify.train "${quick[@]}" out=again >/dev/null
    picture clean/purified/a.pgm 8 a
    refuses 2 "purified would overwrite the input" run purify.apply "${saved[@]}" input=clean/purified out=clean
}

# A picture's bytes decide how it is read, and its ending how it is written.
test_grey_copies_in_jpeg_and_bmp_go_back_into_a_grey_model() {
    picture in/a.JPG 8 a && picture in/b.bmp 8 z
    lathe run purify.apply "${saved[@]}" input=in t_star=0 out=once >/dev/null
    equal "$(od -An -tx1 -N2 once/purified/a.JPG)" " ff d8"
    equal "$(head -c 2 once/purified/b.bmp)" BM
    lathe run purify.apply "${saved[@]}" input=once/purified t_star=0 out=twice >/dev/null
    diff -r once twice
    { printf 'P6\n8 8\n255\n' && printf 'abz%.0s' {1..64}; } >in/c.ppm
    refuses 2 "3 channels, but the model takes 1" run purify.apply "${saved[@]}" input=in
}

test_colour_pictures_ask_for_data_of_their_kind() {
    for name in red/1 red/2 blue/1 blue/2 blue/3; do
        mkdir -p "set/${name%/*}"
        { printf 'P6\n8 8\n255\n' && printf 'abz%.0s' {1..64}; } >"set/$name.ppm"
    done
    lathe run purify.train "${quick[@]}" what=classifier data=set out=own >/dev/null
    refuses 2 "data: is needed" run purify.apply preset=smoke model=own/classifier input=set
    jq '.id2label = {"0": "Blue, azure", "1": "scarlet, red"}' own/classifier/config.json >named.json
    mv named.json own/classifier/config.json
    holds "$(lathe run purify.attack "${quick[@]}" model=own/classifier test=set/)" '.warnings | length == 0'
}

test_refusals() {
    refuses 2 "write 0.1" run purify.eval t_star=100
    refuses 2 "write 8/255" run purify.attack eps=8
    refuses 2 "t_max" run purify.eval t_sweep=0.1,0.5
    refuses 2 "'bpda'" run purify.eval attacks=bdpa
    refuses 2 "arch:" run purify.train arch=wrn-27-10
    refuses 2 "input: is needed" run purify.apply model="$trained/classifier"
    refuses 2 "not a diffusion folder" run purify.eval diffusion="$trained/classifier" preset=smoke
    head -c 3073 /dev/zero >colour.bin
    refuses 2 "channel" run purify.attack model="$trained/classifier" test=colour.bin
    head -c 5000 /dev/zero >cut.bin
    refuses 2 "record" run purify.attack model="$trained/classifier" test=cut.bin
}

run_tests
