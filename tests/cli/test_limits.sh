#!/usr/bin/env bash
# What is past a limit of docs/limits.md is refused by name, and within a gigabyte of memory.
# shellcheck source=tests/support/shell.sh
source "$ROOT/tests/support/shell.sh"
export LATHE_MEMORY=1.1G

# repeated TEXT COUNT
repeated() { yes -- "$1" | head -n "$2" | tr -d '\n' || true; }
# little NUMBER BYTES, big NUMBER
little() { for ((i = 0; i < $2; i++)); do printf '%b' "\\x$(printf %02x $(($1 >> 8 * i & 255)))"; done; }
big() { for i in 24 16 8 0; do little $(($1 >> i)) 1; done; }

refuses_table() { refuses 2 "$1" run otm.learn preset=smoke "data=$2"; }
refuses_arrays() { refuses 2 "$1" run dp.train preset=smoke "data=$2"; }
refuses_robot() { refuses 2 "$1" run ahac.simulate preset=smoke robot=robot.xml; }
refuses_picture() { refuses 2 "$1" run pivot.point preset=smoke "image=$2" instruction=it selector=replay replies=replies.jsonl; }

test_deep_nesting() {
    repeated '{"a":' 100000 >deep.json
    refuses 2 "the limit is 256 levels" run dp.epsilon --config deep.json
    refuses_table "the limit is 256 levels" deep.json
    refuses 2 "256 nodes at most" run prune.apply "metric=$(repeated '(' 50000)W"
    refuses 2 "256 nodes at most" run prune.apply "metric=$(repeated '-' 50000)W"
    refuses 2 "at most 1000 modules" run dp.train "arch=$(repeated relu, 1000)linear:2"
    { echo '<mujoco><worldbody>' && repeated '<body>' 100000; } >robot.xml
    refuses_robot "the limit is 200 levels"
}

test_many_values() {
    { printf '{"n":[' && repeated '0,0,0,0,0,0,0,0,0,0,' 30000 && echo '0]}'; } >many.json
    LATHE_MEMORY=20M refuses 1 "LATHE_MEMORY" run dp.epsilon --config many.json
    { printf '{"n":[' && repeated "$(repeated 0, 1000)" 10000 && echo '0]}'; } >many.json
    refuses 2 "the limit is 10 million" run dp.epsilon --config many.json
}

test_huge_declared_shapes() {
    npy huge.npy '1000000000, 1000000000' 1 2
    refuses_arrays "its header promises" huge.npy
    npy empty.npy '100000000000, 0'
    refuses_arrays "its header promises" empty.npy
    { printf '\0\0\10\3' && big 4000000000 && big 65536 && big 65536; } >huge.idx
    refuses_arrays "its header promises" huge.idx
    local header='{"w":{"dtype":"F32","shape":[0,4e15,4e15],"data_offsets":[0,0]}}'
    { little ${#header} 8 && echo "$header"; } >huge.safetensors
    refuses 2 "past 2^53 bytes" run dp.predict model=huge.safetensors data=wine
    little 100000001 8 >long.safetensors && truncate -s 101M long.safetensors
    refuses 2 "limit of 100 MB" run dp.predict model=long.safetensors data=wine
}

test_compression_bombs() {
    repeated "$(repeated ' ' 1000)" 4000 | gzip -9 >piece.gz
    for _ in {1..100}; do cat piece.gz; done >bomb.gz
    refuses_table "the limit is 500 times" bomb.gz
    refuses 2 "the limit is 500 times" run longest.select data=bomb.gz
    { # An archive whose member says that it has 4 GB.
        printf 'PK\3\4' && little 0 22 && little 5 4 && printf x.npy
        printf 'PK\1\2' && little 0 6 && little 8 2 && little 0 8 && little 0 4 && little 4000000000 4
        little 5 2 && little 0 16 && printf x.npy
        printf 'PK\5\6' && little 0 6 && little 1 2 && little 51 4 && little 35 4 && little 0 2
    } >bomb.npz
    refuses_arrays "the limit is 500 times" bomb.npz
}

test_entities_and_includes() {
    echo '<!DOCTYPE mujoco [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><mujoco model="&b;"/>' >robot.xml
    refuses_robot "entities and other declarations"
    echo '<mujoco><include file="robot.xml"/></mujoco>' >robot.xml
    refuses_robot "include is not supported"
    { echo '<mujoco>' && repeated '<a/>' 20000; } >robot.xml
    refuses_robot "limit of 20000 elements"
}

test_endless_input() {
    refuses_table "a line is longer than the limit of 256 MB" <(tr "\0" a </dev/zero || true)
    refuses 2 "a record of over 256 MB" run longest.select data=<(tr "\0" a </dev/zero || true)
    refuses_table "the limit for one is 16 MB" /dev/zero
}

test_a_million_columns() {
    { repeated a, 999999 && echo a; } >wide.csv
    refuses_table "limit of 999999 columns" wide.csv
    { printf '{' && seq -f '"%.0f":1,' 999999 && echo '"a":1}'; } >wide.json
    refuses_table "limit of 999999 columns" wide.json
    refuses 2 "at most 1000" run dp.epsilon --config wide.json
}

test_cells_that_are_slow_to_tidy() {
    { printf 'a,b\n1,2\n3,x' && repeated $'\xc2\xa0' 500000; } >spaces.csv
    refuses_table "'x' is not a number" spaces.csv
    { printf 'a,b\n1,2\n3,x' && repeated $'\xcc\x81\xcc\x96' 500000; } >marks.csv
    refuses_table "line 3" marks.csv
    mkdir model
    echo '{"model": {"vocab": {"a": 0}, "merges": []}, "normalizer": {"type": "NFC"}}' >model/tokenizer.json
    tail -n 1 marks.csv >marks.txt
    refuses 2 "1000 combining marks" run prune.apply preset=smoke data=marks.txt "model=$(with_tokenizer)"
}

# with_tokenizer: the built-in language model, under the tokenizer in model/.
with_tokenizer() { cp "$ROOT"/assets/tiny-llama/{config.json,model.safetensors} model && echo model; }

# png_chunk NAME FILE. The checksum is the one that gzip ends with.
png_chunk() {
    big "$(wc -c <"$2")" && printf %s "$1" && cat "$2"
    big "$({ printf %s "$1" && cat "$2"; } | gzip -1 | tail -c 8 | od -An -N4 -tu4)"
}

# png SIDE FILE_OF_DATA
png() {
    { big "$1" && big "$1" && printf '\10\0\0\0\0'; } >header
    printf '\x89PNG\r\n\x1a\n' && png_chunk IHDR header && png_chunk IDAT "$2" && png_chunk IEND /dev/null
}

test_huge_pictures() {
    echo '"[1]"' >replies.jsonl
    echo 'P5 100000 100000 255 ' >huge.pgm
    refuses_picture "the limit is 134 million pixels" huge.pgm
    printf '\x78\x01' >data
    png 2000000000 data >huge.png
    refuses_picture "the limit is 134 million pixels" huge.png
    png 11000 data >hollow.png
    refuses_picture "cut short" hollow.png
    seq 300000 | gzip -1 | tail -c +11 >>data
    png 8 data >bomb.png
    refuses_picture "more than its header's pixels" bomb.png
}

test_a_tokenizer_that_multiplies_text() {
    mkdir model
    jq -n '{model: {vocab: {a: 0}, merges: []}, normalizer: {type: "Sequence",
        normalizers: [range(40) | {type: "Replace", pattern: {String: "a"}, content: "aa"}]}}' >model/tokenizer.json
    echo '{"instruction": "a", "output": "a"}' >records.jsonl
    refuses 2 "the limit is 100000" run longest.select data=records.jsonl model=model unit=tokens
}

test_pipes_and_devices_in_a_run_folder() {
    local dir file
    dir=$("$BUILD/tests/lathe-probe" run probe.walk preset=smoke --json | jq -r .dir)
    sed -i 's/"status": "done"/"status": "stopped"/' "$dir/run.json"
    for file in run.json live.json labels.json metrics.jsonl journal.jsonl spent.jsonl lock \
        views/weights.json checkpoints/99.safetensors inbox/1.json; do
        rm -rf copy && cp -r "$dir" copy && rm -f "copy/$file" && mkfifo "copy/$file"
        lathe show ./copy --json >/dev/null || [[ $file == run.json ]]
        lathe export ./copy --text >/dev/null 2>&1 || (($? <= 2))
        refuses 2 "$file is a pipe" resume ./copy
        ln -sf /dev/zero "copy/$file"
        lathe export ./copy --text >/dev/null 2>&1 || (($? <= 2))
        refuses 2 "$file is a device" fork ./copy
    done
}

test_edited_settings_are_checked_again() {
    local dir
    dir=$(lathe run dp.train preset=smoke --json | jq -r .dir)
    cp -r "$dir" copy
    jq '.start.batch = 0 | .status = "stopped"' "$dir/run.json" >copy/run.json
    refuses 2 "run.json: batch: " resume ./copy
    jq '.start.lr = "0.1"' "$dir/run.json" >copy/run.json
    refuses 2 "lr: its value is not stored as number" replay ./copy
    echo '{"step": 1, "kind": "edit", "key": "clip", "new": -1}' >>"$dir/journal.jsonl"
    refuses 2 "journal.jsonl: clip: " fork last
}

test_a_run_that_has_lost_a_part_does_not_go_on() {
    local dir member
    dir=$(lathe run dp.train preset=smoke seed=3 --json | jq -r .dir)
    cp -r "$dir" copy
    jq 'del(.start.data, .config.data) | .status = "stopped"' "$dir/run.json" >copy/run.json
    refuses 2 'run.json: its "start" lacks data' resume ./copy
    jq 'del(.start.seed)' "$dir/run.json" >copy/run.json
    refuses 2 'run.json: its "start" lacks seed' fork ./copy
    jq '.start.data = null' "$dir/run.json" >copy/run.json
    refuses 2 'run.json: data: needs a value' fork ./copy
    for member in given progress inputs results digest start; do
        jq "del(.$member)" "$dir/run.json" >copy/run.json
        refuses 2 "run.json: its \"$member\" is missing" replay ./copy
    done
}

test_a_run_from_before_a_key_was_added_takes_its_default() {
    local dir
    dir=$(lathe run dp.train preset=smoke seed=3 --json | jq -r .dir)
    cp -r "$dir" copy
    jq 'del(.start.adaptive, .config.adaptive)' "$dir/run.json" >copy/run.json
    holds "$(lathe replay ./copy --json)" .identical
    jq 'del(.start.adaptive)' "$dir/run.json" >copy/run.json
    holds "$(lathe replay ./copy --json)" .identical
}

test_huge_files_in_a_run_folder() {
    local dir
    dir=$(lathe run dp.epsilon --json | jq -r .dir)
    truncate -s 257M "$dir/metrics.jsonl"
    printf '\n{"step":1,"time":0,"values":{"afterwards":1}}\n' >>"$dir/metrics.jsonl"
    contains "$(lathe export last --text --view afterwards)" afterwards
    truncate -s 1G "$dir/run.json"
    contains "$(lathe runs --json)" "the limit for such a file is 256 MB"
}

run_tests
