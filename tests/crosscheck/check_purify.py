"""ResNets against transformers: microsoft/resnet-50, each layout, and one that Lathe trained."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import torch
from program import report_of


def gaps(build: Path, scratch: Path, folder: str, shape: tuple[int, ...]) -> tuple[float, float]:
    """The largest gap in the logits, and the relative one in a gradient, on equal pixels."""
    from transformers import ResNetForImageClassification

    kind: Any = ResNetForImageClassification
    model, loading = kind.from_pretrained(folder, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["unexpected_keys"], loading
    x = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    np.save(scratch / "x.npy", x.numpy())
    program = build / "tests/bench/resnet_sample"
    subprocess.run([str(program), folder, "x.npy", "out.npz"], cwd=scratch, check=True)
    ours = np.load(scratch / "out.npz")
    logits = model.eval()(x.requires_grad_()).logits
    gradient = torch.autograd.grad(logits[:, 0].sum(), x)[0].numpy()
    logit_gap = float(np.abs(ours["logits"] - logits.detach().numpy()).max())
    gradient_gap = float(np.linalg.norm(ours["gradient"] - gradient) / np.linalg.norm(gradient))
    assert logit_gap < 1e-3 and gradient_gap < 1e-2, (logit_gap, gradient_gap)
    return logit_gap, gradient_gap


def check_resnet_50(build: Path, scratch: Path) -> str:
    from huggingface_hub import snapshot_download

    folder = snapshot_download("microsoft/resnet-50", allow_patterns=["*.json", "*.safetensors"])
    logits, gradient = gaps(build, scratch, folder, (1, 3, 224, 224))
    return f"logits within {logits:.1e}, and a gradient within {gradient:.1e} of its length"


def check_resnet_layouts(build: Path, scratch: Path) -> str:
    from transformers import ResNetConfig, ResNetForImageClassification

    design: Any = ResNetConfig
    kind: Any = ResNetForImageClassification
    layouts: list[dict[str, object]] = [
        {"layer_type": "basic", "downsample_in_first_stage": True, "hidden_act": "silu"},
        {"layer_type": "bottleneck", "downsample_in_bottleneck": True},
    ]
    worst = 0.0
    torch.manual_seed(0)
    for number, layout in enumerate(layouts):
        model = kind(design(embedding_size=8, hidden_sizes=[8, 16], depths=[2, 1], **layout))
        model(torch.randn(4, 3, 16, 16))  # moves the running statistics
        folder = str(scratch / f"layout{number}")
        model.save_pretrained(folder)
        worst = max(worst, gaps(build, scratch, folder, (2, 3, 37, 30))[0])
    report_of(build, scratch, "purify.train", "preset=smoke", "out=own")
    worst = max(worst, gaps(build, scratch, str(scratch / "own/classifier"), (2, 1, 8, 8))[0])
    return f"logits within {worst:.1e}"
