"""Unlearned weights, loaded into PyTorch, against a Newton step with its dense Hessian."""

from pathlib import Path

import numpy as np
import torch
from program import report_of
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector

DAMPING, DECAY, DELETED = 3.0, 0.01, 12


def newton_step(net: nn.Module, x: torch.Tensor, y: torch.Tensor) -> tuple[torch.Tensor, float]:
    """The weights after the step, and the Hessian's least eigenvalue."""
    shapes = {name: w.shape for name, w in net.named_parameters()}

    def objective(w: torch.Tensor) -> torch.Tensor:
        parts = w.split([shape.numel() for shape in shapes.values()])
        named = {name: part.view(shapes[name]) for name, part in zip(shapes, parts, strict=True)}
        return cross_entropy(torch.func.functional_call(net, named, x), y) + DECAY / 2 * w @ w

    w = parameters_to_vector(net.parameters()).detach()
    hessian = torch.func.jacrev(torch.func.grad(objective))(w).detach()
    damped = hessian + DAMPING * torch.eye(len(w))
    step = torch.linalg.solve(damped, torch.func.grad(objective)(w))
    return w - step, float(torch.linalg.eigvalsh(hessian)[0])


def compare(build: Path, scratch: Path, arch: str, net: nn.Module, shape: list[int]) -> float:
    net = net.double().eval()
    x, y = torch.randn(120, *shape).double(), torch.arange(120) % 3
    np.savez(scratch / "train.npz", x=x[:80].numpy(), y=y[:80].numpy())
    np.savez(scratch / "test.npz", x=x[80:].numpy(), y=y[80:].numpy())
    np.savetxt(scratch / "forget.txt", np.arange(DELETED))
    save_file(net.state_dict(), scratch / "net.safetensors")
    files = ["data=train.npz", "test=test.npz", "weights=net.safetensors", "forget=forget.txt"]
    keys = [f"arch={arch}", f"damping={DAMPING}", f"weight_decay={DECAY}", "solver=cg", "sigma=0"]
    report = report_of(build, scratch, "unlearn.remove", *files, *keys)
    expected, least = newton_step(net, x[DELETED:80], y[DELETED:80])
    net.load_state_dict(load_file(scratch / report["artifacts"]["weights"]))
    losses = cross_entropy(net(x), y, reduction="none").detach()
    auc = float((losses[:DELETED, None] < losses[None, 80:]).double().mean())
    assert abs(report["results"]["mia_auc"] - auc) < 1e-9
    assert abs(report["results"]["lambda_min"] - least) < 1e-7
    return float((parameters_to_vector(net.parameters()).detach() - expected).abs().max())


def check_newton_step(build: Path, scratch: Path) -> str:
    torch.manual_seed(0)
    mlp = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Dropout(0.2), nn.Linear(8, 3, bias=False))
    image = [nn.Conv2d(1, 3, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    cnn = nn.Sequential(*image, nn.Linear(27, 3))
    worst = max(
        compare(build, scratch, "linear:8,tanh,dropout:0.2,linear:3", mlp, [5]),
        compare(build, scratch, "conv:3:3,relu,maxpool:2,flatten,linear:3", cnn, [1, 8, 8]),
    )
    assert worst < 1e-9, worst
    return f"an MLP and a CNN load in PyTorch, within {worst:.1e} of its dense Newton step"
