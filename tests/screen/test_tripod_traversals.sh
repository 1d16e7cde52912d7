#!/usr/bin/env bash
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

test_arrows_move_a_latent_during_a_run_and_after_it() {
    open_workbench 80 24 tripod.train preset=smoke image_size=8 levels=5 score_rows=2k steps=100k pace=20
    see sprites
    press r
    see RUNNING
    press 2 Tab
    see 'Traversals of image 0'
    press Down Right
    see ', 1] -0.5' 'encoded'
    press x
    see ':-0.5' holding
    lathe stop last >/dev/null
    see STOPPED
    press Right ')'
    see ', 2] 0' 'Traversals of image 1'
}

run_tests
