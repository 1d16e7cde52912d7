#!/usr/bin/env bash
# shellcheck source=tests/support/screen.sh
source "$ROOT/tests/support/screen.sh"

test_from_the_model_to_one_weight_and_a_typed_formula() {
    lathe run prune.apply preset=smoke metric=magnitude pattern=2:4 out=pruned >/dev/null 2>&1
    WITH='LC_ALL=C NO_COLOR=1' open_workbench 80 24 open last
    see 'All matrices: magnitude' '% of squared weight removed'
    press Tab j l Enter
    see '1.self_attn.k_proj' '50% removed, 2:4' 'tiles of'
    press Enter
    see '# kept' ' |'
    press j l
    see '[1, 1]' '/4'
    press +
    see 'in brackets: removed'
    press - i C-u 'W*cube(G)'
    see Preview '  ^' "column 3: unknown name 'cube'"
    press C-u 'W*G' Enter
    see ' G ' '(run: ' 'P run it'
    press i C-u X Escape
    see '| W*G' 'v show'
    press v v v
    see "A W*G  B the run's own" differ 'B only'
    press e
    see 'saved prune.apply'
    grep -q only_b prune.apply-*-mask.csv
    run_holds last '.config.metric == "magnitude"'
    press Escape
    see 'tiles of'
    press Escape
    see 'Preview: W*G, ppl'
    press P
    see 'metric=W*G'
    press n
    eventually run_holds last '.config.metric == "W*G" and .status != "failed" and .config.out == null'
}

test_a_live_run_is_previewed_in_colour_and_not_steered() {
    open_workbench 130 40 prune.apply preset=smoke metric=magnitude pace=0.5
    see magnitude
    press r
    see RUNNING
    press Space 3
    see PAUSED 'Preview: 0.self_attn.q_proj' '50% removed' '▀▀▀▀'
    press ')'
    see_no '50% removed'
    see ', ppl '
    contains "$(in_tmux capture-pane -p -e)" '48;5;'
    run_holds last '.config.sparsity == 0.5'
    resize 20 5
    resize 100 30
    see 'Preview: 0.self_attn.q_proj' 'tiles of'
}

test_pictures_are_selected_and_enlarged() {
    export XDG_CONFIG_HOME=$PWD/config
    mkdir -p config/lathe
    cat >config/lathe/init.lua <<'END'
lathe.task({ name = "toy.pictures", summary = "two dots", run = function(run)
    local function dot(column, caption, frame)
        return { column = column, width = 2, height = 2, pixels = { 1, 0, 0, 1 }, caption = caption, frame = frame }
    end
    run:show("dots", { kind = "images", columns = { "clean", "attacked" }, pictures = { dot(0, "boot", "good"), dot(1, "bag", "bad") } })
end })
END
    lathe script <(echo 'lathe.run("toy.pictures")') >/dev/null 2>&1
    open_workbench 80 24 open last
    see '✓ boot' '✗ bag' attacked
    press Tab l l
    see '[0, attacked] bag'
    press Enter
    see_no boot
    press Escape
    see '✓ boot'
}

run_tests
