"""The accountant and DP-SGD beside Opacus. Each row checks that both computed the same thing."""

import math
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Row, run_json, run_measured, run_timed

RATE, SIGMA, STEPS, DELTA = 256 / 60000, 1.1, 14063, 1e-5
SETTING = ["n=60000", "batch=256", f"steps={STEPS}", f"delta={DELTA}"]
ROWS, INPUTS, HIDDEN, CLASSES, BATCH = 15360, 784, 256, 10, 256
OPACUS_SCRIPT = f"""
from opacus.accountants import PRVAccountant
accountant = PRVAccountant()
accountant.history = [({SIGMA}, {RATE}, {STEPS})]
print(accountant.get_epsilon({DELTA}))
"""


def in_process(build: Path, job: str, threads: int = 1) -> tuple[float, float]:
    report = run_json([build / "tests/bench/bench_dp", job], threads)
    return statistics.median(report["seconds"][1:]), report["value"]


def require_same(what: str, ours: float, theirs: float, tolerance: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        raise RuntimeError(f"{what}: Lathe gives {ours} and Opacus {theirs}")


def epsilon_command(build: Path, *keys: str) -> list[str | Path]:
    return [build / "lathe", "run", "dp.epsilon", *SETTING, *keys, "--json"]


def process_seconds(command: list[str | Path], threads: int) -> float:
    with tempfile.TemporaryDirectory() as runs:
        turns = [run_timed([*command, "--runs", runs], threads) for _ in range(21)]
    return statistics.median(seconds for _, seconds in turns)


def peer_seconds_and_value(peer: Callable[[], float]) -> tuple[float, float]:
    """Seven turns, or as many as start within five seconds."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < 5:
        began = time.perf_counter()
        value = peer()
        times.append(time.perf_counter() - began)
    return statistics.median_low(times), value


def accountant_rows(
    build: Path, job: str, result: str, keys: list[str], peer: Callable[[], float]
) -> list[Row]:
    from threadpoolctl import threadpool_limits

    warnings.simplefilter("ignore")
    command = epsilon_command(build, *keys)
    call, value = in_process(build, job)
    rows = []
    for threads in (1, 2):
        process = process_seconds(command, threads)
        with threadpool_limits(threads):
            opacus, theirs = peer_seconds_and_value(peer)
        require_same(result, value, theirs, 0.01)
        require_same(result, run_json(command, threads)["results"][result], theirs, 0.01)
        note = "a whole `lathe run` process, against the call alone"
        rows.append(Row(f"dp-{job}", threads, process, "Opacus PRV", opacus, 20, note))
    note = f"the call alone; {result} {value:.4f} against {theirs:.4f}"
    return [*rows, Row(f"dp-{job}-call", 1, call, "Opacus PRV", rows[0].peer_seconds, 10, note)]


def start(build: Path) -> list[Row]:
    command = epsilon_command(build, f"sigma={SIGMA}")
    rows, peak = [], 0
    for threads in (1, 2):
        python: list[str | Path] = ["env", f"OMP_NUM_THREADS={threads}", sys.executable]
        turns = [run_measured([*python, "-c", OPACUS_SCRIPT], threads) for _ in range(2)]
        theirs, seconds, their_peak = min(turns, key=lambda turn: turn[1])
        report, _, used = run_measured(command, threads)
        require_same("epsilon", report["results"]["epsilon"], theirs, 0.01)
        peak, ours = max(peak, used), process_seconds(command, threads)
        note = f"whole processes; {used / 1e6:.1f} MB against {their_peak / 1e6:.0f}"
        rows.append(Row("start", threads, ours, "Python with Opacus", seconds, 50, note))
    return [*rows, Row("start-memory", 2, peak / 1e9, "the budget", 0.020, unit="MB")]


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
    began = time.perf_counter()
    for _ in range(steps):
        # One gather a batch, which is far quicker than Opacus's own loader.
        rows = (torch.rand(ROWS) < BATCH / ROWS).nonzero().squeeze(1)
        optimizer.zero_grad()
        loss = criterion(model(inputs.index_select(0, rows)), labels[rows])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return (time.perf_counter() - began) * (ROWS // BATCH) / steps, statistics.mean(losses)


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


BENCHMARKS = {"dp-query": dp_query, "dp-solve": dp_solve, "dp-epoch": dp_epoch, "start": start}
