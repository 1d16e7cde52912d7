# shellcheck shell=bash
# For tests that drive the workbench in tmux. Each test has a server of its own, and waits for what
# it expects to see. UPDATE_SCREENS=1 rewrites the saved screens instead of comparing them.
# shellcheck source=/dev/null
source "$ROOT/tests/support/shell.sh"

in_tmux() { tmux -u -S "$sockets/tmux" "$@"; }

# Makes the tasks of tests/screen/toy.lua known. Their numbers are the same on every machine.
with_toy() {
    export XDG_CONFIG_HOME=$PWD/config
    mkdir -p config/lathe
    cp "$ROOT/tests/screen/toy.lua" config/lathe/init.lua
}

has_ended() { [[ ! -e /proc/$1 ]] || grep -q '^State:.*Z' "/proc/$1/status"; }

# Ends the workbench if the test has not, and fails if it wrote anything but its own messages.
close_workbench() {
    local status=$?
    [[ -n ${sockets-} ]] || return $status
    if [[ -s pid ]] && ! has_ended "$(<pid)"; then
        # Only a suspended one is continued: SIGCONT hangs LeakSanitizer while it stops the threads.
        local suspended
        suspended=$(grep -s '^State:.T' "/proc/$(<pid)/status" || true)
        kill -TERM "$(<pid)" 2>/dev/null || true
        [[ -z $suspended ]] || kill -CONT "$(<pid)" 2>/dev/null || true
        eventually has_ended "$(<pid)"
    fi
    in_tmux kill-server 2>/dev/null || true
    rm -rf "$sockets"
    sockets=
    if grep -v '^lathe: ' stderr >&2; then exit 1; fi
    return $status
}

# open_shell WIDTH HEIGHT ARGUMENT...: a terminal in which ./start runs the workbench. It leaves the
# files pid and stderr.
open_shell() {
    close_workbench
    trap close_workbench EXIT
    rm -f pid status
    sockets=$(mktemp -d /tmp/lathe-screen.XXXXXX)
    printf '#!/usr/bin/env bash\necho $$ >pid\nexec env %s %s 2>stderr\n' "${WITH-}" \
        "$(printf '%q ' "$LATHE" "${@:3}")" >start
    chmod +x start
    : >stderr
    in_tmux -f /dev/null set -g status off \; set -g default-terminal screen-256color \; \
        set -g set-clipboard on \; \
        new-session -d -x "$1" -y "$2" -c "$PWD" env PS1='ready> ' bash --norc --noediting
}

# open_workbench WIDTH HEIGHT ARGUMENT...: $WITH may hold NAME=value words for its environment.
open_workbench() {
    open_shell "$@"
    # shellcheck disable=SC2016 # the terminal's shell expands it
    press 'stty -g >before; ./start; s=$?; stty -g >after; echo $s >status' Enter
    eventually in_workbench
}

in_workbench() { [[ $(terminal_flag alternate_on) == 1 && -n $(screen) ]]; }
terminal_flag() { in_tmux display-message -p "#{$1}"; }
screen() { in_tmux capture-pane -p; }
resize() { in_tmux resize-window -x "$1" -y "$2"; }

# press KEY...: tmux's names for keys; any other word is typed.
press() { in_tmux send-keys -- "$@"; }

paste_text() { in_tmux set-buffer -- "$1" \; paste-buffer -p -d; }

shows() {
    local now part
    now=$(screen)
    for part; do contains "$now" "$part"; done
}
hides() { lacks "$(screen)" "$1"; }

# see TEXT...: waits until one screen holds them all.
see() { eventually shows "$@"; }
see_no() { eventually hides "$1"; }

# Run ids and times differ from one test run to the next.
steady_screen() {
    local dir masks=(-e 's/ +ran for [0-9.ms]+$//')
    for dir in "$LATHE_RUNS"/*; do
        [[ ! -d $dir ]] || masks+=(-e "s/${dir##*/}/RUN_ID/g")
    done
    screen | sed -E "${masks[@]}"
}
matches_saved() { diff -u "$ROOT/tests/screen/saved/$1.txt" <(steady_screen) >&2; }
has_settled() { [[ $(screen) == "$(sleep 2 && screen)" ]]; }

# see_saved NAME: waits until the whole screen is tests/screen/saved/NAME.txt.
see_saved() {
    if [[ -n ${UPDATE_SCREENS-} ]]; then
        eventually has_settled
        steady_screen >"$ROOT/tests/screen/saved/$1.txt"
    fi
    eventually matches_saved "$1"
}

# see_exit STATUS: and that the terminal is as it was found.
see_exit() {
    eventually test -s status
    equal "$(<status)" "$1"
    equal "$(<after)" "$(<before)"
    eventually terminal_is_sane
}
terminal_is_sane() {
    equal "$(terminal_flag alternate_on)$(terminal_flag cursor_flag)$(terminal_flag mouse_any_flag)" 010
}

# run_holds RUN JQ_CONDITION
run_holds() { holds "$(lathe show "$1" --json)" "$2"; }
run_id() { lathe show "$1" --json | jq -r .run; }
journal_of() { jq -s . "$LATHE_RUNS/$(run_id "$1")/journal.jsonl"; }
