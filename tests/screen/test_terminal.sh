#!/usr/bin/env bash
# The terminal: sizes, colour, signals, and what is left behind.
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

start_run() {
    with_toy
    open_workbench 80 24 toy.decay lr=0.01 steps=1M pace=20
    press r
    see RUNNING 'so far'
}

test_resizing_keeps_half_typed_text() {
    start_run
    press Enter 0.12
    see 0.12
    local size
    for size in '1 1' '2 40' '200 2' '60 16' '61 17' '300 100' '40 10'; do
        # shellcheck disable=SC2086 # two words
        resize $size
        press End
    done
    see '40x10 is too small' RUNNING
    press 3
    resize 80 24
    see 0.123 'the loss'
    press Enter
    eventually run_holds last '.config.lr == 0.123'
}

colours() { in_tmux capture-pane -p -e | grep -cE $'\e\\[([0-9]+;)*(3[0-8]|9[0-7])[;m]' || true; }

test_no_color() {
    open_workbench 80 24 dp
    see SIGMA
    (($(colours) > 0))
    WITH='NO_COLOR=1' open_workbench 80 24 dp
    see SIGMA '> epsilon'
    equal "$(colours)" 0
}

test_glyphs() {
    open_workbench 80 24 dp --glyphs=ascii
    see SIGMA '+-[Settings]-'
    see_no 'working on it'
    equal "$(screen | LC_ALL=C tr -d ' -~\n')" ''
}

test_unknown_terminal() {
    WITH='TERM=no-such-terminal' open_shell 80 24
    # shellcheck disable=SC2016 # the terminal's shell expands it
    press './start; echo $? >status' Enter
    eventually test -s status
    equal "$(<status)" 2
    equal "$(wc -l <stderr)" 1
    contains "$(<stderr)" 'lathe run'
}

test_suspend() {
    open_shell 80 24 dp
    press ./start Enter
    see SIGMA
    press C-z
    see Stopped
    terminal_is_sane
    press fg Enter
    see SIGMA '> epsilon'
    press Down
    see '> delta'
}

test_terminate_checkpoints() {
    start_run
    kill -TERM "$(<pid)"
    see_exit 130
    run_holds last '.status == "stopped"'
}

test_crash_restores_the_terminal() {
    ulimit -c 0
    open_workbench 80 24
    press M
    see 'the mouse is on'
    kill -ABRT "$(<pid)"
    see_exit 134
}

test_hang_up_lets_a_run_finish() {
    start_run
    in_tmux kill-server
    lathe steer last lr=0.02 >/dev/null
    eventually run_holds last '.status == "running" and .config.lr == 0.02'
    lathe stop last >/dev/null
    eventually has_ended "$(<pid)"
}

test_hang_up_stops_a_paused_run() {
    start_run
    press Space
    see PAUSED
    in_tmux kill-server
    eventually has_ended "$(<pid)"
    run_holds last '.status == "stopped"'
}

test_idle_screen_sends_nothing() {
    with_toy
    lathe run toy.decay --json >/dev/null
    open_workbench 80 24 open last
    see_saved run
    in_tmux pipe-pane "cat >$PWD/sent"
    eventually has_settled
    equal "$(wc -c <sent)" 0
}

run_tests
