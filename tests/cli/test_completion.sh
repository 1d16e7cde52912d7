#!/usr/bin/env bash
# Shell completion. zsh and fish are tried where they are installed.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"

offers() { equal "$(lathe completion bash -- "${@:2}" | cut -f1 | paste -sd' ')" "$1"; }

# What bash would put in place of the end of the line.
in_bash() {
    COMP_LINE="$LATHE $1" bash -c 'source <("$0" completion bash); COMP_POINT=${#COMP_LINE}; _lathe; echo "${COMPREPLY[*]}"' "$LATHE"
}

test_candidates_come_from_the_tables() {
    offers 'sweep sweeps' swe
    offers 'probe.folds probe.walk' run probe.
    offers '--partition' sweep probe.walk --par
    offers '' run probe.walk --par
    offers 'local slurm' sweep probe.walk --backend ''
    offers 'steps= stall=' run probe.walk --name x st
    offers 'preset=smoke,demo' sweep probe.walk preset=smoke,d
    offers 'secure=true secure=false' probe.walk secure=
    refuses 2 "unknown shell 'csh'" completion csh
}

test_runs_sweeps_and_their_keys() {
    lathe run probe.walk preset=smoke --name zz-run --runs elsewhere >/dev/null
    lathe sweep probe.walk preset=smoke --name zz-sweep --runs elsewhere >/dev/null
    offers 'zz-run zz-sweep' show --runs elsewhere zz-
    offers 'zz-run' fork --runs elsewhere zz-
    offers 'shove=' steer zz-run --runs elsewhere s
}

# shellcheck disable=SC2016 # the name must stay text
test_bash_completes_values_and_quotes_names() {
    mkdir tables && touch 'tables/a b$(touch expanded).csv'
    equal "$(in_bash 'run probe.walk preset=s')" smoke
    equal "$(in_bash 'run probe.walk data=ta')" tables/
    equal "$(in_bash 'run probe.walk data=tables/a\ b')" 'tables/a\ b\$\(touch\ expanded\).csv'
    equal "$(in_bash 'completion ')" 'bash zsh fish'
    [[ ! -e expanded ]]
}

if command -v fish >/dev/null; then
    test_fish() {
        ln -s "$LATHE" lathe
        equal "$(PATH=$PWD:$PATH fish --no-config -c 'lathe completion fish | source; complete -C "lathe run probe.walk preset=s"')" preset=smoke
    }
fi

if command -v zsh >/dev/null; then
    test_zsh() {
        # shellcheck source=tests/support/screen.sh
        . "$ROOT/tests/support/screen.sh"
        ln -s "$LATHE" lathe
        open_shell 80 24
        press "PATH=$PWD:\$PATH exec zsh -f" Enter
        press 'autoload compinit; compinit -u -D; source <(lathe completion zsh); clear; echo rea""dy!' Enter
        see 'ready!'
        press 'lathe run probe.w' Tab pres Tab s Tab
        see 'lathe run probe.walk preset=smoke'
    }
fi

run_tests
