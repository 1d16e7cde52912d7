"""Lathe's accountants against Google's dp_accounting, and its saved model in PyTorch."""

import csv
import math
import random
from pathlib import Path
from typing import Any

from program import report_of

Phase = tuple[float, float, int]  # sigma, q, steps


def run(build: Path, scratch: Path, task: str, **keys: object) -> Any:
    return report_of(build, scratch, task, *(f"{key}={value}" for key, value in keys.items()))


def peer_epsilon(phases: list[Phase], delta: float, spacing: float) -> float:
    from dp_accounting.pld import privacy_loss_distribution as pld

    total = pld.identity(spacing)
    for sigma, q, steps in phases:
        step = pld.from_gaussian_mechanism(
            sigma, sampling_prob=q, value_discretization_interval=spacing
        )
        total = total.compose(step.self_compose(steps))
    return float(total.get_epsilon_for_delta(delta))


def compare(results: Any, phases: list[Phase], delta: float) -> float:
    """On a grid much finer than Lathe's, the peer's bound stands for the truth."""
    ours = results["epsilon"]
    spread = math.sqrt(sum(steps for _, _, steps in phases))
    truth = peer_epsilon(phases, delta, min(max(ours, 0.01) / (400 * spread), 2e-3))
    assert truth * (1 - 2e-5) <= ours <= truth * 1.01, (phases, delta, ours, truth)
    assert 0.9 * truth <= results["epsilon_lower"] <= truth, (phases, delta, results, truth)
    return float(ours / truth - 1) if truth else 0.0


def log_uniform(draws: random.Random, low: float, high: float) -> float:
    return math.exp(draws.uniform(math.log(low), math.log(high)))


def check_pld(build: Path, scratch: Path) -> str:
    draws = random.Random(0)
    settings = [((0.8, 0.01, 1), 1e-5), ((0.3, 0.999, 3), 0.2), ((500.0, 0.5, 10), 1e-7)]
    for _ in range(30):
        steps = int(log_uniform(draws, 1, 5000))
        phase = (log_uniform(draws, 0.6, 10), log_uniform(draws, 1e-3, 1), steps)
        settings.append((phase, log_uniform(draws, 1e-9, 1e-2)))
    excess = []
    for (sigma, q, steps), delta in settings:
        results = run(build, scratch, "dp.epsilon", sigma=sigma, q=q, steps=steps, delta=delta)
        excess.append(compare(results["results"], [(sigma, q, steps)], delta))
    return f"{len(excess)} settings, from {min(excess):.4%} to {max(excess):.4%} above the peer"


def check_schedule(build: Path, scratch: Path) -> str:
    phases = [(3.0, 100, 400), (0.9, 50, 700), (20.0, 10000, 5), (3.0, 100, 100)]
    path = scratch / "phases.csv"
    path.write_text("sigma,batch,steps\n" + "".join(f"{s},{b},{t}\n" for s, b, t in phases))
    results = run(build, scratch, "dp.epsilon", schedule=path, n=10000, delta=1e-6)["results"]
    return f"{compare(results, [(s, b / 10000, t) for s, b, t in phases], 1e-6):.4%} above the peer"


def check_rdp(build: Path, scratch: Path) -> str:
    from opacus.accountants.analysis import rdp

    orders = [tenths / 10 for tenths in range(11, 110)] + list(range(11, 65))
    worst = 0.0
    for sigma, q, steps in [(1.1, 0.004, 14000), (0.4, 0.2, 500), (0.25, 0.01, 9), (4, 0.9, 50)]:
        spent = rdp.compute_rdp(q=q, noise_multiplier=sigma, steps=steps, orders=orders)
        theirs, _ = rdp.get_privacy_spent(orders=orders, rdp=spent, delta=1e-5)
        ours = run(build, scratch, "dp.epsilon", sigma=sigma, q=q, steps=steps, delta=1e-5)
        worst = max(worst, abs(ours["results"]["epsilon_rdp"] / theirs - 1))
    assert worst < 1e-6, worst
    return f"within {worst:.1e} of Opacus"


def check_saved_model(build: Path, scratch: Path) -> str:
    import torch
    from safetensors.torch import load_file

    torch.manual_seed(0)
    inputs = 2 * torch.rand(500, 3, dtype=torch.float64) - 1
    lines = [f"{a},{b},{c},{'no' if a < b else 'yes'}\n" for a, b, c in inputs.tolist()]
    (scratch / "table.csv").write_text("a,b,c,label\n" + "".join(lines))
    keys = {"data": scratch / "table.csv", "target": "label", "feature_range": "-1,1", "hidden": 8}
    files = run(build, scratch, "dp.train", **keys)["artifacts"]
    weights = load_file(files["model"])
    hidden = torch.tanh(inputs.float() @ weights["layers.0.weight"].T + weights["layers.0.bias"])
    chances = (hidden @ weights["layers.1.weight"].T + weights["layers.1.bias"]).softmax(1)
    with open(files["predictions"], encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        chance = chances[int(row["row"]), ["no", "yes"].index(row["predicted"])]
        assert abs(chance - float(row["confidence"])) < 1e-5, row
    return f"PyTorch repeats all {len(rows)} predictions from the weights file"
