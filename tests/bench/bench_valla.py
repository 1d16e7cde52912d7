"""A VaLLA step beside the same computation in PyTorch, and its cost as the rows grow."""

import math
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Row, run_json
from turns import load_weights, program_seconds, require_close, rows_in_turns, run_sample

ROWS, BATCH, INPUTS = 1000, 100, 8


def arch_of(widths: list[int]) -> str:
    return "".join(f"linear:{width},tanh," for width in widths) + "linear:1"


def torch_stepper(widths: list[int], points: int, sample: Any) -> Callable[[Any, int], Any]:
    """The same layerwise kernel, from autograd, in float64, with fused Adam."""
    import torch

    sizes = [INPUTS, *widths, 1]
    layers = [torch.nn.Linear(a, b).double() for a, b in zip(sizes, sizes[1:], strict=False)]
    for i, layer in enumerate(layers):
        load_weights(layer, sample, f"{2 * i}.").requires_grad_(False)
    x, y = sample["x"], sample["y"][:, 0]
    eye = torch.eye(points).double()
    z, lower, scales = x[:points].clone(), eye.clone(), torch.zeros(2).double()
    adam = torch.optim.Adam([p.requires_grad_() for p in (z, lower, scales)], lr=0.01, fused=True)
    Factors = list[tuple[torch.Tensor, torch.Tensor]]

    def linearise(a: torch.Tensor, movable: bool) -> tuple[torch.Tensor, Factors]:
        inputs: list[torch.Tensor] = []
        outputs: list[torch.Tensor] = []
        for layer in layers:
            a = outputs[-1].tanh() if outputs else a
            inputs.append(a if movable else a.detach())
            outputs.append(layer(a))
        deltas = torch.autograd.grad(outputs[-1].sum(), outputs, create_graph=movable)
        return outputs[-1].detach()[:, 0], list(zip(inputs, deltas, strict=True))

    def kernel(left: Factors, right: Factors) -> torch.Tensor:
        terms = [(a @ b.T + 1) * (d @ e.T) for (a, d), (b, e) in zip(left, right, strict=True)]
        return sum(terms[1:], terms[0])

    def step(rows: torch.Tensor, all_rows: int) -> Any:
        f, at = linearise(x[rows].requires_grad_(), False)
        _, anchors = linearise(z, True)
        prior, noise, tril = (2 * scales[0]).exp(), scales[1].exp(), lower.tril()
        root = torch.linalg.cholesky(eye + tril.T @ kernel(anchors, anchors) @ (prior * tril))
        inverse = torch.linalg.solve_triangular(root, eye, upper=False)
        white = kernel(at, anchors) @ (prior * tril) @ inverse.T
        own = sum((a.square().sum(1) + 1) * d.square().sum(1) for a, d in at)
        spread = (prior * own - white.square().sum(1)).relu() + noise
        kl = root.diagonal().log().sum() + (inverse.square().sum() - points) / 2
        cost = ((y[rows] - f).square() / spread + (2 * math.pi * spread).log()).sum() / 2
        adam.zero_grad()
        objective = all_rows / BATCH * cost + kl
        objective.backward()
        adam.step()
        return objective

    return step


def step_rows(build: Path, name: str, widths: list[int], points: int, steps: int) -> list[Row]:
    import torch

    program: list[str | Path] = [build / "tests/bench/bench_valla", arch_of(widths)]
    program += [str(INPUTS), str(points)]
    report, sample = run_sample([*program, "2"])
    step, ours = torch_stepper(widths, points, sample), report["objectives"]
    require_close(ours, [step(torch.arange(BATCH), BATCH).item() for _ in ours], 1e-6)
    note = f"hidden {'-'.join(map(str, widths))}, {points} inducing points, batch {BATCH}"
    note += f"; the first {len(ours)} objectives agree"
    lathe = program_seconds([*program, str(steps)])
    return rows_in_turns(name, lathe, lambda: step(torch.randint(ROWS, (BATCH,)), ROWS), 3, note)


def valla_step(build: Path) -> list[Row]:
    return [
        *step_rows(build, "valla-step", [30, 30], 30, 100),
        *step_rows(build, "valla-step-100", [50, 50], 100, 30),
        *step_rows(build, "valla-step-paper", [200, 200, 200], 100, 10),
    ]


def valla_rows(build: Path) -> list[Row]:
    """Whole runs at the default settings, so that the validation checks count."""
    import numpy as np

    seconds: dict[int, list[float]] = {1000: [], 100_000: []}
    with tempfile.TemporaryDirectory() as folder:
        for rows in seconds:
            x = np.random.default_rng(0).normal(size=(rows, INPUTS + 1))
            np.savez(f"{folder}/{rows}.npz", x=x[:, 1:], y=np.sin(x[:, 1]) + 0.1 * x[:, 0])
        for rows in [*seconds] * 3:
            keys = [f"data={folder}/{rows}.npz", f"test={folder}/1000.npz", "steps=500"]
            keys += [f"arch={arch_of([50, 50])}", "map_steps=200"]
            report = run_json([build / "lathe", "run", "valla.fit", *keys, "--json"], threads=1)
            seconds[rows].append(report["results"]["ms_per_step"] / 1e3)
    few, many = (statistics.median(times) for times in seconds.values())
    note = f"100,000 rows cost {many / few:.2f} times as much"
    return [Row("valla-rows", 1, many, "a step at 1,000 rows", few, 1 / 1.5, note)]


BENCHMARKS = {"valla-step": valla_step, "valla-rows": valla_rows}
