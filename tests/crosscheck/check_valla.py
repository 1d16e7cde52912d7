"""Linearised Laplace variances, and the evidence, against laplace-torch."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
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


def compare(build: Path, scratch: Path, *keys: str) -> Any:
    command = [str(build / "lathe"), "run", "valla.compare", "--json", "--runs", "runs", *keys]
    command += ["data=train.npz", "weights=net.safetensors", f"methods={','.join(PEERS)}"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["results"]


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
            keys = [f"arch={arch}", "test=test.npz", f"prior_std={PRIOR_STD}"]
            for row in asked.split(1):
                np.savez(scratch / "test.npz", x=row.numpy(), y=y[:1].numpy())
                results = compare(build, scratch, *keys, f"noise_var={NOISE_VAR}", "tune=false")
                for method, peer in peers.items():
                    variance = peer._glm_predictive_distribution(row)[1][0].diagonal().mean()
                    gaps.append(abs(results[f"f_var_{method}"] / float(variance) - 1))
            results = compare(build, scratch, *keys)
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
