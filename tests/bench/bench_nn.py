"""A training step of an MLP: a small one, where each op's bookkeeping counts, and a wide one."""

import itertools
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Row, run_json
from turns import load_weights, program_seconds, require_close, rows_in_turns, run_sample

COMPARED_STEPS = 20


def mlp_rows(
    build: Path, name: str, shape: tuple[int, int, int], steps: int, goal: float
) -> list[Row]:
    import torch
    from torch import nn

    inputs, width, batch = shape
    program: list[str | Path] = [build / "tests/bench/bench_mlp", *map(str, shape)]
    report, sample = run_sample([*program, str(COMPARED_STEPS)])
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    model = load_weights(nn.Sequential(*hidden, nn.Linear(width, 10)), sample)
    adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
    x, y = sample["x"], sample["y"]

    def step(rows: torch.Tensor) -> Any:
        adam.zero_grad()
        loss = nn.functional.cross_entropy(model(x.index_select(0, rows)), y.index_select(0, rows))
        torch.autograd.backward(loss)
        adam.step()
        return loss

    losses = [step(rows).item() for rows in torch.tensor(report["rows"]).split(batch)]
    require_close(report["losses"], losses, 1e-3)
    batches: Iterator[torch.Tensor] = itertools.chain.from_iterable(
        torch.randperm(len(x)).split(batch) for _ in itertools.count()
    )
    note = f"{inputs}-{width}-{width}-10, batch {batch}; the first {COMPARED_STEPS} losses agree"
    lathe = program_seconds([*program, str(steps)])
    return rows_in_turns(
        name, lathe, lambda: step(next(batches)), goal, note, "PyTorch with fused Adam"
    )


def mlp_small(build: Path) -> list[Row]:
    return mlp_rows(build, "mlp-small", (64, 64, 32), 1280, 10)


def mlp_wide(build: Path) -> list[Row]:
    return mlp_rows(build, "mlp-wide", (784, 256, 128), 32, 1.3)


def logging(build: Path) -> list[Row]:
    repeats = run_json([build / "tests/bench/bench_nn", "20000"], threads=1)
    # The machine's speed drifts by more than the cost, so each turn is set against its neighbour.
    turns = zip(repeats["in_run"], repeats["alone"], strict=True)
    alone = statistics.median(repeats["alone"])
    in_run = alone * statistics.median(logged / plain for logged, plain in turns)
    note = f"logging every step, and checkpoints, cost {in_run / alone - 1:.1%}"
    return [Row("logging", 1, in_run, "the same steps with no run", alone, 1 / 1.05, note)]


BENCHMARKS = {"mlp-small": mlp_small, "mlp-wide": mlp_wide, "logging": logging}
