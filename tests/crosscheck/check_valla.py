"""Linearised Laplace variances, and the evidence, against laplace-torch."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from program import report_of
from safetensors.torch import load_file, save_file
from torch import nn

PRIOR_STD, NOISE_VAR = 0.6, 0.2
PEERS = {"lla": ("all", "full"), "diag": ("all", "diag"), "last": ("last_layer", "full")}


def networks() -> list[tuple[str, nn.Sequential, tuple[int, ...], int]]:
    """Each with its input's shape and training rows: fewer outputs than weights, and more."""

    def mlp(outputs: int) -> nn.Sequential:
        hidden = [nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 6), nn.GELU()]
        return nn.Sequential(*hidden, nn.Linear(6, outputs))

    convolution = [nn.Conv2d(1, 3, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    cnn = nn.Sequential(*convolution, nn.Linear(12, 3))
    return [
        ("linear:8,tanh,linear:6,gelu,linear:1", mlp(1), (4,), 40),
        ("linear:8,tanh,linear:6,gelu,linear:1", mlp(1), (4,), 200),
        ("linear:8,tanh,linear:6,gelu,linear:3", mlp(3), (4,), 25),
        ("conv:3:3:2:1,relu,maxpool:2,flatten,linear:3", cnn, (1, 8, 8), 60),
    ]


def run(build: Path, scratch: Path, task: str, *keys: str) -> Any:
    files = ["data=train.npz", "weights=net.safetensors"]
    return report_of(build, scratch, task, *keys, *files)["results"]


def fitted(net: nn.Sequential, x: torch.Tensor, y: torch.Tensor, method: str) -> Any:
    # One of its dependencies still decorates with torch.jit.script, which newer PyTorch lacks.
    vars(torch.jit).setdefault("script", lambda function: function)
    from laplace import Laplace

    noise = NOISE_VAR**0.5 if y.is_floating_point() else 1.0
    kind = "regression" if y.is_floating_point() else "classification"
    peer = Laplace(net, kind, *PEERS[method], prior_precision=PRIOR_STD**-2, sigma_noise=noise)
    peer.fit(torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=32))
    return peer


def evidence_slope(peer: Any, prior_std: float, noise_var: float | None) -> float:
    logs = torch.tensor([prior_std**-2, (noise_var or 1) ** 0.5]).log().requires_grad_()
    peer.log_marginal_likelihood(logs[:1].exp(), logs[1].exp() if noise_var else None).backward()
    assert logs.grad is not None
    return float(logs.grad.abs().max())


def check_variances(build: Path, scratch: Path) -> str:
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    gaps, slopes = [], []
    try:
        for arch, net, shape, rows in networks():
            x, asked = torch.randn(rows, *shape), 2 * torch.randn(3, *shape)
            y = torch.randn(rows, 1) if arch.endswith(":1") else torch.arange(rows) % 3
            save_file(net.state_dict(), scratch / "net.safetensors")
            np.savez(scratch / "train.npz", x=x.numpy(), y=y.numpy())
            peers = {method: fitted(net, x, y, method) for method in PEERS}
            keys = ["valla.compare", f"arch={arch}", "test=test.npz", f"prior_std={PRIOR_STD}"]
            keys.append(f"methods={','.join(PEERS)}")
            for row in asked.split(1):
                np.savez(scratch / "test.npz", x=row.numpy(), y=y[:1].numpy())
                results = run(build, scratch, *keys, f"noise_var={NOISE_VAR}", "tune=false")
                for method, peer in peers.items():
                    variance = peer._glm_predictive_distribution(row)[1][0].diagonal().mean()
                    gaps.append(abs(results[f"f_var_{method}"] / float(variance) - 1))
            results = run(build, scratch, *keys)
            for method, peer in peers.items():
                tuned = results[f"prior_std_{method}"], results.get(f"noise_var_{method}")
                slopes.append(evidence_slope(peer, *tuned))
    finally:
        torch.set_default_dtype(before)
    assert max(gaps) < 1e-9, gaps
    assert max(slopes) < 1e-3, slopes
    return (
        f"exact, diagonal and last-layer variances within {max(gaps):.1g}; "
        f"its evidence has a slope under {max(slopes):.1g} at the tuned scales"
    )


def kronecker_variance(net: nn.Sequential, x: torch.Tensor, asked: torch.Tensor) -> float:
    """The mean variance of the logits, from each layer's dense A (x) B + I / prior_std^2."""

    def factors(rows: torch.Tensor, at: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Patches [rows, positions, in + 1], and deltas [rows, classes, positions, out]."""
        layer, a, z = net[at], net[:at](rows), net[: at + 1](rows)
        f = net[at + 1 :](z)
        d = torch.stack([torch.autograd.grad(c.sum(), z, retain_graph=True)[0] for c in f.T], 1)
        if isinstance(layer, nn.Conv2d):
            a = nn.Unfold(layer.kernel_size, padding=1, stride=layer.stride)(a).mT
            d = d.flatten(3).mT
        else:
            a, d = a[:, None], d[:, :, None]
        return nn.functional.pad(a, (0, 1), value=1).detach(), d

    p = net(x).softmax(1).detach()
    curvature = p.diag_embed() - p[:, :, None] * p[:, None]
    total = 0.0
    for at in (i for i, layer in enumerate(net) if hasattr(layer, "weight")):
        a, d = factors(x, at)
        inner = torch.einsum("nti,ntj->ij", a, a) / (a.shape[0] * a.shape[1])
        outer = torch.einsum("ncto,nce,netp->op", d, curvature, d)
        precision = torch.kron(outer.contiguous(), inner.contiguous())
        precision += torch.eye(len(precision)).double() / PRIOR_STD**2
        j = torch.einsum("nti,ncto->ncoi", *factors(asked, at)).flatten(2).flatten(0, 1)
        total += float((j * torch.linalg.solve(precision, j.T).T).sum(1).mean())
    return total


def variational_variance(net: nn.Sequential, saved: Any, asked: torch.Tensor) -> float:
    """The mean variance of the logits under a saved posterior, from whole Jacobians."""

    def jacobian(rows: torch.Tensor) -> torch.Tensor:
        weights = list(net.parameters())
        each = [torch.autograd.grad(f, weights, retain_graph=True) for f in net(rows).flatten()]
        flat = torch.stack([torch.cat([part.flatten() for part in parts]) for parts in each])
        scaled: torch.Tensor = saved["prior_std"] * flat.reshape(len(rows), -1, flat.shape[1])
        return scaled

    z, lower = saved["z"].reshape(-1, *asked.shape[1:]), saved["l"]
    anchors = lower.T @ jacobian(z)[torch.arange(len(z)), saved["z_class"]]
    j = jacobian(asked).flatten(0, 1)
    cross = anchors @ j.T
    explained = cross * torch.linalg.solve(torch.eye(len(z)) + anchors @ anchors.T, cross)
    return float((j.square().sum(1) - explained.sum(0)).mean())


def check_pictures(build: Path, scratch: Path) -> str:
    torch.manual_seed(0)
    first = [nn.Conv2d(3, 4, 3, 1, 1), nn.ReLU(), nn.MaxPool2d(2)]
    second = [nn.Conv2d(4, 2, 3, 2, 1), nn.Tanh(), nn.Flatten()]
    net = nn.Sequential(*first, *second, nn.Linear(8, 3)).double()
    save_file(net.state_dict(), scratch / "net.safetensors")
    pixels, y = torch.randint(256, (34, 8, 6, 3), dtype=torch.uint8), np.arange(34) % 3
    np.savez(scratch / "train.npz", x=pixels[:30].numpy(), y=y[:30])
    np.savez(scratch / "test.npz", x=pixels[30:].numpy(), y=y[30:])
    x, asked = (pixels.permute(0, 3, 1, 2).double() / 255).split(30)
    keys = ["arch=conv:4:3:1:1,relu,maxpool:2,conv:2:3:2:1,tanh,flatten,linear:3", "test=test.npz"]
    keys += [f"prior_std={PRIOR_STD}", "val_fraction=0"]
    kron = run(build, scratch, "valla.compare", *keys, "methods=kron", "tune=false")["f_var_kron"]
    fit = run(build, scratch, "valla.fit", *keys, "inducing=6", "steps=20", "out=fitted")["f_var"]
    saved = load_file(scratch / "fitted/posterior.safetensors")
    gaps = [kron / kronecker_variance(net, x, asked), fit / variational_variance(net, saved, asked)]
    gap = max(abs(ratio - 1) for ratio in gaps)
    assert gap < 1e-8, gaps
    return f"kron and VaLLA on a CNN's colour pictures within {gap:.1g} of dense formulas"
