"""A step of Lathe's beside the same step in PyTorch, in turns, because a machine's speed drifts."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Row, run_json

TURNS, TURN_SECONDS = 5, 0.15


def run_sample(command: list[str | Path]) -> tuple[Any, dict[str, Any]]:
    """Run a program whose last argument is a file for its inputs: its report, and those tensors."""
    from safetensors.torch import load

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sample.safetensors"
        return run_json([*command, path], threads=1), load(path.read_bytes())


def load_weights(module: Any, sample: dict[str, Any], prefix: str = "") -> Any:
    module.load_state_dict({name: sample[prefix + name] for name in module.state_dict()})
    return module


def require_close(ours: Any, theirs: Any, tolerance: float) -> None:
    """Within `tolerance` of the largest number."""
    import numpy as np

    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def step_seconds(step: Callable[[], object]) -> float:
    step()
    times = [time.perf_counter()]
    while len(times) < 4 or times[-1] - times[0] < TURN_SECONDS:
        step()
        times.append(time.perf_counter())
    return statistics.median(end - start for start, end in zip(times, times[1:], strict=False))


def rows_in_turns(
    name: str,
    lathe_seconds: Callable[[int], float],
    torch_step: Callable[[], object],
    goal: float | None,
    note: str,
    peer: str = "PyTorch",
) -> list[Row]:
    """At one thread and at two; `lathe_seconds` takes that number."""
    import torch

    times: dict[int, list[tuple[float, float]]] = {1: [], 2: []}
    for threads in [*times] * TURNS:
        torch.set_num_threads(threads)
        times[threads].append((lathe_seconds(threads), step_seconds(torch_step)))
    rows = []
    for threads, pairs in times.items():
        ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
        rows.append(Row(name, threads, ours, peer, theirs, goal, note))
    return rows


def program_seconds(command: list[str | Path]) -> Callable[[int], float]:
    """For a program that prints the seconds of its repeats under "seconds"."""
    return lambda threads: float(statistics.median(run_json(command, threads)["seconds"]))
