"""Tripod's saved networks run again in PyTorch, and its scores beside scikit-learn's."""

from pathlib import Path

import numpy as np
import torch
from program import report_of
from safetensors.torch import load_file
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from torch.nn import functional

Weights = dict[str, torch.Tensor]


def linear(w: Weights, name: str, x: torch.Tensor) -> torch.Tensor:
    return functional.linear(x, w[f"{name}.weight"], w[f"{name}.bias"])


def conv(w: Weights, name: str, x: torch.Tensor) -> torch.Tensor:
    weight = w[f"{name}.weight"]
    stride, pad = {1: (1, 0), 2: (2, 0), 3: (1, 1)}[weight.shape[-1]]
    return functional.conv2d(x, weight, w.get(f"{name}.bias"), stride, pad)


def gelu(x: torch.Tensor) -> torch.Tensor:
    return functional.gelu(x, approximate="tanh")


def mlp(w: Weights, side: str, x: torch.Tensor) -> torch.Tensor:
    for i in (0, 3):
        x = linear(w, f"{side}.{i}", x.flatten(1))
        norm = w[f"{side}.{i + 1}.weight"], w[f"{side}.{i + 1}.bias"]
        x = functional.gelu(functional.layer_norm(x, x.shape[1:], *norm))
    return linear(w, f"{side}.6", x)


def blocks(w: Weights, stage: str, x: torch.Tensor, style: torch.Tensor | None) -> torch.Tensor:
    for first in (0, 2):
        y = x
        for i in (first, first + 1):
            if style is None:
                scale, shift = w[f"{stage}.norm{i}.weight"], w[f"{stage}.norm{i}.bias"]
            else:
                scale, shift = linear(w, f"{stage}.norm{i}", style).chunk(2, 1)
                scale = scale + 1
            y = functional.instance_norm(conv(w, f"{stage}.conv{i}", y))
            y = gelu(y * scale[..., None, None] + shift[..., None, None])
        x = x + y
    return x


def conv_encode(w: Weights, x: torch.Tensor) -> torch.Tensor:
    x = conv(w, "encoder.stem", x)
    for stage in ("encoder.stage0", "encoder.stage1"):
        x = conv(w, f"{stage}.resize", blocks(w, stage, x, None))
    return linear(w, "encoder.head.2", gelu(linear(w, "encoder.head.0", x.mean((2, 3)))))


def conv_decode(w: Weights, z: torch.Tensor) -> torch.Tensor:
    hidden = gelu(linear(w, "decoder.style.2", gelu(linear(w, "decoder.style.0", z))))
    style, x = linear(w, "decoder.style.4", hidden), w["decoder.map"].expand(len(z), -1, -1, -1)
    for stage in ("decoder.stage0", "decoder.stage1"):
        x = conv(w, f"{stage}.resize", functional.interpolate(x, scale_factor=2))
        x = blocks(w, stage, x, style)
    return conv(w, "decoder.pixels", x)


def check_networks(build: Path, scratch: Path) -> str:
    torch.manual_seed(0)
    images = functional.interpolate(torch.rand(24, 3, 2, 2), (16, 20), mode="bilinear")
    np.savez(scratch / "images.npz", images=images.numpy())
    worst = 0.0
    for arch in ("mlp", "conv"):
        keys = [f"data={scratch}/images.npz", f"arch={arch}", "variant=no_quant", "steps=20"]
        report = report_of(build, scratch, "tripod.train", *keys)
        w = load_file(f"{report['artifacts']['model']}/model.safetensors")
        x = 2 * images - 1
        z = (mlp(w, "encoder", x) if arch == "mlp" else conv_encode(w, x)).tanh()
        logits = mlp(w, "decoder", z) if arch == "mlp" else conv_decode(w, z)
        psnr = -10 * (logits.sigmoid().view_as(images) - images).square().mean().log10().item()
        codes = np.loadtxt(report["artifacts"]["latents"], delimiter=",", skiprows=1)
        worst = max(worst, np.abs(codes - z.numpy()).max(), abs(psnr - report["results"]["psnr"]))
    assert worst < 1e-4
    return f"latents and PSNR of both networks within {worst:.1e}"


def check_scores(build: Path, scratch: Path) -> str:
    rng = np.random.default_rng(0)
    sources = rng.choice(4, size=(900, 3), p=[0.5, 0.25, 0.15, 0.1])
    codes = sources @ rng.normal(size=(3, 5)) + 0.4 * rng.normal(size=(900, 5))
    np.save(scratch / "codes.npy", codes)
    np.save(scratch / "sources.npy", sources)
    keys = [f"codes={scratch}/codes.npy", f"sources={scratch}/sources.npy"]
    report = report_of(build, scratch, "tripod.metrics", *keys)
    nmi = np.loadtxt(report["artifacts"]["nmi"], delimiter=",", skiprows=1, usecols=range(1, 6))
    standard, worst, infoe = (codes - codes.mean(0)) / codes.std(0), 0.0, 0.0
    for source, found in zip(sources.T, nmi, strict=True):
        shares = np.bincount(source) / len(source)
        shared = mutual_info_classif(codes, source, n_neighbors=10, random_state=0)
        worst = max(worst, np.abs(shared / -(shares @ np.log(shares)) - found).max())
        model = LogisticRegression(C=np.inf, class_weight="balanced").fit(standard, source)
        infoe += (1 - log_loss(source, model.predict_proba(standard)) / np.log(4)) / 3
    assert worst < 2e-3 and abs(infoe - report["results"]["infoe"]) < 2e-3
    return f"NMI within {worst:.1e}; InfoE {report['results']['infoe']:.4f} beside {infoe:.4f}"
