"""A Lie Neurons step beside the same step in PyTorch: same weights, rows, float64 and losses."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Row, run_json
from turns import program_seconds, rows_in_turns

ROWS, BATCH, STEPS, COMPARED_STEPS = 1000, 100, 60, 30


def torch_stepper(arch: str, weights: Any, data: Any, structure: Any) -> Callable[[], float]:
    """A step that returns its loss. Features are [C, n, k]: a mix is one product."""
    import torch

    p = {name: torch.tensor(value, requires_grad=True) for name, value in weights.items()}
    xs, ys = torch.tensor(data["x"]), torch.tensor(data["y"])
    c, killing = torch.tensor(structure["c"]), torch.tensor(structure["K"])
    # One product for each pair of coordinates whose bracket is not zero.
    left, right = c.abs().sum(2).nonzero().T
    eye, spread = torch.eye(len(c), dtype=c.dtype), c[left, right]
    pick_left, pick_right = eye[:, left], eye[:, right]
    adam = torch.optim.Adam(p.values(), lr=0.003, fused=True)
    starts = itertools.cycle(range(0, ROWS, BATCH))

    def mix(name: str, x: torch.Tensor) -> torch.Tensor:
        return (p[name] @ x.flatten(1)).view(-1, *x.shape[1:])

    def bracket(u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        if len(c) == 3:
            return torch.cross(u, v, dim=2)
        return ((u @ pick_left) * (v @ pick_right)) @ spread

    def forward(x: torch.Tensor) -> torch.Tensor:
        for i, item in enumerate(arch.split(",")):
            x = mix(f"{i}.w", x)
            u = mix(f"{i}.u", x)
            if item.startswith("bracket"):
                x = x + bracket(u, mix(f"{i}.v", x))
            else:
                gate = (x @ killing * u).sum(2, keepdim=True).relu()
                x = x + (0.8 * gate if item.startswith("leaky") else gate) * u
        if "head.b" not in p:
            return mix("head.w", x).transpose(0, 1)
        return torch.nn.functional.linear((x @ killing * x).sum(2).T, p["head.w"], p["head.b"])

    def step() -> float:
        first = next(starts)
        rows = slice(first, first + BATCH)
        loss = torch.nn.functional.mse_loss(forward(xs[rows].transpose(0, 1)), ys[rows])
        adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(p.values(), 1, foreach=True)
        adam.step()
        return float(loss.item())

    return step


def step_rows(build: Path, name: str, algebra: str, problem: str, arch: str) -> list[Row]:
    import numpy as np
    from safetensors.numpy import load_file

    with tempfile.TemporaryDirectory() as folder:
        keys = [f"algebra={algebra}", f"out={folder}", "--json"]
        run_json([build / "lathe", "run", "lie.algebra", *keys], threads=1)
        keys += [f"problem={problem}", f"arch={arch}", "steps=0", "n_test=10"]
        run_json([build / "lathe", "run", "lie.fit", *keys], threads=1)
        structure = np.load(f"{folder}/structure.npz")
        files = [f"{folder}/data.npz", f"{folder}/weights.safetensors"]
        x = np.random.default_rng(0).uniform(-0.5, 0.5, (ROWS, 2, len(structure["K"])))
        y = np.einsum("ni,nj,ijl->nl", x[:, 0], x[:, 1], structure["c"])[:, None]
        np.savez(files[0], x=x, y=np.sin(y.sum(2)) if problem == "invariant" else y)
        program: list[str | Path] = [
            build / "tests/bench/bench_lie",
            algebra,
            arch,
            *files,
            str(STEPS),
        ]
        weights = {key: value for key, value in load_file(files[1]).items() if key != "basis"}
        step = torch_stepper(arch, weights, np.load(files[0]), structure)
        ours = run_json(program, threads=1)["losses"][:COMPARED_STEPS]
        # PyTorch adds 1e-6 to the norm when it clips, so the two drift by about that much.
        np.testing.assert_allclose(ours, [step() for _ in ours], rtol=1e-4)
        note = f"{algebra} {arch}, batch {BATCH}; the first {COMPARED_STEPS} losses agree"
        return rows_in_turns(name, program_seconds(program), step, 3, note)


def lie_step(build: Path) -> list[Row]:
    return [
        *step_rows(build, "lie-step", "sl3", "invariant", "relu:32"),
        *step_rows(build, "lie-step-bracket", "sl3", "equivariant", "bracket:8,bracket:8"),
        *step_rows(build, "lie-step-bch", "so3", "bch", "bracket:16,leaky:16,bracket:16,leaky:16"),
    ]


BENCHMARKS = {"lie-step": lie_step}
