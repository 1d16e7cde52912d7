# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

# Twelve grey pictures of two widths, in two folders, and their factors in another order.
make_pictures() {
    mkdir -p pics/{0,1}
    echo 'light,file,side' >factors.csv
    for light in 5 4 3 2 1 0; do
        for side in 0 1; do
            awk -v light="$light" -v side="$side" 'BEGIN {
                width = 4 + 2 * side; print "P2", width, 4, 255
                for (i = 0; i < 4 * width; i++) print (i % width < width / 2) == side ? 50 + 40 * light : 0
            }' >"pics/$side/$light.pgm"
            echo "$light,./$side/$light.pgm,side$side" >>factors.csv
        done
    done
}

test_from_a_folder_to_codes_scores_and_edits() {
    make_pictures
    local keys=(preset=smoke data=pics image_size=6 steps=150 lambda_klm=0 lambda_nhp=0) scored plain
    scored=$(lathe run tripod.train "${keys[@]}" sources=factors.csv out=first --json)
    holds "$scored" '.results | .n_images == 12 and .psnr > .psnr_mean_image + 5 and .infoe > 0.5'
    plain=$(lathe run tripod.ablate "${keys[@]}" variants=tripod --json)
    holds "$plain" ".results | .infom_tripod == null and .psnr_tripod == $(jq .results.psnr <<<"$scored")"
    contains "$plain" 'are left out'

    lathe run tripod.encode model=first data=pics set=z3:0.5 out=second >/dev/null
    cmp first/latents.csv second/latents.csv
    test -s second/edited/1/5.pgm.png
    holds "$(lathe run tripod.metrics codes=first/latents.csv sources=factors.csv --json)" \
        "(.results.infom - $(jq .results.infom <<<"$scored") | fabs) < 1e-9 and .results.n_latents == 8"

    refuses 2 'there is no z8' run tripod.encode model=first data=pics set=z8:0
    refuses 2 'such as z3:0.5' run tripod.encode model=first data=pics set=3
    refuses 2 'model.json' run tripod.encode model=pics data=pics
    sed -i 's/"latents": 8/"latents": 7/' first/model/model.json
    refuses 2 'encoder.6.weight' run tripod.encode model=first data=pics
    sed -i '$d' factors.csv
    refuses 2 "the file '1/0.pgm'" run tripod.train "${keys[@]}" sources=factors.csv
}

test_factors_match_by_the_end_of_a_path() {
    make_pictures
    local keys=(tripod.train preset=smoke data=pics image_size=4 steps=5 --json)
    sed 's|,\./|,/home/me/pics/|' factors.csv >long.csv
    equal "$(lathe run "${keys[@]}" sources=long.csv | jq .results)" \
        "$(lathe run "${keys[@]}" sources=factors.csv | jq .results)"
}

test_out_replaces_only_a_model_of_its_own() {
    local keys=(run tripod.train preset=smoke image_size=4 steps=1)
    mkdir -p project/model
    echo mine >project/model/model.safetensors
    refuses 2 'tripod.train did not save' "${keys[@]}" out=project
    equal "$(cat project/model/model.safetensors)" mine
    lathe "${keys[@]}" out=fitted >/dev/null
    lathe "${keys[@]}" out=fitted latents=3 >/dev/null
    holds "$(cat fitted/model/model.json)" '.latents == 3'
}

test_row_numbers_are_neither_latents_nor_factors() {
    awk 'BEGIN { print "id,a,b"; for (i = 0; i < 80; i++) print i * 7 % 80 "," i % 2 "," int(i / 20) }' >both.csv
    holds "$(lathe run tripod.metrics codes=both.csv sources=both.csv --json)" \
        '(.warnings | length == 2) and (.results | .discrete and .n_latents == 2 and .n_sources == 2 and .infom > 0.999999)'
}

test_switching_legs_off_gives_the_variants() {
    make_pictures
    local keys=(preset=smoke data=pics image_size=8 arch=conv steps=6 levels=200) all
    all=$(lathe run tripod.ablate "${keys[@]}" sources=factors.csv variants=all out=all --json)
    holds "$all" '[.results | to_entries[] | select(.key | test("^hessian_")).value] | unique | length == 7'
    equal "$(head -1 all/ablation.csv | tr -d '\r')" variant,seed,psnr,klm,hessian,n_active,infom,infoc,infoe
    holds "$(lathe run tripod.train "${keys[@]}" leg_quant=off leg_klm=off leg_nhp=off --json)" \
        ".results.psnr == $(jq .results.psnr_plain <<<"$all")"
}

test_the_penalties_lower_what_they_measure() {
    holds "$(lathe run tripod.ablate preset=smoke image_size=8 steps=200 lambda_nhp=0.01 repeats=2 --json)" \
        '.results | .hessian_tripod < .hessian_fsq_only / 2 and .klm_tripod < .klm_fsq_only and .infom_tripod_std > 0'
}

test_awkward_tables_are_scored_or_refused_by_name() {
    awk 'BEGIN { print "a,b"; for (i = 0; i < 80; i++) print i % 2 "," int(i / 20) }' >codes.csv
    awk 'BEGIN { print "id,kind,age,site"; for (i = 0; i < 80; i++) print "p" i "," (i % 2 ? "cat" : "dog") "," i / 7 ",A" }' >sources.csv
    local report
    report=$(lathe run tripod.metrics codes=codes.csv sources=sources.csv bins=4 --json)
    holds "$report" '.results | .n_sources == 2 and .infom > 0.999999 and .infoc > 0.999999'
    holds "$report" '.warnings | length == 3'
    head -50 sources.csv >short.csv
    refuses 2 '49 rows' run tripod.metrics codes=codes.csv sources=short.csv
    sed '5s/cat//' sources.csv >gap.csv
    refuses 2 "line 5, column 'kind'" run tripod.metrics codes=codes.csv sources=gap.csv
    cut -d, -f2,4 sources.csv >one.csv
    refuses 2 '2 factors' run tripod.metrics codes=codes.csv sources=one.csv
    refuses 2 'sources: is needed' run tripod.metrics codes=codes.csv
    refuses 2 levels run tripod.train levels=1
    refuses 2 batch run tripod.train batch=1
    refuses 2 no_klm run tripod.ablate variants=tripod,no_kml
}

run_tests
