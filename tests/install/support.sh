# shellcheck shell=bash
# What every way of installing must give. The tests run in a scratch folder, away from the tree.
# shellcheck source=tests/support/screen.sh
. "$ROOT/tests/support/screen.sh"

# open_terminal COMMAND...: it closes when the calling shell ends.
open_terminal() {
    sockets=$(mktemp -d /tmp/lathe-screen.XXXXXX)
    trap 'in_tmux kill-server; rm -rf "$sockets"' EXIT
    in_tmux -f /dev/null new-session -d -x 80 -y 24 "$@"
}

# A make of its own: it takes neither the settings nor the jobs of the one that runs the tests.
fresh_make() { env -u MAKEFLAGS -u MAKELEVEL -u BUILD make --no-print-directory "$@"; }

runs_a_demo() {
    holds "$(lathe run dp.train --json --quiet)" '.status == "done" and .results.accuracy > 0.8'
    lathe export last loss --png --out loss.png >/dev/null
    contains "$(head -c 4 loss.png | tail -c 3)" PNG
    holds "$(lathe doctor --json)" 'all(.checks[]; .status != "problem")'
}

plays_a_lesson() {
    lathe lesson dp --play --out screens >/dev/null
    contains "$(cat screens/dp-*.txt)" epsilon
}

# links_programs PREFIX: the manual's example as C, and the program of tests/compat as C++.
links_programs() {
    local flags
    flags=$(pkg-config --cflags --libs lathe)
    equal "lathe $(pkg-config --modversion lathe)" "$(lathe --version)"
    # shellcheck disable=SC2016 # the backquotes are Markdown
    sed -n '/^```c$/,/^```$/{/```/!p}' "$1/share/doc/lathe/docs/library.md" >example.c
    cp "$ROOT/tests/compat/program.c" program.cpp
    eval "cc -std=c99 -Wall -Wextra -pedantic -Werror example.c $flags -o example"
    eval "c++ -Wall -Wextra -pedantic -Werror program.cpp $flags -o program"
    [[ $(./example) =~ ^accuracy\ (0\.[7-9]|1\.0) ]]
    equal "$(./program)" "the library works"
}

# has_its_manual PREFIX
has_its_manual() {
    local page word
    page=$(MANWIDTH=200 man --warnings -M "$1/share/man" lathe 2>man.err)
    equal "$(cat man.err)" ""
    for word in $(lathe list --json | jq -r '.[].task') replay --tensorboard LATHE_THREADS 130; do contains "$page" "$word"; done
    lathe script "$1/share/doc/lathe/lua/examples/tabulate.lua" >/dev/null
}

# completes PREFIX: each shell, with the installed file.
completes() {
    # shellcheck disable=SC2016 # for the inner shells
    {
        equal "$(bash -c '. "$0"; COMP_LINE="lathe run dp.tr" COMP_POINT=15; _lathe; echo "${COMPREPLY[@]}"' \
            "$1/share/bash-completion/completions/lathe")" dp.train
        contains "$(fish --no-config -c 'set fish_complete_path $argv[1]; complete -C "lathe run dp.tr"' \
            "$1/share/fish/vendor_completions.d")" dp.train
    }
    # zsh completes only at a terminal.
    # shellcheck disable=SC2016 # zsh expands it
    printf 'fpath=(%q $fpath)\nautoload compinit\ncompinit -u -D\nPS1="ready> "\n' "$(dirname "$1"/share/zsh/*/_lathe)" >.zshrc
    (
        open_terminal env ZDOTDIR="$PWD" zsh -d
        see "ready>"
        press "lathe run dp.tr" Tab
        see "lathe run dp.train"
    )
}

# works PREFIX: with its program on the PATH, and its library where pkg-config looks.
works() {
    LATHE=lathe
    lathe() { command lathe "$@"; }
    equal "$(realpath "$(type -P lathe)")" "$(realpath "$1/bin/lathe")"
    runs_a_demo
    plays_a_lesson
    links_programs "$1"
    has_its_manual "$1"
    completes "$1"
}
