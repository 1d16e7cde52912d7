"""longest.select on 2 GB of instructions, beside a streaming selection in Python."""

import heapq
import json
import random
import tempfile
import time
from pathlib import Path

from harness import Row, run_measured

FILE_BYTES, MEMORY_BYTES, K = 2 * 10**9, 100 * 10**6, 1000


def write_instructions(path: Path) -> None:
    """Write Alpaca records whose responses have log-normal lengths, with a mean near 1 kB."""
    rng = random.Random(0)
    sentence = 'the long answer explains each "step" of a café recipe in turn.\n'
    text = " ".join(rng.choices(sentence.split(" "), k=20_000))
    records = (
        {"instruction": f"Question {i}", "input": "", "output": text[: 1 + int(length)]}
        for i, length in enumerate(rng.lognormvariate(6.5, 0.9) for _ in range(50_000))
    )
    block = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
    with path.open("wb") as file:
        while file.tell() < FILE_BYTES:
            file.write(block)


def python_index_sum(path: Path) -> int:
    with path.open("rb") as file:
        keyed = (
            (len(json.loads(line)["output"].strip(" \t\r\n")), -index, line)
            for index, line in enumerate(file)
        )
        return -sum(entry[1] for entry in heapq.nlargest(K, keyed))


def select(build: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "instructions.jsonl"
        write_instructions(path)
        command: list[str | Path] = [build / "lathe", "run", "longest.select", f"data={path}"]
        report, seconds, peak = run_measured([*command, f"k={K}", "--json"], threads=2)
        start = time.perf_counter()
        index_sum = python_index_sum(path)
        peer_seconds = time.perf_counter() - start
    assert report["results"]["index_sum"] == index_sum, "the selections differ"
    if peak >= MEMORY_BYTES:
        raise RuntimeError(f"2 GB took {peak / 1e6:.0f} MB, and 100 are allowed")
    note = f"its goal is memory: 2 GB in {peak / 1e6:.0f} MB of 100; Lathe also hashes the file"
    return [Row("longest-select", 2, seconds, "json + heapq", peer_seconds, goal=None, note=note)]


BENCHMARKS = {"longest-select": select}
