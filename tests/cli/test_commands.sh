# shellcheck shell=bash
# The command line's contract: JSON, exit statuses, messages, and the care of stored runs.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

test_json_has_the_promised_shape() {
    report=$(lathe run probe.walk steps=2_0 lr=1/20 seed=1k --json)
    holds "$report" '.format == 1 and .task == "probe.walk" and .status == "done" and .warnings == []'
    holds "$report" '.config.steps == 20 and .config.lr == 0.05 and .config.seed == 1000'
    equal "$(cat "$(jq -r .artifacts.note <<<"$report")")" walked
    equal "$(lathe show last --json | jq -S .)" "$(jq -S . <<<"$report")"
    holds "$(lathe list --json)" 'any(.task == "probe.walk" and .method == "probe" and .summary == "one loop")'
    holds "$(lathe describe probe.walk --json)" \
        '.params[] | select(.name == "lr") | .type == "number" and .default == 0.1 and .live and .help == "step size"'
}

test_a_task_without_a_terminal_runs_headless() {
    contains "$(lathe probe.walk steps=5)" "done in"
    holds "$(lathe probe preset=smoke --json)" '.task == "probe.folds" and .config.steps == 40'
    refuses 2 "lathe run"
}

test_bad_usage_names_its_cause() {
    refuses 2 "did you mean 'steps'" run probe.walk stpes=3
    refuses 2 "did you mean 'probe.walk'" run probe.wlak
    refuses 2 "did you mean probe.walk" run probe walk
    refuses 2 "lr: needs a number above 0 and at most 10, not '11'" run probe.walk lr=11
    refuses 2 "no comma" run probe.walk lr=0,5
    refuses 2 "steps: needs a whole number" run probe.walk steps=1.5
    refuses 2 "did you mean 'smoke'" run probe.walk preset=smok
    refuses 2 "did you mean '--json'" run probe.walk --jsno
    refuses 2 "lr=VALUE" run probe.walk --lr 3
    refuses 2 "takes no --png" runs --png
    refuses 2 "takes no --dry-run" probe.walk --dry-run
    refuses 2 "did you mean 'export'" exprot last --png
    refuses 2 "--glyphs is braille, block or ascii" export last --text --glyphs acsii
    refuses 2 "did you mean 'resume'" resmue last
    refuses 2 "is a command" run probe.walk shove=1
    touch goal.txt
    refuses 2 "data: no such file: gaol.txt; did you mean 'goal.txt'" run probe.walk data=gaol.txt
    refuses 2 "would overwrite the input" run probe.walk data=goal.txt out=./goal.txt
    refuses 2 "out: goal.txt is a file" run probe.walk out=goal.txt
    refuses 2 "out: goal.txt is a file" run probe.walk out=goal.txt/results
    refuses 2 "there are no runs" show last
    equal "$(lathe runs --json)" "[]"
}

test_help_comes_from_the_tables() {
    contains "$(lathe --help)" "fork RUN [--at STEP]"
    contains "$(lathe fork --help)" "--at STEP"
    cp "$ROOT/tests/screen/toy.lua" .
    contains "$(lathe describe toy.lua toy.area)" "usage: lathe run toy.lua toy.area"
    contains "$(lathe run probe.walk --help)" "lr = 0.1  [live]"
    holds "$(lathe doctor --json)" '.blas_kernel != "" and any(.checks[]; .name == "runs" and .status != "problem")'
}

test_a_config_file_gives_settings() {
    echo '{"steps": 7, "lr": "2e-1"}' >settings.json
    lathe run probe.walk --config settings.json lr=0.3 --json >first.json
    holds "$(cat first.json)" '.config.steps == 7 and .config.lr == 0.3'
    holds "$(lathe run probe.walk --config first.json --json)" ".results.weight == $(jq .results.weight first.json)"
    printf '{"steps": 7,\n "lr" 2}' >broken.json
    refuses 2 "broken.json: line 2, column 7" run probe.walk --config broken.json
}

test_runs_are_selected_labelled_and_trashed() {
    first=$(lathe run probe.walk steps=5 --name one --tag a,b --tag c --json | jq -r .run)
    second=$(lathe run probe.walk steps=6 --json | jq -r .run)
    holds "$(lathe runs --json)" "map(.run) == [\"$second\", \"$first\"] and .[1].tags == [\"a\", \"b\", \"c\"]"
    equal "$(field one .run) $(field last .run) $(field "${first:0:5}" .run)" "$first $second $first"
    lathe label one --name two --note "kept" tags=
    holds "$(lathe show two --json)" '.note == "kept" and .tags == null'
    refuses 2 "unknown run 'nonesuch'" rm two nonesuch
    lathe rm two >/dev/null
    holds "$(lathe runs --json)" 'length == 1'
    lathe restore two >/dev/null
    status_is two "done"
    lathe rm two >/dev/null
    holds "$(lathe gc --dry-run --json)" '.runs == 1 and .bytes > 0'
    lathe gc >/dev/null
    refuses 2 "no runs" restore two
}

test_a_copied_folder_opens_anywhere() {
    dir=$(lathe run probe.walk steps=30 --json | jq -r .dir)
    cp -r "$dir" "a copy"
    holds "$(lathe show "./a copy" --json)" '.artifacts.note | endswith("/a copy/artifacts/note.txt")'
    holds "$(lathe replay "./a copy" --json)" .identical
}

test_a_damaged_run_is_one_flagged_row() {
    dir=$(lathe run probe.walk steps=5 --json | jq -r .dir)
    lathe run probe.walk steps=5 --name sound >/dev/null
    mkdir "$LATHE_RUNS/not a run"
    truncate -s 40 "$dir/run.json"
    holds "$(lathe runs --json)" 'length == 2 and (map(select(.damaged)) | length == 1 and (.[0].error | contains("run.json")))'
    contains "$(lathe runs)" damaged
    contains "$(lathe show "$dir")" "run.json"
    refuses 2 "run.json" resume "$dir"
    echo '{"format": 99}' >"$dir/run.json"
    refuses 2 "newer Lathe" fork "$dir"
    lathe rm "$dir" >/dev/null
}

test_closed_streams_do_not_write_into_a_run() {
    lathe run probe.walk steps=30 pace=20 >&- 2>&-
    jq . runs/*/*.jsonl >/dev/null
    [[ ! -s $(field last .dir)/lock ]]
}

test_text_stays_text() {
    lathe run probe.walk steps=5 --name $'a\e[31mb' --note $'c\e]0;x\a' >said
    lathe runs >>said
    lathe show last --json >>said
    lathe run probe.walk $'l\e[2Jr=1' 2>>said || true
    lacks "$(cat said)" $'\e'
    contains "$(cat said)" 'a\x1b[31mb'
}

test_export_writes_pictures_and_numbers() {
    id=$(lathe run probe.walk steps=30 out=copies --json | jq -r .run)
    equal "$(cat copies/note.txt)" walked
    equal "$(lathe export last --png | xargs)" "$id-loss.png $id-weights.png"
    equal "$(head -c 4 "$id-loss.png" | tail -c 3)" PNG
    lathe export last --csv --view loss --out deep/loss.csv >/dev/null
    equal "$(wc -l <deep/loss.csv)" 31
    cmp deep/loss.csv copies/curve.csv
    refuses 2 "did you mean 'loss'" export last --png --view los
    refuses 2 "--png or --csv" export last
    refuses 2 "--size" export last --png --size 10
    ln -s /dev/full full.png
    refuses 1 "No space left" export last --out full.png
}

test_a_task_of_init_lua_has_its_computed_views() {
    export XDG_CONFIG_HOME=$PWD/config
    mkdir -p config/lathe
    cp "$ROOT/tests/screen/toy.lua" config/lathe/init.lua
    lathe run toy.area >/dev/null
    contains "$(lathe show last)" "the sides"
    contains "$(lathe export last sides --text)" height
}

run_tests
