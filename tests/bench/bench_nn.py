"""One training step of a small MLP, where the cost of each op's bookkeeping decides the speed."""

import statistics
from pathlib import Path

from harness import Row, median_seconds, run_json

ROWS, BATCH, STEPS = 2048, 32, 640


def torch_step_seconds(fused: bool) -> float:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    model = torch.nn.Sequential(linear(64, 64), relu(), linear(64, 64), relu(), linear(64, 10))
    adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=fused)
    inputs, labels = torch.randn(ROWS, 64), torch.randint(10, (ROWS,))

    def train() -> None:
        for _ in range(STEPS * BATCH // ROWS):
            for rows in torch.randperm(ROWS).split(BATCH):
                adam.zero_grad()
                torch.nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
                adam.step()

    return median_seconds(train) / STEPS


def mlp_small(build: Path) -> list[Row]:
    # Ten times the steps, so that both sides are timed for about as long.
    repeats = run_json([build / "tests/bench/bench_nn", str(10 * STEPS)], threads=1)
    lathe = statistics.median(repeats["alone"])
    default, fused = torch_step_seconds(fused=False), torch_step_seconds(fused=True)
    note = f"64-64-64-10, batch 32; {default / lathe:.3g}x of its default Adam"
    return [Row("mlp-small", 1, lathe, "PyTorch with fused Adam", fused, goal=10, note=note)]


def logging(build: Path) -> list[Row]:
    repeats = run_json([build / "tests/bench/bench_nn", "20000"], threads=1)
    # The machine's speed drifts by more than the cost, so each turn is set against its neighbour.
    turns = zip(repeats["in_run"], repeats["alone"], strict=True)
    alone = statistics.median(repeats["alone"])
    in_run = alone * statistics.median(logged / plain for logged, plain in turns)
    note = f"logging every step, and checkpoints, cost {in_run / alone - 1:.1%}"
    return [Row("logging", 1, in_run, "the same steps with no run", alone, 1 / 1.05, note)]


BENCHMARKS = {"mlp-small": mlp_small, "logging": logging}
