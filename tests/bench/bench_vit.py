"""Embedding images with dinov2-small, beside `transformers` on PyTorch."""

import statistics
from pathlib import Path

from harness import Row, median_seconds, run_json

MODEL, BATCH = "facebook/dinov2-small", 4


def dinov2(build: Path) -> list[Row]:
    import torch
    from huggingface_hub import snapshot_download
    from transformers import AutoModel

    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"])
    model = AutoModel.from_pretrained(folder).eval()
    images = torch.randn(BATCH, 3, 224, 224)
    rows = []
    for threads in (1, 2):
        command: list[str | Path] = [build / "tests/bench/vit_sample", "time", folder, str(BATCH)]
        lathe = statistics.median(run_json(command, threads))
        torch.set_num_threads(threads)
        with torch.inference_mode():
            peer = median_seconds(lambda: model(images)) / BATCH
        note = f"an image of 224x224 in batches of {BATCH}, F32"
        rows.append(Row("dinov2", threads, lathe, "PyTorch", peer, goal=1.2, note=note))
    return rows


BENCHMARKS = {"dinov2": dinov2}
