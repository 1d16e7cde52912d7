"""Usage: main.py BUILD [NAME...]

Each bench_*.py beside this file has BENCHMARKS, which maps a name to a function from the build
folder to a list of rows. This runs them in turn and prints a table. BUILD/bench.json gets the
times, and BUILD/bench-details.json every row with its goal and note, those of memory too.

A NAME with a minus before it is left out.
"""

import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from harness import Row
from machine_facts import handicaps, kernels_in_use

Benchmark = Callable[[Path], list[Row]]

ONLY_BY_NAME = ("demos",)  # every task to its end takes minutes
TIME_KEYS = ("name", "threads", "lathe_seconds", "peer", "peer_seconds")


def gain_of(row: Row, earlier: list[Row]) -> float | None:
    """How many times as fast as on one thread. Rows of one name pair up in their order."""
    alone, before = (
        [each for each in earlier if (each.name, each.threads) == (row.name, threads)]
        for threads in (1, row.threads)
    )
    if row.unit != "ms" or len(before) >= len(alone):
        return None
    return alone[len(before)].lathe_seconds / row.lathe_seconds


def misses(row: Row) -> bool:
    return row.goal is not None and row.peer_seconds / row.lathe_seconds < row.goal


def show(row: Row, gain: float | None) -> None:
    verdict = "beside"
    if row.goal is not None:
        verdict = f"{'MISSES' if misses(row) else 'meets'} {row.goal:.3g}x of"
    print(
        f"{row.name:<22}{row.threads:>2}{row.lathe_seconds * 1e3:>11.5g}"
        f"{row.peer_seconds * 1e3:>11.5g}{row.peer_seconds / row.lathe_seconds:>9.3g}x"
        + (f"{gain:>6.2f}x" if gain else " " * 7)
        + f"  {verdict} {row.peer}"
        + (f", in {row.unit}" if row.unit != "ms" else "")
        + (f"; {row.note}" if row.note else ""),
        flush=True,
    )


def save(build: Path, rows: list[Row]) -> None:
    times = [{key: getattr(row, key) for key in TIME_KEYS} for row in rows if row.unit == "ms"]
    for name, value in (("bench", times), ("bench-details", [asdict(row) for row in rows])):
        (build / f"{name}.json").write_text(json.dumps(value, indent=2) + "\n")


def choose(words: list[str]) -> dict[str, Benchmark]:
    known: dict[str, Benchmark] = {}
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        known.update(importlib.import_module(path.stem).BENCHMARKS)
    if unknown := [word for word in words if word.removeprefix("-") not in known]:
        sys.exit(f"no benchmark named {unknown[0]}; choose from {', '.join(known)}")
    named = [word for word in words if word in known]
    names = named or [name for name in known if name not in ONLY_BY_NAME]
    return {name: known[name] for name in names if f"-{name}" not in words}


def main() -> None:
    build, benchmarks = Path(sys.argv[1]).resolve(), choose(sys.argv[2:])
    print(*kernels_in_use(build), *handicaps(), "", sep="\n")
    print(f"{'name':<17}{'threads':>7}{'Lathe ms':>11}{'peer ms':>11}{'ratio':>10}{'gain':>7}")
    rows: list[Row] = []
    failed, took = [], {}
    for name, benchmark in benchmarks.items():
        start = time.perf_counter()
        try:
            for row in benchmark(build):
                show(row, gain_of(row, rows))
                rows.append(row)
        except (RuntimeError, AssertionError, OSError, subprocess.SubprocessError) as error:
            print(f"{name:<22} FAILED: {error}", flush=True)
            failed.append(name)
        took[name] = time.perf_counter() - start
        save(build, rows)
    longest = sorted(took, key=took.__getitem__, reverse=True)[:8]
    print(f"\n{sum(took.values()):.0f} s:", ", ".join(f"{n} {took[n]:.0f} s" for n in longest))
    if missed := dict.fromkeys(row.name for row in rows if misses(row)):
        print(f"short of a goal: {', '.join(missed)}")
    for warning in handicaps():
        print(warning)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
