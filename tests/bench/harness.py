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


def run_timed(command: list[str | Path], threads: int) -> tuple[Any, float]:
    """Run a program on a scratch runs folder: the JSON that it prints, and its seconds in all."""
    with tempfile.TemporaryDirectory() as runs:
        environment = environment_for(threads, runs)
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return json.loads(done.stdout), seconds


def run_json(command: list[str | Path], threads: int) -> Any:
    return run_timed(command, threads)[0]


def run_measured(command: list[str | Path], threads: int) -> tuple[Any, float, int]:
    """As run_timed, and also the peak bytes of memory that the program took.

    GNU time starts it, because a child of Python inherits Python's own peak.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        measured: list[str | Path] = ["time", "--format=%M", f"--output={peak.name}", *command]
        report, seconds = run_timed(measured, threads)
        return report, seconds, int(peak.read()) * 1024
