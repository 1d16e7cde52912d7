"""Layers, second derivatives and optimisers against PyTorch, in float64."""

import json
import subprocess
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
}
OPTIMIZERS = {
    "sgd": lambda weights: torch.optim.SGD(weights, lr=0.02, momentum=0.9, weight_decay=0.1),
    "adam": lambda weights: torch.optim.Adam(weights, lr=0.02, weight_decay=0.1),
    "adamw": lambda weights: torch.optim.AdamW(weights, lr=0.02, weight_decay=0.1),
}


def differences(build: Path, activation: str, optimizer_name: str) -> tuple[float, float]:
    """The largest difference in a Hessian-vector product, and in the weights after training."""
    command = [str(build / "tests/bench/autograd_sample"), activation, optimizer_name]
    sample = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    steps = sample.pop("steps")
    arrays = {
        name: torch.tensor(array["values"], dtype=torch.float64).reshape(array["shape"])
        for name, array in sample.items()
    }
    hidden = [
        module
        for before, after in [(5, 9), (9, 7)]
        for module in (nn.Linear(before, after), nn.LayerNorm(after), ACTIVATIONS[activation]())
    ]
    model = nn.Sequential(*hidden, nn.Linear(7, 3)).double()
    nn.ModuleDict({"model": model}).load_state_dict(
        {name: array for name, array in arrays.items() if name.startswith("model.")}
    )
    weights = list(model.parameters())

    def loss() -> torch.Tensor:
        return nn.functional.cross_entropy(model(arrays["inputs"]), arrays["labels"].long())

    gradient = parameters_to_vector(torch.autograd.grad(loss(), weights, create_graph=True))
    parts = torch.autograd.grad(gradient @ arrays["direction"], weights)
    product = torch.cat([part.reshape(-1) for part in parts])

    optimizer = OPTIMIZERS[optimizer_name](weights)
    for _ in range(steps):
        gradients = torch.autograd.grad(loss(), weights)
        # clip_grad_norm_ adds 1e-6 to the norm, which would hide smaller differences.
        factor = min(1.0, 0.5 / float(parameters_to_vector(gradients).norm()))
        for weight, part in zip(weights, gradients, strict=True):
            weight.grad = factor * part
        optimizer.step()
    trained = parameters_to_vector(weights).detach()
    return (
        float((product - arrays["product"]).abs().max()),
        float((trained - arrays["trained"]).abs().max()),
    )


def check_training(build: Path, scratch: Path) -> str:
    found = [
        differences(build, name, optimizer) for name in ACTIVATIONS for optimizer in OPTIMIZERS
    ]
    assert all(product < 1e-11 and weights < 1e-9 for product, weights in found), found
    product, weights = (max(column) for column in zip(*found, strict=True))
    return f"Hessian products within {product:.1e}, trained weights within {weights:.1e}"
