"""The accountant and DP-SGD beside Opacus. Each row checks that both computed the same thing."""

import math
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Row, median_seconds, run_json

RATE, SIGMA, STEPS, DELTA = 256 / 60000, 1.1, 14063, 1e-5
SETTING = ["n=60000", "batch=256", f"steps={STEPS}", f"delta={DELTA}"]
ROWS, INPUTS, HIDDEN, CLASSES, BATCH = 15360, 784, 256, 10, 256


def in_process(build: Path, job: str, threads: int = 1) -> tuple[float, float]:
    report = run_json([build / "tests/bench/bench_dp", job], threads)
    return statistics.median(report["seconds"][1:]), report["value"]


def require_same(what: str, ours: float, theirs: float, tolerance: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        raise RuntimeError(f"{what}: Lathe gives {ours} and Opacus {theirs}")


def accountant_rows(
    build: Path, job: str, result: str, keys: list[str], peer: Callable[[], float]
) -> list[Row]:
    warnings.simplefilter("ignore")
    command: list[str | Path] = [build / "lathe", "run", "dp.epsilon", *SETTING, *keys, "--json"]
    call, value = in_process(build, job)
    theirs = peer()
    require_same(result, value, theirs, 0.01)
    require_same(result, run_json(command, 1)["results"][result], theirs, 0.01)
    process = median_seconds(lambda: run_json(command, 1), repeats=21)
    opacus = median_seconds(peer, repeats=3)
    name, note = f"dp-{job}", f"{result} {value:.4f} against {theirs:.4f}"
    return [
        Row(name, 1, call, "Opacus PRV", opacus, goal=10, note=f"the call alone; {note}"),
        Row(name, 1, process, "Opacus PRV", opacus, goal=20, note="a whole `lathe run` process"),
    ]


def dp_query(build: Path) -> list[Row]:
    from opacus.accountants import PRVAccountant

    def peer() -> float:
        accountant = PRVAccountant()
        accountant.history = [(SIGMA, RATE, STEPS)]
        return float(accountant.get_epsilon(DELTA))

    return accountant_rows(build, "query", "epsilon", [f"sigma={SIGMA}"], peer)


def dp_solve(build: Path) -> list[Row]:
    from opacus.accountants.utils import get_noise_multiplier

    def peer() -> float:
        sigma = get_noise_multiplier(
            target_epsilon=3, target_delta=DELTA, sample_rate=RATE, steps=STEPS, accountant="prv"
        )
        return float(sigma)

    return accountant_rows(build, "solve", "sigma", ["solve=sigma", "epsilon=3"], peer)


def opacus_epoch(mode: str, inputs: Any, labels: Any, steps: int) -> tuple[float, float]:
    """Seconds for a whole epoch at the pace of `steps` steps, and their mean loss."""
    import torch
    from opacus import PrivacyEngine

    layers = [torch.nn.Linear(INPUTS, HIDDEN), torch.nn.Tanh(), torch.nn.Linear(HIDDEN, CLASSES)]
    network = torch.nn.Sequential(*layers)
    criterion = torch.nn.CrossEntropyLoss()
    made = PrivacyEngine().make_private(
        module=network,
        optimizer=torch.optim.SGD(network.parameters(), lr=1),
        criterion=criterion,
        data_loader=torch.utils.data.DataLoader(
            torch.utils.data.TensorDataset(inputs, labels), batch_size=BATCH
        ),
        noise_multiplier=SIGMA,
        max_grad_norm=1,
        grad_sample_mode=mode,
    )
    model, optimizer = made[:2]
    criterion = made[2] if mode == "ghost" else criterion
    losses = []
    start = time.perf_counter()
    for _ in range(steps):
        # One gather a batch, which is far quicker than Opacus's own loader.
        rows = (torch.rand(ROWS) < BATCH / ROWS).nonzero().squeeze(1)
        optimizer.zero_grad()
        loss = criterion(model(inputs.index_select(0, rows)), labels[rows])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return (time.perf_counter() - start) * (ROWS // BATCH) / steps, statistics.mean(losses)


def dp_epoch(build: Path) -> list[Row]:
    import torch

    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    labels = torch.arange(ROWS) % CLASSES
    inputs = 2 * torch.rand(ROWS, INPUTS) - 1
    inputs += 0.2 * (torch.arange(INPUTS) % CLASSES == labels[:, None])
    rows = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        modes = ("ghost", "hooks", "ew", "functorch")
        trials = {m: min(opacus_epoch(m, inputs, labels, 2)[0] for _ in range(2)) for m in modes}
        mode = min(trials, key=trials.__getitem__)
        epochs = [opacus_epoch(mode, inputs, labels, ROWS // BATCH) for _ in range(5)]
        seconds, loss = (statistics.median(column) for column in zip(*epochs, strict=True))
        lathe, our_loss = in_process(build, "epoch", threads)
        require_same("the epoch's mean loss", our_loss, loss, 0.05)
        note = f"784-256-10, batch 256, {ROWS} rows; mean loss {our_loss:.3f} against {loss:.3f}"
        rows.append(Row("dp-epoch", threads, lathe, f"Opacus ({mode})", seconds, 2.5, note))
    return rows


BENCHMARKS = {"dp-query": dp_query, "dp-solve": dp_solve, "dp-epoch": dp_epoch}
