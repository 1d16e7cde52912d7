"""An exported event file, read back by TensorBoard."""

import json
import subprocess
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def check_event_file(build: Path, scratch: Path) -> str:
    def lathe(*words: str) -> dict:
        command = [str(build / "lathe"), *words, "--json", "--runs", str(scratch / "runs")]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    lathe("run", "dp.train", "data=wine", "steps=200", "seed=1")
    run = lathe("fork", "last", "--at", "150", "lr=0.125")
    for _ in range(2):  # exporting again must not double anything
        lathe("export", "last", "--tensorboard", "--out", str(scratch / "events"))
    events = EventAccumulator(str(scratch / "events"), size_guidance={"scalars": 0, "tensors": 0})
    events.Reload()

    folder = Path(run["dir"])
    created = json.loads((folder / "run.json").read_text())["created"]
    logged: dict[str, list[tuple[float, int, float]]] = {}
    for line in (folder / "metrics.jsonl").read_text().splitlines():
        row = json.loads(line)
        for name, value in row["values"].items():
            point = (created + row["time"], row["step"], float(np.float32(value)))
            logged.setdefault(name, []).append(point)
    for name, points in logged.items():
        assert [(e.wall_time, e.step, e.value) for e in events.Scalars(name)] == points, name
    assert events.Scalars("results/accuracy")[0].value == np.float32(run["results"]["accuracy"])

    texts = {
        tag: {e.step: e.tensor_proto.string_val[0].decode() for e in events.Tensors(tag)}
        for tag in events.PluginTagToContent("text")
    }
    assert "| data | wine |" in texts["config"][0]
    assert "key lr" in texts["journal"][150] and "125" in texts["journal"][150]
    count = sum(len(points) for points in logged.values())
    return f"{count} values of {len(logged)} series are equal, with their steps and times"
