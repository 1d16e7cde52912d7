"""Reading 200 MB of numbers beside pandas, with the quicker of its two fast engines."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Row, run_measured

BYTES, COLUMNS, DIFFERENT_ROWS = 200e6, 50, 20_000
# Rounded, and as pandas itself writes a double.
FORMATS = {"csv": ("six decimals", "{:.6f}"), "csv-17-digits": ("all digits", "{!r}")}


def write_table(path: Path, form: str) -> Any:
    """Repeats a block of normal draws, and returns the correctly rounded values of the file."""
    import numpy as np

    draws = np.random.default_rng(0).normal(size=(DIFFERENT_ROWS, COLUMNS))
    cells = [list(map(form.format, row)) for row in draws.tolist()]
    block = "".join(",".join(row) + "\n" for row in cells)
    copies = round(BYTES / len(block))
    with path.open("w") as file:
        file.write(",".join(f"x{i}" for i in range(COLUMNS)) + "\n")
        file.writelines([block] * copies)
    return np.tile([list(map(float, row)) for row in cells], (copies, 1))


def checksum(values: Any) -> int:
    """As in bench_csv.c."""
    import numpy as np

    bits = values.ravel(order="F").view(np.uint64)
    return int(bits @ np.arange(1, 2 * bits.size, 2, dtype=np.uint64))


def pandas_seconds(path: Path, engine: str, values: Any) -> float:
    import numpy as np
    import pandas as pd

    start = time.perf_counter()
    frame = pd.read_csv(path, engine=engine, dtype="float64")
    seconds = time.perf_counter() - start
    if not np.allclose(frame.sum().to_numpy(), values.sum(axis=0), rtol=1e-9):
        raise RuntimeError(f"pandas's {engine} engine read other numbers")
    return seconds


def lathe_seconds_and_peak(build: Path, path: Path, threads: int, wanted: Any) -> tuple[float, int]:
    report, _, peak = run_measured([build / "tests/bench/bench_csv", path], threads)
    if [report["shape"], report["checksum"]] != wanted:
        raise RuntimeError("Lathe's numbers are not the correctly rounded ones")
    return report["seconds"], peak


def format_rows(build: Path, name: str, path: Path) -> list[Row]:
    import pandas as pd
    import pyarrow

    words, form = FORMATS[name]
    values = write_table(path, form)
    wanted = [list(values.shape), checksum(values)]
    rows, peak = [], 0
    for threads in (1, 2):
        pyarrow.set_cpu_count(threads)
        pd.set_option("mode.max_threads", threads)
        ours = [lathe_seconds_and_peak(build, path, threads, wanted) for _ in range(5)]
        peak = max(peak, *(used for _, used in ours))
        theirs = {
            engine: statistics.median(pandas_seconds(path, engine, values) for _ in range(3))
            for engine in ("c", "pyarrow")
        }
        best, other = sorted(theirs, key=theirs.__getitem__)
        note = f"{words}, {len(values):,} x {COLUMNS}; engine={other} takes {theirs[other]:.2f} s"
        lathe = statistics.median(seconds for seconds, _ in ours)
        rows.append(Row(name, threads, lathe, f"pandas (engine={best})", theirs[best], 2, note))
    budget = "twice the table's numbers"
    return [*rows, Row(f"{name}-memory", 2, peak / 1e9, budget, 2 * values.nbytes / 1e9, unit="MB")]


def csv(build: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [row for name in FORMATS for row in format_rows(build, name, Path(folder) / "t.csv")]


BENCHMARKS = {"csv": csv}
