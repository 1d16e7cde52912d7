"""Usage: ahac_study.py run LATHE FOLDER [ROBOT...] | ahac_study.py table FOLDER

AHAC, SHAC and PPO on the built-in robots, three seeds each, one run at a time on one thread. `run`
keeps each learning curve in FOLDER, and skips those that are there. `table` prints the Markdown for
docs/methods/ahac.md. It needs only Python's standard library.
"""

import csv
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import run_json

ROBOTS = ["hopper", "cheetah", "ant", "humanoid"]
SEEDS = [1, 2, 3]
BUDGET = 150_000
# PPO's steps are cheaper, so it goes on for about as long as the others take. Its rate does not
# depend on the budget, and the 8th of its 25 tests falls on theirs.
STEPS = {"ahac": BUDGET, "shac": BUDGET, "ppo": BUDGET * 25 // 8}

Curve = list[dict[str, float]]


def run(lathe: str, folder: Path, robots: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for robot in robots:
        for seed in SEEDS:
            for algo, steps in STEPS.items():
                kept = folder / f"{robot}-{algo}-{seed}.csv"
                if kept.exists():
                    continue
                keys = [f"robot={robot}", f"algo={algo}", f"seed={seed}", f"steps={steps}"]
                with tempfile.TemporaryDirectory() as out:
                    report = run_json([lathe, "run", "ahac", *keys, f"out={out}", "--json"], 1)
                    shutil.copy(Path(out) / "curve.csv", kept)
                print(kept.stem, report["results"], report["warnings"], flush=True)


def read(path: Path) -> Curve:
    with path.open() as file:
        return [
            {k: float(v) for k, v in row.items() if k != "algo"} for row in csv.DictReader(file)
        ]


def nearest(curves: list[Curve], axis: str, place: float, column: str = "return") -> list[float]:
    return [min(curve, key=lambda test: abs(test[axis] - place))[column] for curve in curves]


def spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.0f} ± {statistics.stdev(values):.0f}"


def table(folder: Path) -> None:
    print("| robot | algo | 75k steps | 150k steps | CPU s for 150k | metres at 150k", end="")
    print(" | at equal CPU time | at its end |\n" + "|---" * 8 + "|")
    for robot in ROBOTS:
        paths = {algo: [folder / f"{robot}-{algo}-{seed}.csv" for seed in SEEDS] for algo in STEPS}
        if not all(path.exists() for some in paths.values() for path in some):
            continue
        runs = {algo: [read(path) for path in some] for algo, some in paths.items()}
        seconds = min(curve[-1]["cpu_seconds"] for curves in runs.values() for curve in curves)
        for algo, curves in runs.items():
            cells = [
                spread(nearest(curves, "env_steps", BUDGET / 2)),
                spread(nearest(curves, "env_steps", BUDGET)),
                f"{statistics.mean(nearest(curves, 'env_steps', BUDGET, 'cpu_seconds')):.1f}",
                spread(nearest(curves, "env_steps", BUDGET, "distance")),
                f"{spread(nearest(curves, 'cpu_seconds', seconds))} ({seconds:.0f} s)",
                f"{spread([curve[-1]['return'] for curve in curves])}"
                f" ({statistics.mean(curve[-1]['cpu_seconds'] for curve in curves):.0f} s)",
            ]
            print("| " + " | ".join([robot, algo, *cells]) + " |")


if __name__ == "__main__":
    if len(sys.argv) >= 4 and sys.argv[1] == "run":
        run(sys.argv[2], Path(sys.argv[3]), sys.argv[4:] or ROBOTS)
    elif len(sys.argv) == 3 and sys.argv[1] == "table":
        table(Path(sys.argv[2]))
    else:
        sys.exit(__doc__)
