"""Calls the lathe program, from a check's scratch folder and with its runs in there."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any


def lathe(build: Path, scratch: Path, *words: str) -> str:
    """What the command prints. It must succeed."""
    environment = {**os.environ, "LATHE_RUNS": str(scratch / "runs")}
    command = [str(build / "lathe"), *words]
    done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def report_of(build: Path, scratch: Path, task: str, *settings: str) -> Any:
    return json.loads(lathe(build, scratch, "run", task, *settings, "--json"))
