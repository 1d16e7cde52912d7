"""Usage: main.py BUILD [NAME...]

Each bench_*.py beside this file has BENCHMARKS, which maps a name to a function from the build
folder to a list of rows. This runs them in turn, prints a table and writes BUILD/bench.json.
"""

import importlib
import json
import sys
from dataclasses import asdict
from pathlib import Path

from harness import Row


def show(row: Row) -> None:
    ratio = row.peer_seconds / row.lathe_seconds
    verdict = "beside"
    if row.goal is not None:
        verdict = f"{'meets' if ratio >= row.goal else 'MISSES'} {row.goal:.3g}x of"
    print(
        f"{row.name:<16}{row.threads:>4}{row.lathe_seconds * 1e3:>11.4g}"
        f"{row.peer_seconds * 1e3:>11.5g}{ratio:>9.3g}x  {verdict} {row.peer}"
        + (f", in {row.unit}" if row.unit != "ms" else "")
        + (f"; {row.note}" if row.note else ""),
        flush=True,
    )


def main() -> None:
    build, wanted = Path(sys.argv[1]).resolve(), sys.argv[2:]
    benchmarks = {}
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        benchmarks.update(importlib.import_module(path.stem).BENCHMARKS)
    if unknown := [name for name in wanted if name not in benchmarks]:
        sys.exit(f"no benchmark named {unknown[0]}; choose from {', '.join(benchmarks)}")
    print(f"{'name':<13}{'threads':>7}{'Lathe ms':>11}{'peer ms':>11}{'ratio':>10}")
    rows, failed = [], []
    for name in wanted or benchmarks:
        try:
            for row in benchmarks[name](build):
                show(row)
                rows.append(asdict(row))
        except RuntimeError as error:
            print(f"{name:<16} FAILED: {error}", flush=True)
            failed.append(name)
    (build / "bench.json").write_text(json.dumps(rows, indent=2) + "\n")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
