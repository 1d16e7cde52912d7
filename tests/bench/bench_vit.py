"""Embedding images with dinov2-small, beside `transformers` on PyTorch."""

import functools
import statistics
import tempfile
from pathlib import Path

from harness import Row, median_seconds, run_json

MODEL, BATCH = "facebook/dinov2-small", 4


def dinov2(build: Path) -> list[Row]:
    import numpy as np
    import torch
    from huggingface_hub import snapshot_download
    from transformers import AutoModel

    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"])
    model = AutoModel.from_pretrained(folder).eval()
    rows = []
    for threads in (1, 2):
        command: list[str | Path] = [build / "tests/bench/vit_sample", "time", folder, str(BATCH)]
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "out.npz")
            lathe = statistics.median(run_json([*command, file], threads))
            ours = {key: torch.tensor(array) for key, array in np.load(file).items()}
        torch.set_num_threads(threads)
        with torch.inference_mode():
            embed = functools.partial(model, ours["pixels"])
            miss = float((embed().last_hidden_state - ours["tokens"]).abs().max())
            peer = median_seconds(embed) / BATCH
        assert miss < 1e-3, miss
        note = f"an image of 224x224 in batches of {BATCH}, F32"
        rows.append(Row("dinov2", threads, lathe, "PyTorch", peer, goal=1.2, note=note))
    return rows


BENCHMARKS = {"dinov2": dinov2}
