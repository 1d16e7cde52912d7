# shellcheck shell=bash
# Names with escapes in them, in the bytes that the workbench sends to its terminal.
# shellcheck source=tests/support/screen.sh
. "$ROOT/tests/support/screen.sh"

# A window title, text blinking by ESC and by C1, a right-to-left override, and a shell's syntax.
odd=$'\e]0;t\a\e[5m\xc2\x9b5m\xe2\x80\xae\'$(touch ran)'

test_names_stay_text_on_screen_and_in_the_copied_command() {
    local file="a$odd.csv" row live
    printf 'x,"y%s"\n' "$odd" >"$file"
    for row in {1..40}; do printf '%d,"c%d%s"\n' "$row" $((row % 2)) "$odd"; done >>"$file"
    open_shell 120 36 dp.train "data=$file" "target=y$odd" preset=smoke
    in_tmux pipe-pane "cat >'$PWD/sent'"
    press ./start Enter
    see 'y\x1b]0;t' '40 rows'
    press y
    see copied
    holds "$(eval "$(in_tmux show-buffer) --json --name \"n\$odd\"")" '.status == "done"'
    equal "$(lathe show last --json | jq -r .config.target)" "y$odd"
    test ! -e ran
    press r
    see DONE
    press ']' t ']' t ']' t ']' t q q
    see 'n\x1b]0;t'
    press C-c
    eventually grep -qaF $'\e[?1049l' sent
    for live in $'\e]0;t' $'\e[5m' $'\xc2\x9b' $'\xe2\x80\xae'; do
        ! LC_ALL=C grep -qaF "$live" sent || fail "the terminal was sent ${live@Q}"
    done
}

run_tests
