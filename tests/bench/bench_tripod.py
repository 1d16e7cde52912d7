"""A training step of Tripod's demo beside the same step in PyTorch, in processor time."""

import resource
import statistics
import time
import timeit
from pathlib import Path

from harness import Row, run_json

PIXELS, WIDTH, LATENTS, LEVELS, BATCH = 768, 64, 8, 12, 64


def torch_step_seconds(steps: int) -> float:
    """With all eight of the penalty's passes in one batch, and fused Adam."""
    import torch
    from torch import nn

    torch.set_num_threads(1)

    def hidden(inputs: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, WIDTH), nn.LayerNorm(WIDTH), nn.GELU())

    encoder = nn.Sequential(hidden(PIXELS), hidden(WIDTH), nn.Linear(WIDTH, LATENTS))
    decoder = nn.Sequential(hidden(LATENTS), hidden(WIDTH), nn.Linear(WIDTH, PIXELS))
    weights = [*encoder.parameters(), *decoder.parameters()]
    adam, images = torch.optim.Adam(weights, 3e-3, fused=True), torch.rand(1536, PIXELS)
    narrowing = (4 / ((LATENTS + 2) * BATCH)) ** (1 / (LATENTS + 4))

    def step() -> None:
        x = images[torch.randint(len(images), (BATCH,))]
        c = encoder(2 * x - 1).tanh()
        z = c + (2 * ((c + 1) * (LEVELS - 1) / 2).round() / (LEVELS - 1) - 1 - c).detach()
        s = c.std(0, correction=0) + 1e-6
        u = z / s
        logs = -0.5 * (u[:, None] - u).square()
        klm = ((logs.sum(2) / narrowing**2).logsumexp(1) - logs.logsumexp(1).sum(1)).mean()
        loss = nn.functional.binary_cross_entropy_with_logits(decoder(z), x) + 0.01 * klm
        draws = torch.randn(2, 2, BATCH, LATENTS)
        moves = 0.1 * s * torch.stack([draws[0].sign(), draws[1]])
        f = z + torch.stack([moves, -moves])
        for layer in list(decoder)[:2]:
            f = layer(f)
            bends = f.sum(0) / 0.01
            mixed, whole = (bends[:, 0] - bends[:, 1]).square().mean(-1) / 2
            loss = loss + 0.002 * (mixed / (whole + 1e-10)).mean()
        adam.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_value_(weights, 1)
        adam.step()

    return statistics.median(timeit.repeat(step, timer=time.process_time, number=steps)) / steps


def run_seconds(build: Path, steps: int) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    keys = ["variants=tripod", f"steps={steps}", "score_rows=64"]
    run_json([build / "lathe", "run", "tripod.ablate", *keys, "--json"], threads=1)
    return spent() - before


def tripod_step(build: Path) -> list[Row]:
    lathe = statistics.median(run_seconds(build, 501) - run_seconds(build, 1) for _ in range(3))
    note = "all three legs, 16x16 RGB, batch 64"
    return [Row("tripod-step", 1, lathe / 500, "PyTorch", torch_step_seconds(100), note=note)]


BENCHMARKS = {"tripod-step": tripod_step}
