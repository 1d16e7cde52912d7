"""One training step of a convolutional network, beside PyTorch in its faster layout."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Row, run_json
from turns import rows_in_turns, step_seconds


@dataclass
class Design:
    """Each stage is some 3x3 convolutions with ReLU, given by their widths, and then a max pool."""

    name: str
    stages: list[list[int]]
    channels: int
    side: int
    batch: int
    steps: int
    goal: float

    def arch(self) -> str:
        stages = ("".join(f"conv:{width}:3:1:1,relu," for width in stage) for stage in self.stages)
        return "".join(f"{stage}maxpool:2," for stage in stages) + "flatten,linear:10"

    def model(self) -> Any:
        from torch import nn

        layers: list[nn.Module] = []
        channels = self.channels
        for stage in self.stages:
            for width in stage:
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
                channels = width
            layers.append(nn.MaxPool2d(2))
        side = self.side >> len(self.stages)
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * side * side, 10))


SMALL = Design("cnn", [[16], [32]], channels=1, side=28, batch=64, steps=20, goal=3)
WIDE = Design("cnn-wide", [[64, 64], [128, 128], [256, 256]], 3, 32, batch=32, steps=1, goal=1.2)


def torch_step(design: Design, start: dict[str, Any], channels_last: bool) -> Callable[[], None]:
    import torch
    from torch import nn

    model = design.model()
    nn.utils.vector_to_parameters(torch.tensor(start["weights"]), model.parameters())
    images = torch.tensor(start["images"]).view(-1, design.channels, design.side, design.side)
    labels, ours = torch.tensor(start["labels"]), torch.tensor(start["gradient"])
    nn.functional.cross_entropy(model(images), labels).backward()
    theirs = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    miss = float((ours - theirs).norm() / theirs.norm())
    assert miss < 1e-3, miss
    if channels_last:
        model = model.to(memory_format=torch.channels_last)
        images = images.to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(model.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        adam.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        adam.step()

    return step


def compare(build: Path, design: Design) -> list[Row]:
    import numpy as np
    import torch

    size = f"{design.side}x{design.side}"
    words = [design.arch(), f"{design.channels}x{size}", str(design.batch), str(design.steps)]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "start.npz")
        command: list[str | Path] = [build / "tests/bench/bench_cnn", *words, file]
        run_json(command, threads=1)
        start = dict(np.load(file))
        torch.set_num_threads(1)
        steps = {
            "its default layout": torch_step(design, start, False),
            "channels last": torch_step(design, start, True),
        }
        layout = min(steps, key=lambda name: min(step_seconds(steps[name]) for _ in range(3)))
        channels = f"{design.stages[0][0]} to {design.stages[-1][-1]} channels"
        note = f"{channels}, {size}, batch {design.batch}"
        return rows_in_turns(
            design.name,
            lambda threads: statistics.median(run_json(command, threads)),
            steps[layout],
            design.goal,
            note,
            f"PyTorch with {layout}",
        )


BENCHMARKS = {
    "cnn": lambda build: compare(build, SMALL),
    "cnn-wide": lambda build: compare(build, WIDE),
}
