"""Embedding images with dinov2-small, beside `transformers` on PyTorch."""

import functools
import statistics
import tempfile
from pathlib import Path

from harness import Row, run_json
from turns import rows_in_turns

MODEL, BATCH = "facebook/dinov2-small", 4


def dinov2(build: Path) -> list[Row]:
    import numpy as np
    import torch
    from huggingface_hub import snapshot_download
    from transformers import AutoModel

    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"])
    model = AutoModel.from_pretrained(folder).eval()
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        file = Path(scratch, "out.npz")
        command: list[str | Path] = [
            build / "tests/bench/vit_sample",
            "time",
            folder,
            str(BATCH),
            file,
        ]
        run_json(command, threads=1)
        ours = {key: torch.tensor(array) for key, array in np.load(file).items()}
        embed = functools.partial(model, ours["pixels"])
        miss = float((embed().last_hidden_state - ours["tokens"]).abs().max())
        assert miss < 1e-3, miss
        note = f"{BATCH} images of 224x224, F32"
        return rows_in_turns(
            "dinov2",
            lambda threads: BATCH * statistics.median(run_json(command, threads)),
            embed,
            1.2,
            note,
        )


BENCHMARKS = {"dinov2": dinov2}
