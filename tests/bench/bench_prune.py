"""The memory that pruning a model of a billion weights takes."""

import json
import math
import shutil
import struct
import tempfile
from pathlib import Path

import numpy as np
from harness import Row, run_measured

ROOT = Path(__file__).resolve().parents[2]
WIDTH, HIDDEN, BLOCKS, HEADS, KV_HEADS, VOCABULARY = 2048, 5632, 22, 32, 4, 32000  # TinyLlama's
LIMIT = 8e9


def shapes() -> dict[str, list[int]]:
    kv = WIDTH // HEADS * KV_HEADS
    block = {
        "input_layernorm": [WIDTH],
        "post_attention_layernorm": [WIDTH],
        "self_attn.q_proj": [WIDTH, WIDTH],
        "self_attn.k_proj": [kv, WIDTH],
        "self_attn.v_proj": [kv, WIDTH],
        "self_attn.o_proj": [WIDTH, WIDTH],
        "mlp.gate_proj": [HIDDEN, WIDTH],
        "mlp.up_proj": [HIDDEN, WIDTH],
        "mlp.down_proj": [WIDTH, HIDDEN],
    }
    return {
        "model.embed_tokens.weight": [VOCABULARY, WIDTH],
        "model.norm.weight": [WIDTH],
        "lm_head.weight": [VOCABULARY, WIDTH],
        **{f"model.layers.{i}.{k}.weight": v for i in range(BLOCKS) for k, v in block.items()},
    }


def write_model(folder: Path) -> int:
    """Write a random LLaMA in BF16, a tensor at a time, and return its number of weights."""
    folder.mkdir()
    shutil.copy(ROOT / "assets/tiny-llama/tokenizer.json", folder)
    config = {
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": HIDDEN,
        "num_hidden_layers": BLOCKS,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "vocab_size": VOCABULARY,
        "max_position_embeddings": 2048,
        "tie_word_embeddings": False,
    }
    (folder / "config.json").write_text(json.dumps(config))
    header, end = {}, 0
    for name, shape in shapes().items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    rng = np.random.default_rng(0)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for shape in shapes().values():
            draws = rng.random(shape, np.float32)
            values = (draws - 0.5) / 16 if len(shape) == 2 else draws + 0.5
            file.write((values.view(np.uint32) >> 16).astype(np.uint16).tobytes())
    return end // 2


def prune_memory(build: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model"
        weights = write_model(model)
        lathe: list[str | Path] = ["env", f"LATHE_MEMORY={LIMIT:.0f}", build / "lathe"]
        keys = ["metric=sqr(W)*mms(G)*X", "seq_len=32", "samples=2", "eval_windows=1"]
        report, seconds, peak = run_measured(
            [*lathe, "run", "prune.apply", f"model={model}", *keys, "--json"], 2
        )
    results = report["results"]
    if peak >= LIMIT:
        raise RuntimeError(f"peak memory {peak / 1e6:.0f} MB")
    if results["sparsity"] != 0.5 or results["ppl"] != results["ppl_reloaded"]:
        raise RuntimeError(f"the folder is not the pruned model: {results}")
    note = (
        f"{weights / 1e9:.1f}B random weights in BF16, with G and X from 2 windows of 32 tokens; "
        f"took {seconds:.0f} s"
    )
    return [Row("prune-memory", 2, peak / 1e9, "the limit", LIMIT / 1e9, note=note, unit="MB")]


BENCHMARKS = {"prune-memory": prune_memory}
