"""The ladder's saved model, scored again by PyTorch."""

from pathlib import Path

import torch
from ladder_model import Decoder
from program import report_of
from safetensors import safe_open
from safetensors.torch import load_file

TEXT = Path(__file__).resolve().parents[2] / "docs/methods/scale.md"


def check_ladder(build: Path, scratch: Path) -> str:
    keys = [f"data={TEXT}", "widths=16,24", "token_grid=4k,8k,32k", "depth=2", "bootstrap=0"]
    report = report_of(build, scratch, "scale.ladder", *keys)
    path, results = report["artifacts"]["model"], report["results"]
    weights = load_file(path)
    vocab, width = weights["tokens.weight"].shape
    model = Decoder(vocab, 32, width, 2)
    model.load_state_dict(weights)
    assert sum(weight.numel() for weight in model.parameters()) == results["best_params"]
    with safe_open(path, "pt") as file:
        alphabet = [int(byte) for byte in file.metadata()["bytes"].split(",")]
    tokens = torch.tensor([alphabet.index(byte) for byte in TEXT.read_bytes()])
    loss = model(tokens[len(tokens) * 9 // 10 :].unfold(0, 33, 32)).item()
    assert abs(loss - results["best_loss"]) < 1e-5
    return f"best_loss {results['best_loss']:.6f}, and {loss:.6f} in PyTorch"
