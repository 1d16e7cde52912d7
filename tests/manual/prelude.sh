# shellcheck shell=bash
# Read before each shell block of the manual. `lathe` here runs the command as it is written, with
# less work: test_manual.lua checks the values that this overrides.
set -eE -o pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR

# Sizes that the manual sets, which the smoke preset would leave as they are.
declare -A smaller=(
    [advtrain_steps]=2 [bootstrap]=2 [classifier_steps]=2 [eot]=1 [image_size]=28 [limit]=8 [pre_steps]=2
    [repeats]=2 [retune_steps]=2 [steps]=2 [test_episodes]=2 [test_limit]=16
)

shrink() {
    local word key
    words=()
    for word in "$@"; do
        key=${word%%=*}
        if [[ $word == ?*=* && ${word#*=} != 0 && ${smaller[$key]-} ]]; then word=$key=${smaller[$key]}; fi
        words+=("$word")
    done
    # A block that forks at a step needs the run at its full length.
    if grep -q -e ' --at [1-9]' "$0"; then
        words=("$@")
    elif [[ $1 == run || $1 == sweep ]] || "$LATHE" describe "$1" &>/dev/null; then
        words+=(preset=smoke)
    fi
    # Without a terminal, a lesson can only be played.
    [[ $1 != lesson || ${2--} == -* || $* =~ --play|--prepare ]] || words+=(--play)
    [[ " $* " != *" --backend slurm "* ]] || words+=(--dry-run)
}

lathe() {
    shrink "$@"
    if [[ " $* " == *" selector=human "* ]]; then
        at_a_terminal "${words[@]}"
    else
        "$LATHE" "${words[@]}"
    fi
}

# With a person who always answers 1. A process substitution would be a second child of `script`,
# which can take its end for the command's and then hang.
at_a_terminal() {
    script -qec "$(printf '%q ' "$LATHE" "$@")" /dev/null <<<"$(printf '1\n%.0s' {1..20})"
}

# The runner puts these around a command that the next one steers, and around that one.
in_the_background() {
    shrink "${@:2}"
    "$LATHE" "${words[@]}" pace=1 &
    steered=$!
    trap 'kill "$steered" 2>/dev/null || true' EXIT
    until [[ $("$LATHE" show last --json 2>/dev/null) == *'"status": "running"'* ]]; do
        kill -0 "$steered"
        sleep 0.05
    done
}

then_to_its_end() {
    "$@"
    "$LATHE" steer last pace=0
    wait "$steered"
}
