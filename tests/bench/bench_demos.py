"""Every task's demo: how soon it shows something, and how soon it ends.

TASKS='dp prune.search' picks methods or tasks. `demos-shown` stops each once it shows something.
"""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Row, environment_for, run_json

THREADS, SHOWN_SECONDS, WHOLE_SECONDS = 2, 1.0, 60.0


@dataclass
class Demo:
    """Seconds from launch; those of the processor are less disturbed by other work."""

    task: str
    shown: float = 0
    ended: float = 0
    cpu_shown: float = 0
    cpu_ended: float = 0
    still: float = 0  # the longest that nothing new was shown


def on_show(runs: Path) -> list[object]:
    """What a screen would find in the run's folder: points of curves, views and results."""
    for folder in runs.glob("[!.]*"):
        with contextlib.suppress(FileNotFoundError):
            found = [view.stat().st_mtime_ns for view in folder.glob("views/*.json")]
            found.append((folder / "metrics.jsonl").stat().st_size)
            results = json.loads((folder / "live.json").read_text()).get("results")
            return [each for each in (*found, results) if each]
    return []


def cpu_seconds(pid: int) -> float:
    """Of a process that has not been waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def has_ended(pid: int) -> bool:
    return bool(os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG))


def follow(demo: Demo, pid: int, runs: Path, start: float, to_the_end: bool) -> None:
    last: list[object] = []
    changed, ended = 0.0, False
    while not ended and (to_the_end or not demo.shown):
        time.sleep(0.05 if demo.shown else 0.01)
        ended, shown = has_ended(pid), on_show(runs)
        demo.ended, demo.cpu_ended = time.perf_counter() - start, cpu_seconds(pid)
        if ended or (shown and shown != last):
            demo.still = max(demo.still, demo.ended - changed)
            last, changed = shown, demo.ended
            if not demo.shown:
                demo.shown, demo.cpu_shown = demo.ended, demo.cpu_ended


def watch(build: Path, task: str, to_the_end: bool) -> Demo:
    command: list[str | Path] = [build / "lathe", "run", task, "preset=demo", "--quiet"]
    demo = Demo(task)
    with tempfile.TemporaryDirectory() as runs, tempfile.TemporaryFile("w+") as said:
        environment = environment_for(THREADS, runs)
        start = time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=said, stderr=said) as process:
            follow(demo, process.pid, Path(runs), start, to_the_end)
            process.kill()
        if process.returncode > 0 or (to_the_end and process.returncode):
            said.seek(0)
            raise RuntimeError(f"{task}: {said.read()}")
    return demo


def chosen_tasks(build: Path) -> list[str]:
    listed = run_json([build / "lathe", "list", "--json"], 1)
    wanted = set(os.environ.get("TASKS", "").split())
    if unknown := wanted - {entry[key] for entry in listed for key in ("task", "method")}:
        raise RuntimeError(f"TASKS: no method or task is named {min(unknown)}")
    return [e["task"] for e in listed if not wanted or wanted & {e["task"], e["method"]}]


def worst(name: str, seconds: dict[str, float], budget: float) -> Row:
    """The slowest demo. The note names all that miss, and at least three."""
    ranked = sorted(seconds, key=seconds.__getitem__, reverse=True)
    late = sum(value > budget for value in seconds.values())
    named = ", ".join(f"{task} {seconds[task]:.3g} s" for task in ranked[: max(late, 3)])
    note = f"{len(ranked) - late} of {len(ranked)} in time; slowest: {named}"
    return Row(name, THREADS, seconds[ranked[0]], "the budget", budget, note=note)


def shown_row(found: list[Demo]) -> Row:
    return worst("demos-shown", {demo.task: demo.shown for demo in found}, SHOWN_SECONDS)


def demos_shown(build: Path) -> list[Row]:
    return [shown_row([watch(build, task, to_the_end=False) for task in chosen_tasks(build)])]


def demos(build: Path) -> list[Row]:
    found = []
    for task in chosen_tasks(build):
        found.append(demo := watch(build, task, to_the_end=True))
        print(
            f"  {task:<22}shows after {demo.shown:4.2f} s (CPU {demo.cpu_shown:4.2f}), "
            f"ends after {demo.ended:4.1f} s (CPU {demo.cpu_ended:4.1f}), "
            f"is still for at most {demo.still:.1f} s",
            flush=True,
        )
    ends = {demo.task: demo.ended for demo in found}
    return [shown_row(found), worst("demos", ends, WHOLE_SECONDS)]


BENCHMARKS = {"demos": demos, "demos-shown": demos_shown}
