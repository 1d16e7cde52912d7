"""Encoding with GPT-2's tokenizer, against the `tokenizers` library on one thread."""

import random
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Row

ROOT = Path(__file__).resolve().parents[2]


def encoding(build: Path) -> list[Row]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    sources = sorted([*ROOT.glob("docs/**/*.md"), *ROOT.glob("src/**/*.c")])
    texts = {
        "prose and code": "".join(source.read_text() for source in sources),
        "one word": "".join(random.Random(0).choices("etaoinshr", k=1_000_000)),
    }
    rows = []
    for kind, text in texts.items():
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(text)
            file.flush()
            command = [build / "tests/bench/token_ids", path, file.name, "time"]
            seconds, *ids = subprocess.check_output(command).split()
        peer = Tokenizer.from_file(path)
        start = time.process_time()
        encoded = peer.encode_batch_fast([text], add_special_tokens=False)[0]
        peer_seconds = time.process_time() - start
        assert encoded.ids == [int(token) for token in ids], "the tokens differ"
        note = f"{len(text) / 1e6:.1f} MB of {kind}, in CPU seconds"
        rows.append(Row("tokenizer", 1, float(seconds), "tokenizers", peer_seconds, note=note))
    return rows


BENCHMARKS = {"tokenizer": encoding}
