"""The loss of a 135M-parameter LLaMA on 512 tokens, in float32."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Row
from machine_facts import PINS, has_avx512

MODEL, LENGTH, REPEATS = "HuggingFaceTB/SmolLM2-135M", 512, 3

# In a process of its own, since OpenBLAS reads its number of threads when it is loaded.
SGEMM = """
import numpy, timeit
a, b, c = numpy.random.default_rng(0).random((3, 2048, 2048), dtype=numpy.float32)
print(2 * 2048**3 / min(timeit.repeat(lambda: numpy.matmul(a, b, out=c), number=1, repeat=8)))
"""


def sgemm_rate(threads: int) -> float:
    """The best FLOP/s of NumPy's OpenBLAS on large square matrices, whatever kernel is pinned."""
    free = {name: value for name, value in os.environ.items() if name not in PINS}
    free["OPENBLAS_NUM_THREADS"] = str(threads)
    environments = [free]
    if has_avx512():  # it may not know a new processor
        environments.append({**free, "OPENBLAS_CORETYPE": "SkylakeX"})
    command = [sys.executable, "-c", SGEMM]
    return max(float(subprocess.check_output(command, env=each)) for each in environments)


def flops_of(model: Any) -> float:
    """Those of the matrix products alone, and of attention only the half that is not masked."""
    import torch

    weights = sum(m.weight.numel() for m in model.modules() if isinstance(m, torch.nn.Linear))
    attention = model.config.num_hidden_layers * model.config.hidden_size * LENGTH
    return float(2 * LENGTH * (weights + attention))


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
        flops, rate = flops_of(model), sgemm_rate(threads)
        note = f"{flops / seconds / 1e9:.0f} against {rate / 1e9:.0f} GFLOP/s"
        rows.append(Row("llama-sgemm", threads, seconds, "sgemm's rate", flops / rate, 0.75, note))
    return rows


BENCHMARKS = {"llama": llama}
