"""The loss of a 135M-parameter LLaMA on 512 tokens, in float32."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Row

MODEL, LENGTH, REPEATS = "HuggingFaceTB/SmolLM2-135M", 512, 3


def llama(build: Path) -> list[Row]:
    import torch
    from huggingface_hub import snapshot_download
    from transformers import AutoModelForCausalLM

    folder = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    tokens = torch.randint(49152, (1, LENGTH), generator=torch.Generator().manual_seed(0))
    rows = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        times = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            with torch.inference_mode():
                theirs = float(model(tokens, labels=tokens, use_cache=False).loss)
            times.append(time.perf_counter() - start)
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(tokens.to(torch.int32).numpy().tobytes())
            command = [build / "tests/bench/lm_sample", "loss", folder, file.name, LENGTH, REPEATS]
            environment = {**os.environ, "LATHE_THREADS": str(threads)}
            output = subprocess.check_output([str(word) for word in command], env=environment)
        ours, seconds = map(float, output.split())
        assert abs(ours - theirs) < 1e-3, (ours, theirs)
        note = f"SmolLM2-135M, {LENGTH} tokens, best of {REPEATS}"
        rows.append(Row("llama", threads, seconds, "transformers", min(times), 1.5, note))
    return rows


BENCHMARKS = {"llama": llama}
