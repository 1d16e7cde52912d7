"""A training step of Tripod's demo beside the same step in PyTorch."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Row, run_timed
from turns import load_weights, rows_in_turns, run_sample

PIXELS, WIDTH, LATENTS, LEVELS, BATCH, STEPS = 768, 64, 8, 12, 64, 300


def torch_stepper(sample: Any) -> Callable[[Any, Any], list[Any]]:
    """With all eight of the penalty's passes in one batch, and fused Adam. It returns the terms."""
    import torch
    from torch import nn

    def mlp(inputs: int, outputs: int) -> nn.Sequential:
        first, second = (
            [nn.Linear(size, WIDTH), nn.LayerNorm(WIDTH), nn.GELU()] for size in (inputs, WIDTH)
        )
        return nn.Sequential(*first, *second, nn.Linear(WIDTH, outputs))

    encoder = load_weights(mlp(PIXELS, LATENTS), sample, "encoder.")
    decoder = load_weights(mlp(LATENTS, PIXELS), sample, "decoder.")
    weights, hidden = [*encoder.parameters(), *decoder.parameters()], [decoder[:3], decoder[3:6]]
    adam = torch.optim.Adam(weights, 3e-3, fused=True)
    narrowing = (4 / ((LATENTS + 2) * BATCH)) ** (1 / (LATENTS + 4))
    constant = (LATENTS - 1) * math.log(BATCH) - LATENTS * math.log(narrowing)

    def step(x: torch.Tensor, draws: torch.Tensor) -> list[Any]:
        c = encoder(2 * x - 1).tanh()
        z = c + (2 * ((c + 1) * (LEVELS - 1) / 2).round() / (LEVELS - 1) - 1 - c).detach()
        s = c.std(0, correction=0) + 1e-6
        u = z / s
        logs = -0.5 * (u[:, None] - u).square()
        klm = ((logs.sum(2) / narrowing**2).logsumexp(1) - logs.logsumexp(1).sum(1)).mean()
        bce = nn.functional.binary_cross_entropy_with_logits(decoder(z), x)
        moves = 0.1 * s * torch.stack([draws[0].sign(), draws[1]])
        f, nhp = z + torch.stack([moves, -moves]), 0
        for layer in hidden:
            f = layer(f)
            bends = f.sum(0) / 0.01
            mixed, whole = (bends[:, 0] - bends[:, 1]).square().mean(-1) / 2
            nhp = nhp + (mixed / (whole + 1e-10)).mean()
        adam.zero_grad()
        torch.autograd.backward(bce + 0.01 * klm + 0.002 * nhp)
        nn.utils.clip_grad_value_(weights, 1, foreach=True)
        adam.step()
        return [bce, klm + constant, nhp]

    return step


def tripod_step(build: Path) -> list[Row]:
    import numpy as np
    import torch

    terms, sample = run_sample([build / "tests/bench/bench_tripod"])
    step, images = torch_stepper(sample), torch.rand(1536, PIXELS)
    theirs = [term.item() for term in step(sample["x"].flatten(1), sample["draws"])]
    np.testing.assert_allclose(terms, theirs, rtol=1e-4)

    def run_seconds(steps: int, threads: int) -> float:
        keys = ["variants=tripod", f"steps={steps}", "score_rows=64", "--json"]
        return run_timed([build / "lathe", "run", "tripod.ablate", *keys], threads)[1]

    def lathe(threads: int) -> float:
        return (run_seconds(STEPS + 1, threads) - run_seconds(1, threads)) / STEPS

    def torch_step() -> None:
        step(images[torch.randint(len(images), (BATCH,))], torch.randn(2, 2, BATCH, LATENTS))

    note = "all three legs, 16x16 RGB, batch 64; the three terms of a loss agree"
    return rows_in_turns("tripod-step", lathe, torch_step, 1, note)


BENCHMARKS = {"tripod-step": tripod_step}
