#!/usr/bin/env bash
# Usage: run.sh PROGRAM SECONDS|quick [TARGET...]     (through `make fuzz` and `make fuzz-quick`)
# Runs targets one after another. A timed session keeps its corpus for the next. A quick one starts
# from the seeds alone, with a fixed random seed and number of inputs.
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
program=$(realpath "$1") length=$2
kept=$(dirname "$program")/../fuzz
shift 2
(($#)) || read -rd '' -a all < <(FUZZ_TARGET='' "$program")
work=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d) # runs sync their files
trap 'rm -rf "$work"' EXIT
mkdir -p "$kept/found" && kept=$(realpath "$kept") && cd "$work" || exit
export OPENBLAS_NUM_THREADS=1 UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=8:allocator_may_return_null=1

quick_runs() {
    case $1 in
    inputs | models | resume) echo 150 ;;
    folder | view | tokenizer | robot | hub) echo 600 ;;
    *) echo 5000 ;;
    esac
}

status=0
for target in "${all[@]}" "$@"; do
    seeds=$here/seeds/$target log=$kept/$target.log
    [[ -d $seeds ]] || { echo "there is no target '$target'; see $here/seeds" >&2 && exit 2; }
    options=(-timeout=60 -rss_limit_mb=2048 -malloc_limit_mb=1024 -print_final_stats=1 -reload=0
        "-artifact_prefix=$kept/found/$target-")
    [[ ! -f $here/words/$target.dict ]] || options+=("-dict=$here/words/$target.dict")
    if [[ $length == quick ]]; then # addresses differ between runs, so comparisons give no hints
        corpus=$work/corpus-$target
        options+=(-seed=1 "-runs=$(quick_runs "$target")" -use_cmp=0)
        export FUZZ_STEADY=$seeds
    else
        corpus=$kept/corpus/$target
        options+=("-max_total_time=$length")
    fi
    mkdir -p "$corpus"
    largest=$(wc -c "$seeds"/* | awk '$2 != "total" && $1 > most { most = $1 } END { print most }')
    TIMEFORMAT='%U %S'
    if { time FUZZ_TARGET=$target "$program" "${options[@]}" "-max_len=$((largest + 2048))" \
        "$corpus" "$seeds" </dev/null >"$log" 2>&1; } 2>"$work/time"; then
        verdict='ok  '
    else
        verdict=FAIL status=1
        grep -avE '^(#[0-9]|INFO|stat::|base64|0x)' "$log" | cut -c 1-200 | head -n 40
    fi
    printf '%s  %s (%s inputs, %s s of CPU)\n' "$verdict" "$target" \
        "$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" \
        "$(awk '{ printf "%.1f", $1 + $2 }' "$work/time")"
done
((status == 0)) || echo "The inputs that failed are in $kept/found."
exit $status
