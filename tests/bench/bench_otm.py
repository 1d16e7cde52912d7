"""Linear DAGMA beside its authors' package, and OTM's time and SHD beside its baselines."""

import csv
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Row, run_json

# The learner's defaults were chosen on seeds 1 to 8, so those would flatter it.
SEEDS = (101, 102, 103, 104, 105)
BASELINES = ("mean_impute", "iterative", "forest", "sinkhorn", "missdag")


def cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def lathe(build: Path, task: str, *settings: str) -> tuple[float, dict[str, Any]]:
    """The CPU time of a whole run on one thread, files and picture included, and its results."""
    before = cpu_seconds()
    report = run_json([build / "lathe", "run", task, *settings, "--json"], threads=1)
    return cpu_seconds() - before, report["results"]


def fit_with_package(folder: Path) -> float:
    """Fit complete.csv with the package's defaults, write found.csv, and return the CPU time."""
    import numpy as np
    from dagma import linear
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    linear.tqdm = lambda total: tqdm(total=total, disable=True)
    table = np.loadtxt(folder / "complete.csv", delimiter=",", skiprows=1)
    with threadpool_limits(1):
        before = time.process_time()
        weights = linear.DagmaLinear(loss_type="l2").fit(table)
        seconds = time.process_time() - before
    with open(folder / "found.csv", "w", newline="") as file:
        edges = [(f"x{i}", f"x{j}") for i, j in zip(*weights.nonzero(), strict=True)]
        csv.writer(file).writerows([("from", "to"), *edges])
    return seconds


def dagma(build: Path) -> list[Row]:
    ours, theirs, our_shd, their_shd = [], [], [], []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as name:
            truth = f"truth={name}/truth.csv"
            world = ["nodes=50", "rows=1000", "degree=4", f"seed={seed}"]
            lathe(build, "otm.simulate", *world, f"out={name}")
            seconds, results = lathe(build, "otm.learn", f"data={name}/complete.csv", truth)
            ours.append(seconds)
            our_shd.append(results["shd"])
            theirs.append(fit_with_package(Path(name)))
            their_shd.append(lathe(build, "otm.score", f"graph={name}/found.csv", truth)[1]["shd"])
    note = f"50 variables, 1000 rows, degree 4; SHD {our_shd} against {their_shd}"
    goal = 5.0
    if sum(our_shd) > sum(their_shd):  # speed counts for nothing at a worse graph
        goal, note = float("inf"), note + ", which is WORSE"
    seconds, peer = statistics.mean(ours), statistics.mean(theirs)
    return [Row("dagma", 1, seconds, "the dagma package", peer, goal=goal, note=note)]


def otm_scaling(build: Path) -> list[Row]:
    """Every method's time is that of a whole run with it alone, start and files included.

    A comparison always runs OTM too, so a baseline's time is that of a comparison with it, less
    OTM's training: a run of OTM less a run of one step.

    Every method takes 600 steps a stage at every size, as MissDAG runs the learner 30 times.
    """
    rows = []
    for nodes in (10, 20, 50, 100):
        world = [f"nodes={nodes}", "rows=500", "missing=0.3", f"seed={SEEDS[0]}", "steps=600"]
        fixed = lathe(build, "otm.compare", *world[:-1], "steps=1", "baselines=none")[0]
        own, results = lathe(build, "otm.compare", *world, "baselines=none")
        notes, alone = [f"SHD {results['shd']} (no edges: {results['shd_empty']})"], 0.0
        for name in BASELINES:
            seconds, scores = lathe(build, "otm.compare", *world, f"baselines={name}")
            alone = fixed + max(seconds - own, 0)
            notes.append(f"{name} {scores['shd_' + name]} in {alone:.1f} s")
        # The paper claims to scale better than MissDAG, which is the last of the baselines.
        name, note = f"otm-scaling-{nodes}", ", ".join(notes)
        rows.append(Row(name, 1, own, "MissDAG", alone, goal=None, note=note))
    return rows


BENCHMARKS = {"dagma": dagma, "otm-scaling": otm_scaling}
