"""What every benchmark shares: the shape of a row, and ways to time things."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Row:
    """Lathe's time beside a peer's for the same work, or beside a budget where no peer exists."""

    name: str
    threads: int
    lathe_seconds: float
    peer: str
    peer_seconds: float
    goal: float | None = 1.0  # the least peer_seconds / lathe_seconds that is wanted, if any
    note: str = ""
    unit: str = "ms"  # "MB" where the figures are gigabytes of memory, and not seconds


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Time `work` after one warm-up call."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def environment_for(threads: int, runs: str) -> dict[str, str]:
    return {**os.environ, "LATHE_THREADS": str(threads), "LATHE_RUNS": runs}


def run_json(command: list[str | Path], threads: int) -> Any:
    """Run one of Lathe's programs on a scratch runs folder, and parse what it prints."""
    with tempfile.TemporaryDirectory() as runs:
        environment = environment_for(threads, runs)
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return json.loads(done.stdout)


def run_measured(command: list[str | Path], threads: int) -> tuple[Any, float, int]:
    """As run_json, and also the seconds and the peak bytes of memory that the program took.

    GNU time starts it, because a child of Python inherits Python's own peak.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        report = run_json(["time", "--format=%M", f"--output={peak.name}", *command], threads)
        return report, time.perf_counter() - start, int(peak.read()) * 1024
