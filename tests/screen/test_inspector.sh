#!/usr/bin/env bash
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

# dose -> level -> 体温, with weights near 1.5 and -0.6, and some gaps.
write_chain() {
    awk 'function noise() { state = state * 16807 % 2147483647; return state / 2147483647 * 3 - 1.5 }
        BEGIN {
            state = 7
            print "dose,level,体温"
            for (i = 1; i <= 200; i++) {
                a = noise(); b = 1.5 * a + noise(); c = -0.6 * b + noise()
                print a "," (i % 10 ? b : "") "," c
            }
        }' >chain.csv
}

click() { in_tmux send-keys -l $'\e'"[<0;$1;$2M"$'\e'"[<0;$1;$2m"; }

test_an_edge_is_forbidden_and_freed_while_the_graph_forms() {
    write_chain
    open_workbench 80 24 otm.learn data=chain.csv steps=100000 pace=300
    see chain.csv
    press r
    see '2 edges' '(dose)' '(level)' '(体温)' 'Tab graph'
    press / dose Enter
    see '[dose]' 'no parents' 'dose: 0 in, 1 out'
    press Enter
    see 'dose → level' 'observed' 'x forbid'
    press '?' act
    see 'Hold this edge at zero'
    press Enter
    see 'dose → level  forbidden' 'x free'
    run_holds last '.config.forbid_edges == "dose->level"'
    press x
    see 'x forbid'
    press ')'
    see 'cut 0.35'
    eventually run_holds last '.config.threshold == 0.35'
    press X
    see STOPPED
}

test_the_threshold_moves_the_views_of_an_ended_run() {
    write_chain
    lathe run otm.learn data=chain.csv >/dev/null
    open_workbench 160 50 open last
    see '2 edges' 'cut 0.3' selected
    local place
    place=$(screen | grep -n -o '(dose)')
    press ')))))))'
    see '1 edge ' 'cut 0.8' '(体温)'
    equal "$(screen | grep -n -o '(dose)')" "$place"
    press Tab e
    see saved
    equal "$(cut -d, -f1,2,4 otm.learn-*-graph.csv)" $'from,to,verdict\ndose,level,found'
    equal "$(grep -o '".*" -> "[^"]*"' otm.learn-*-graph.dot)" '"dose" -> "level"'
    equal "$(grep -c '<edge ' otm.learn-*-graph.graphml)" 1
    run_holds last '.config.threshold == 0.3 and .results.n_edges == 2'
    press Enter Enter x
    see 'This run has ended' 'forbid_edges=dose->level' 'threshold=0.8'
    press n
    see 'x forbidden'
    run_holds last '.config.threshold == 0.8 and .config.forbid_edges == "dose->level"'
    press X
    see STOPPED
}

test_variants_and_the_way_back_in_ascii() {
    write_chain
    lathe run otm.learn data=chain.csv >/dev/null
    WITH=NO_COLOR=1 open_workbench 80 24 open last --glyphs=ascii
    see '(\u4f53' 'o lowers'
    press / level Enter v
    see '|level|' 'level: 1 in, 1 out, 10% gaps'
    press h h
    see '|dose|' 'no parents'
    press v M
    see 'the mouse is on'
    press l
    see 'dose -> level'
    press l
    see_no 'dose -> level'
    press Escape
    see Settings '3 nodes'
    press v
    see '(dose)'
    local row column
    read -r row column < <(screen | awk 'at = index($0, "(dose)") { print NR, at }')
    click "$column" "$row"
    see '[dose]'
}

test_labels_on_a_picture_are_clicked() {
    { printf 'P5 120 90 255\n' && head -c 10800 /dev/zero; } >dark.pgm
    { echo x,y && seq -f '%g,10' 10 10 100 && echo 60,70; } >marks.csv
    open_workbench 80 24 pivot.point image=dark.pgm instruction=it selector=human candidates=marks.csv \
        iterations=1 parallel=1 final=mean
    see dark.pgm
    press r
    see 'Your turn'
    press M 2
    see_no 'Your turn'
    local row column
    read -r row column < <(screen | LC_ALL=C sed 's/[\x80-\xbf]//g' | LC_ALL=C awk 'at = index($0, "11") { last = NR " " at } END { print last }')
    click "$column" "$row"
    see 'clicked 11'
    press Enter
    see 'Your pick'
    press Enter
    eventually run_holds last '.results | .x == 60 and .y == 70'
}

test_a_scene_stays_in_a_small_overview() {
    open_workbench 80 24 ahac.gradients preset=smoke pace=0
    see samples
    press r
    see DONE 'Throws with noise' 'Variance of one sample'
}

test_rows_and_bars_have_details_and_actions() {
    LATHE=$BUILD/tests/lathe-probe
    lathe run basket.show >/dev/null
    open_workbench 80 24 open last
    see fruit1
    press Tab j j
    see 'the row fruit2 is chosen' 'x keep'
    press x G
    see 'fruit40 is chosen, and fruit2 is kept' 'x actions'
    press x Down Enter
    see 'none is kept'
    press 3
    see █ "the - - is chosen"
    press / fruit33 Enter
    see 'the bar fruit33 is chosen'
    equal "$(screen | grep -c fruit33)" 2
}

test_a_run_is_removed_while_its_threshold_is_moved() {
    write_chain
    lathe run otm.learn data=chain.csv preset=smoke >/dev/null 2>&1
    open_workbench 80 24 open last
    see '(/) threshold'
    press ')'
    see 'the views and e follow'
    lathe rm last >/dev/null
    see DAMAGED
    press q q
    see_exit 0
}

run_tests
