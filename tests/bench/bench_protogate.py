"""One ProtoGate training step at the shape of the colon data, beside the same step in PyTorch.

The peer uses the same shortcuts: one Gram matrix, and only k rows of the soft permutation. Both
sides first take a few steps from the same weights under the same noise, and must agree on the loss.
"""

import json
import math
import statistics
import struct
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Row, run_json

ROWS, FEATURES, K, TAU, SIGMA, STEPS = 62, 2000, 3, 16.0, 0.5, 40


def save_tensors(path: Path, tensors: dict[str, Any]) -> None:
    header: dict[str, object] = {}
    body = b""
    for name, tensor in tensors.items():
        data = tensor.detach().contiguous().numpy().tobytes()
        header[name] = {
            "dtype": "F32" if tensor.is_floating_point() else "I64",
            "shape": list(tensor.shape),
            "data_offsets": [len(body), len(body) + len(data)],
        }
        body += data
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


class Peer:
    def __init__(self, hidden: int) -> None:
        import torch

        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        torch.manual_seed(0)
        self.labels = (torch.arange(ROWS) < 22).long()
        self.z = torch.randn(ROWS, FEATURES)
        self.z[:, :20] += self.labels[:, None]
        self.same = (self.labels[:, None] == self.labels).float()[:, None, :]
        self.ranks = (ROWS + 1 - 2 * torch.arange(1.0, K + 1))[None, :, None]
        self.first = torch.nn.Linear(FEATURES, hidden)
        self.second = torch.nn.Linear(hidden, FEATURES)
        for layer in self.first, self.second:
            torch.nn.init.trunc_normal_(layer.weight, std=0.015, a=-0.03, b=0.03)
            torch.nn.init.zeros_(layer.bias)
        self.weights = [*self.first.parameters(), *self.second.parameters()]
        self.sgd = torch.optim.SGD(self.weights, lr=0.1, weight_decay=1e-4, fused=True)

    def step(self, noise: Any = None) -> float:
        import torch

        u = self.second(self.first(self.z).tanh()).tanh()
        masked = (u + (SIGMA * torch.randn_like(u) if noise is None else noise)).clamp(
            0, 1
        ) * self.z
        gram = masked @ masked.T
        r = 2 * gram - gram.diagonal()[:, None] - gram.diagonal()
        spread = (r[:, :, None] - r[:, None, :]).abs().sum(2)
        p = ((self.ranks * r[:, None, :] - spread[:, None, :]) / TAU).softmax(2)
        opened = (0.5 + 0.5 * torch.erf(u / (SIGMA * math.sqrt(2)))).sum() / ROWS
        loss = (
            K - (p * self.same).sum() / ROWS + 2e-4 * self.first.weight.abs().sum() + 1e-3 * opened
        )
        self.sgd.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.weights, 2.5)
        self.sgd.step()
        return float(loss.detach())

    def seconds(self) -> float:
        start = time.process_time()
        for _ in range(STEPS):
            self.step()
        return (time.process_time() - start) / STEPS


def compare(build: Path, hidden: int) -> Row:
    import torch

    peer = Peer(hidden)
    noise = SIGMA * torch.randn(ROWS, FEATURES)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "start.safetensors"
        start = {
            "labels": peer.labels,
            "z": peer.z,
            "w1": peer.first.weight.T,
            "w2": peer.second.weight,
        }
        save_tensors(path, {**start, "noise": torch.cat([noise.T.flatten(), torch.zeros(16)])})
        lathe = run_json([build / "tests/bench/bench_protogate", path, str(STEPS)], threads=1)
    gap = max(abs(loss / peer.step(noise) - 1) for loss in lathe["losses"])
    if not gap < 1e-3:
        raise RuntimeError(f"the losses differ from PyTorch's by {gap:.2g} of their value")
    ours, theirs = (
        statistics.median(lathe["seconds"]),
        statistics.median(peer.seconds() for _ in range(5)),
    )
    note = f"{ROWS} x {FEATURES}, hidden {hidden}; the first losses agree to {gap:.0e}"
    return Row("protogate-step", 1, ours, "PyTorch", theirs, goal=3, note=note)


def protogate_step(build: Path) -> list[Row]:
    return [compare(build, hidden) for hidden in (64, 200)]


BENCHMARKS = {"protogate-step": protogate_step}
