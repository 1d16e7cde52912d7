"""The workbench against its budgets, measured from outside through a pseudo-terminal."""

import fcntl
import json
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import Row

THREADS = 2
PRESSES = 500
RUNS_ON_DISK = 1000


class Workbench:
    """Lathe on a terminal of 160x50."""

    def __init__(self, command: list[str | Path], folder: Path) -> None:
        self.terminal, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        self.process = subprocess.Popen(
            command, stdin=inner, stdout=inner, stderr=inner, env=environment(folder), cwd=folder
        )
        os.close(inner)

    def press(self, keys: bytes) -> None:
        os.write(self.terminal, keys)

    def wait_for(self, text: bytes) -> None:
        seen = b""
        deadline = time.monotonic() + 60
        while text not in seen:
            if time.monotonic() > deadline:
                raise RuntimeError(f"the workbench never showed {text!r}")
            if select.select([self.terminal], [], [], 1)[0]:
                seen = seen[-100:] + os.read(self.terminal, 1 << 16)

    def idle(self, seconds: float) -> None:
        """Read as a terminal would, so that nothing old is taken for an answer."""
        end = time.monotonic() + seconds
        while select.select([self.terminal], [], [], max(0, end - time.monotonic()))[0]:
            os.read(self.terminal, 1 << 16)


def environment(folder: Path) -> dict[str, str]:
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LATHE_RUNS": str(folder / "runs"),
        "LATHE_THREADS": str(THREADS),
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
    }


@contextmanager
def workbench(command: list[str | Path], folder: Path) -> Iterator[Workbench]:
    opened = Workbench(command, folder)
    try:
        yield opened
    finally:
        opened.process.terminate()
        with suppress(OSError):  # raised once the terminal's other end has closed
            opened.idle(60)
        opened.process.wait()
        os.close(opened.terminal)


def lathe_json(build: Path, folder: Path, *words: str) -> str:
    command = [str(build / "lathe"), *words, "--json"]
    return subprocess.check_output(command, env=environment(folder), text=True)


def key_latency(build: Path) -> list[Row]:
    """From writing Tab or Shift-Tab to reading the frame that has the new focus in its footer."""
    settings = ["hidden=256,256", "sigma=1", "steps=10M", "pace=0", "seed=1"]
    pauses = random.Random(0)
    times = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with workbench([build / "lathe", "dp.train", *settings], folder) as screen:
            for keys in (b"r", b"qr"):
                screen.idle(0.5)
                screen.press(keys)
                screen.idle(2)
            for press in range(PRESSES):
                keys, answer = (b"\x1b[Z", b"adjust") if press % 2 else (b"\t", b"cursor")
                start = time.perf_counter()
                screen.press(keys)
                screen.wait_for(answer)
                times.append(time.perf_counter() - start)
                screen.idle(pauses.uniform(0.01, 0.05))
            states = [run["status"] for run in json.loads(lathe_json(build, folder, "runs"))]
    if states != ["running", "running"]:
        raise RuntimeError(f"two runs should be training, but they are {states}")
    slow = statistics.quantiles(times, n=100)[98]
    note = f"99th percentile while two runs train; median {statistics.median(times) * 1e3:.1f} ms"
    return [Row("key-latency", THREADS, slow, "the budget", 0.050, note=note)]


def first_frame(build: Path) -> list[Row]:
    """From starting the process to a home screen that lists the newest runs."""
    frames, lists = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        made = Path(json.loads(lathe_json(build, folder, "run", "dp.train", "preset=smoke"))["dir"])
        document = json.loads((made / "run.json").read_text())
        for number in range(1, RUNS_ON_DISK):
            copy = made.with_name(f"r{number:05}")
            copy.mkdir()
            (copy / "run.json").write_text(json.dumps({**document, "run": copy.name}, indent=2))
        for _ in range(7):
            start = time.perf_counter()
            with workbench([build / "lathe"], folder) as screen:
                screen.wait_for(b"state")
                frames.append(time.perf_counter() - start)
            start = time.perf_counter()
            with workbench([build / "lathe"], folder) as screen:
                screen.wait_for(b"%d" % RUNS_ON_DISK)  # only changed cells are sent
                lists.append(time.perf_counter() - start)
    note = f"{RUNS_ON_DISK} runs on disk, all listed after {statistics.median(lists) * 1e3:.0f} ms"
    return [Row("first-frame", THREADS, statistics.median(frames), "the budget", 0.100, note=note)]


BENCHMARKS = {"key-latency": key_latency, "first-frame": first_frame}
