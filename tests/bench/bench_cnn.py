"""One training step of a small convolutional network, beside PyTorch in its faster layout."""

import statistics
from pathlib import Path

from harness import Row, median_seconds, run_json

ARCH = "conv:16:3:1:1,relu,maxpool:2,conv:32:3:1:1,relu,maxpool:2,flatten,linear:10"
BATCH, STEPS = 64, 20


def torch_step_seconds(threads: int, channels_last: bool) -> float:
    import torch
    from torch import nn

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 10)),
    )
    images, labels = torch.randn(BATCH, 1, 28, 28), torch.randint(10, (BATCH,))
    if channels_last:
        for parameter in model.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)
        images = images.to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(model.parameters(), lr=1e-5, fused=True)

    def train() -> None:
        for _ in range(STEPS):
            adam.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            adam.step()

    return median_seconds(train) / STEPS


def cnn(build: Path) -> list[Row]:
    rows = []
    for threads in (1, 2):
        command: list[str | Path] = [build / "tests/bench/bench_cnn", ARCH, "1x28x28"]
        lathe = statistics.median(run_json([*command, str(BATCH), str(3 * STEPS)], threads))
        default, last = (torch_step_seconds(threads, layout) for layout in (False, True))
        note = (
            f"16 and 32 channels, 28x28, batch {BATCH}; "
            f"{default / lathe:.3g}x of its default layout, {last / lathe:.3g}x of channels-last"
        )
        rows.append(Row("cnn", threads, lathe, "PyTorch", min(default, last), goal=3, note=note))
    return rows


BENCHMARKS = {"cnn": cnn}
