"""Pruned folders in `transformers`, and the leaves against PyTorch's autograd."""

import math
from pathlib import Path
from typing import Any

import torch
from program import report_of
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

ROOT = Path(__file__).resolve().parents[2]
DATA, CALIB = ROOT / "docs/architecture.md", ROOT / "docs/views.md"
LENGTH, SAMPLES, WINDOWS = 64, 2, 2


def prune(build: Path, scratch: Path, *keys: str) -> Any:
    sizes = [f"seq_len={LENGTH}", f"samples={SAMPLES}", f"eval_windows={WINDOWS}"]
    files = [f"data={DATA}", f"calib={CALIB}", f"out={scratch / 'out'}"]
    return report_of(build, scratch, "prune.apply", *sizes, *files, *keys)


def load(folder: Path) -> Any:
    model, info = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(info.values()), info
    return model.eval()


def tokens_of(folder: Path, text: Path) -> torch.Tensor:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return torch.tensor(tokenizer.encode(text.read_text(), add_special_tokens=False).ids)


def same_perplexity(build: Path, scratch: Path, *keys: str) -> str:
    results = prune(build, scratch, *keys)["results"]
    model = load(scratch / "out")
    windows = tokens_of(scratch / "out", DATA)[: WINDOWS * LENGTH].view(WINDOWS, LENGTH)
    with torch.no_grad():
        theirs = math.exp(model(windows, labels=windows).loss.item())
    matrices = [p for name, p in model.named_parameters() if p.ndim == 2 and name.count(".") > 3]
    assert sum(int((p == 0).sum()) for p in matrices) == results["zeros"]
    assert math.isclose(results["ppl"], theirs, rel_tol=1e-3), (results["ppl"], theirs)
    return f"no missing or unexpected tensor; perplexity {results['ppl']:.4f} and {theirs:.4f}"


def check_gpt2_folder(build: Path, scratch: Path) -> str:
    return same_perplexity(
        build, scratch, "model=openai-community/gpt2", "metric=wanda", "pattern=2:4"
    )


def check_smollm2_folder(build: Path, scratch: Path) -> str:
    return same_perplexity(build, scratch, "model=HuggingFaceTB/SmolLM2-135M")


def check_sparsegpt_folder(build: Path, scratch: Path) -> str:
    return same_perplexity(build, scratch, "metric=sparsegpt")


def check_leaves(build: Path, scratch: Path) -> str:
    """With nothing removed, the folder is the dense model, and X is the dense model's too."""
    leaves = Path(prune(build, scratch, "metric=W*G*X", "sparsity=0")["artifacts"]["leaves"])
    ours = {leaf: load_file(leaves / f"{leaf}.safetensors") for leaf in "GX"}
    sums = {leaf: {name: torch.zeros_like(v) for name, v in ours[leaf].items()} for leaf in "GX"}
    model = load(scratch / "out")
    for name, total in sums["X"].items():

        def record(_: Any, inputs: tuple[torch.Tensor], total: torch.Tensor = total) -> None:
            total.add_(inputs[0].detach().square().sum((0, 1)) / SAMPLES)

        model.get_submodule(name.removesuffix(".weight")).register_forward_pre_hook(record)
    tokens = tokens_of(scratch / "out", CALIB)
    for i in range(SAMPLES):
        window = tokens[None, i * (len(tokens) - LENGTH) // SAMPLES :][:, :LENGTH]
        model.zero_grad()
        model(window, labels=window).loss.backward()
        for name, total in sums["G"].items():
            total += (100 * model.get_parameter(name).grad).square()
    worst = max(
        float((ours[leaf][name] - total.sqrt()).norm() / total.sqrt().norm())
        for leaf in "GX"
        for name, total in sums[leaf].items()
    )
    assert worst < 1e-4, worst
    return f"G and X of {len(sums['G'])} matrices within {worst:.1e}"
