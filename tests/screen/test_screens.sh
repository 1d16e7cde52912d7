#!/usr/bin/env bash
# Home, forms, calculators and the console, on tasks whose screens never vary.
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

test_form() {
    with_toy
    open_workbench 80 24 toy.decay lr=0.2
    see_saved form
    press Enter -1 Enter
    see '! ' 'above 0'
    press Escape
    see_no '! '
    press d
    see_no lr=
    paste_text $'0.25\n'
    press Enter
    see 'toy.decay lr=0.25'
}

test_calculator_in_ascii() {
    with_toy
    WITH='LC_ALL=C' open_workbench 80 24 toy.area
    see 'AREA 12'
    press m l
    see 'AREA 16'
    press m
    see_saved calculator
    press c
    see_saved pins
}

test_finished_run() {
    with_toy
    lathe run toy.decay --json >/dev/null
    open_workbench 80 24 open last
    see_saved run
    resize 160 50
    see_saved run-wide
    press Tab h h h
    see 'at step 38'
    resize 80 24
    press t
    see 'rows 1-'
    press t a Down Down Down Enter
    see_no 'at step'
}

test_help_lists_and_runs_actions() {
    with_toy
    open_workbench 80 24 toy.area
    see 'AREA 12'
    press '?' pin
    see 'no answer is pinned' 'pin the answer'
    press C-u raise Enter
    see 'AREA 16'
}

test_two_keys_to_a_demo() {
    open_workbench 80 24
    see 'No runs yet. Press r'
    press r
    eventually run_holds last '.config.preset == "demo"'
    see step '[1 overview]'
}

test_home_lists_filters_and_trashes() {
    with_toy
    lathe run toy.decay --name slow lr=0.01 --json >/dev/null
    lathe run toy.decay --name quick lr=0.5 --json >/dev/null
    lathe fork slow --at 10 lr=0.2 --json >/dev/null
    mkdir "$LATHE_RUNS/broken" && echo '{' >"$LATHE_RUNS/broken/run.json"
    open_workbench 120 30
    see 'Runs: 4' damaged run.json
    contains "$(screen | grep -A1 ' slow ')" 'fork @10'
    press / 'method=toy loss>1'
    see 'Runs: 1 of 4' slow
    press Enter N C-u patient Enter '#' 'one two' Enter
    eventually run_holds patient '.tags == ["one", "two"]'
    press Escape / tag=two Enter
    see 'Runs: 1 of 4' patient
    press D
    see 'Runs: 0 of 3'
    press u
    see 'Runs: 1 of 4' patient
    press q
    see_exit 0
}

test_names_stay_text() {
    with_toy
    lathe run toy.decay --json >/dev/null
    printf '{"note": "a\\u001b[2Jb"}' >"$LATHE_RUNS/$(run_id last)/labels.json"
    open_workbench 80 24
    see 'Runs: 1'
    press Tab
    see 'a\x1b[2Jb'
}

test_console() {
    with_toy
    open_workbench 80 24 toy.area
    press : 'for i = 1, 2 do' Enter
    see ' ... '
    press 'print(i * 1111) end' Enter
    see 2222
    press 'lathe.bin' Tab
    see 'lua> lathe.bind'
    press '("W", "right")' Enter 'while true do end' Enter
    see 'Lua, running'
    press C-c
    see_no 'Lua, running'
    press 'error("mis" .. "hap")' Enter
    see mishap
    press Up Up ' -- again'
    see 'lua> while true do end -- again'
    press C-u 'lathe.open("toy.area", { width = 9 })' Enter
    see 'AREA 36'
    press Escape
    see_no 'lua>'
    press W
    see 'AREA 40'
}

test_mouse() {
    with_toy
    open_workbench 80 24 toy.area
    see 'AREA 12'
    equal "$(terminal_flag mouse_any_flag)" 0
    press M
    see 'the mouse is on'
    equal "$(terminal_flag mouse_any_flag)" 1
    in_tmux send-keys -l $'\e[<0;8;5M\e[<0;8;5m'
    see '> height'
    press q q
    see_exit 0
}

test_every_tab_that_shows_has_a_name() {
    lathe run dp.train preset=smoke >/dev/null
    open_workbench 80 24 open last
    see '[1 overview] 2 loss 3 acc' '7 res' '8 log 9 jou'
    resize 60 24
    see '[1 overview] 2 loss 3 accuracy' '›'
    press 9
    see '‹' '7 results 8 log [9 journal]'
}

test_an_export_waits_for_a_view_that_is_out_of_date() {
    with_toy
    open_workbench 80 24 toy.area
    see 'AREA 12' 'the sides'
    press 2 l e
    see saved
    contains "$(cat toy.area-*sides.csv)" width,4

    "$LATHE" run toy.decay pace=1 --name slow >/dev/null 2>&1 &
    eventually run_holds slow '.status == "running"'
    open_workbench 80 24 open slow
    see '4 note'
    press 4
    see 'written at step'
    press 2
    lathe steer slow pace=0 >/dev/null
    see DONE
    press 4 e
    see saved
    contains "$(cat toy.decay-slow-note.md)" 'written at step 40.'
    wait
}

test_the_form_names_the_guessed_target() {
    printf 'size,label,weight\n1,a,2\n3,b,4\n' >small.csv
    open_workbench 80 24 dp.train data=small.csv
    see 'target: a  b'
    screen | grep -qE 'target +label +guess'
    open_workbench 80 24 dp.train data=small.csv drop=label
    see 'drop: a  b' guessed
}

test_the_form_says_what_a_folder_or_a_file_of_arrays_holds() {
    mkdir -p pets/{cats,dogs}
    printf 'P2 2 1 9 0 9\n' | tee pets/cats/{a,b}.pgm >pets/dogs/c.pgm
    echo notes >pets/read.txt
    open_workbench 120 24 tripod.train data=pets
    see '3 pictures and 1 other file, with 2 folders' '2x1' 'read.txt'
    screen | grep -qE 'cats/ +2 pictures'
    printf '\0\0\10\2\0\0\0\1\0\0\0\4abcd' >row.idx
    open_workbench 80 24 tripod.train data=row.idx
    see '1 array' '1 x 4 bytes'
}

test_the_form_shows_prose_as_lines_and_not_as_a_table() {
    printf 'One, two\r\n\r\n  and "three, four, five\r\n' >tale.txt
    open_workbench 80 24 prune.apply data=tale.txt
    see 'of text, in 3 lines' 'One, two'
    screen | grep -qE '3 +and "three, four, five'
}

test_generated_data_is_named_and_long_results_keep_their_ends() {
    open_workbench 80 24 protogate.cv data=syn1 preset=smoke
    see 'the task makes it'
    press r
    see '…' 'y_knn' '_lasso'
}

test_many_runs_are_all_listed_newest_first() {
    lathe run dp.epsilon --name original >/dev/null
    original=$LATHE_RUNS/$(run_id original)/run.json
    for number in {100..199}; do
        mkdir "$LATHE_RUNS/copy$number"
        sed -E "s/\"created\": *[0-9.]+/\"created\": $number/" "$original" >"$LATHE_RUNS/copy$number/run.json"
    done
    touch -d 2001-01-01 "$LATHE_RUNS/copy199"
    open_workbench 80 24
    see 'Runs: 101'
    screen | grep -A2 original | tail -1 | grep -q copy198
}

test_a_fork_with_no_budget_left_says_why_it_ended() {
    lathe run dp.train data=wine epochs=5 >/dev/null 2>&1
    lathe fork last epochs=10 >/dev/null 2>&1
    open_workbench 80 24 open last
    see DONE 'would pass the target'
}

test_the_first_run_gets_the_labels_of_the_command_line() {
    with_toy
    open_workbench 80 24 toy.decay pace=0 --name first --tag a,b --note 'a trial'
    see Start
    press r
    see DONE
    run_holds first '.tags == ["a", "b"] and .note == "a trial"'
}

test_a_run_of_another_folder_comes_back_from_the_trash() {
    with_toy
    dir=$(get "$(report toy.decay --runs elsewhere)" .dir)
    open_workbench 80 24 open "$dir"
    see DONE
    press D
    see 'moved 1 run to the trash'
    press u
    eventually test -d "$dir"
}

move_to() { (shows "> $1") || { press j && sleep 0.3 && false; }; }

test_a_picked_column_keeps_its_comma() {
    printf 'size,"weight, kg",kind\n1,5,a\n3,6,b\n' >small.csv
    open_workbench 100 30 dp.train data=small.csv drop=size
    see '2 rows'
    eventually move_to drop
    press Enter weight Enter
    see "drop='size,\"weight, kg\"'"
    press Enter weight
    see 'weight, kg  chosen'
    press Enter
    see_no "drop='size"
}

test_lua_binds_keys_by_name_and_may_act_during_typing() {
    with_toy
    open_workbench 80 24 toy.decay
    see Start
    press : 'lathe.bind("ctrl-g", "copy") lathe.bind("Ctrl+G", "help")' Enter
    see "'Ctrl+G' is no key"
    press 'repeat lathe.sleep(0.05) until io.open("typing") lathe.action("last")' Enter Escape
    see_no 'lua>'
    press C-g
    see 'copied: lathe run'
    press Enter
    see 'Esc cancel'
    touch typing
    see 'r start'
}

run_tests
