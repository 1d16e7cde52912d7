"""Image layers, the loader of `arch` and private training of a CNN against PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from program import lathe
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils import parameters_to_vector

# A step in training mode, then a pass in evaluation mode; the state is kept beside the results.
SCRIPT = """
local T, nn = require("lathe.tensor"), require("lathe.nn")
local model = {
    down = nn.conv(3, 12, 3, { stride = 2, pad = 1, dtype = "f64" }),
    batch = nn.batch_norm(12, "f64"),
    wide = nn.conv(12, 6, 5, { pad = 2, bias = false, dtype = "f64" }),
    group = nn.group_norm(2, 6, "f64"),
    instance = nn.group_norm(6, 6, "f64"),
}
local given = { x = T.parameter(T.zeros({ 5, 3, 19, 24 }, "f64")) }
nn.load(model, "model.safetensors")
nn.load(given, "x.safetensors")
local function forward(training)
    local y = model.batch(model.down(given.x), training):silu():max_pool(2):upsample(2)
    return model.instance(model.group(model.wide(y)):tanh():avg_pool(3)):sin():sum()
end
local weights, names = nn.parameters(model)
local slope = T.grad(forward(true), given.x, { create_graph = true })
local second = T.grad(slope:square():sum(), weights)
local out = { slope = T.parameter(slope), evaluated = T.parameter(forward(false)), model = model }
for i, name in ipairs(names) do
    out["second." .. name] = T.parameter(second[i])
end
nn.save(out, "out.safetensors")
"""


def gap(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got - want).detach().abs().max() / (1 + want.detach().abs().max()))


def check_image_layers(build: Path, scratch: Path) -> str:
    torch.manual_seed(0)
    layers = {
        "down": nn.Conv2d(3, 12, 3, stride=2, padding=1),
        "batch": nn.BatchNorm2d(12),
        "first": nn.Sequential(nn.SiLU(), nn.MaxPool2d(2), nn.Upsample(scale_factor=2)),
        "wide": nn.Conv2d(12, 6, 5, padding=2, bias=False),
        "group": nn.GroupNorm(2, 6),
        "second": nn.Sequential(nn.Tanh(), nn.AvgPool2d(3)),
        "instance": nn.InstanceNorm2d(6, affine=True),
    }
    model, chain = nn.ModuleDict(layers).double(), nn.Sequential(*layers.values())
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.5)
    x = torch.randn(5, 3, 19, 24, dtype=torch.float64, requires_grad=True)
    save_file(model.state_dict(), scratch / "model.safetensors")
    save_file({"x": x.detach()}, scratch / "x.safetensors")
    (scratch / "layers.lua").write_text(SCRIPT)
    lathe(build, scratch, "script", "layers.lua")
    got = load_file(scratch / "out.safetensors")

    (slope,) = torch.autograd.grad(chain(x).sin().sum(), x, create_graph=True)
    named = dict(model.named_parameters())
    second = torch.autograd.grad(slope.square().sum(), list(named.values()))
    want = {f"second.{name}": part for name, part in zip(named, second, strict=True)}
    want |= {f"model.{name}": v for name, v in model.state_dict().items() if "running" in name}
    want |= {"slope": slope, "evaluated": chain.eval()(x).sin().sum()}
    worst = max(gap(got[name], value) for name, value in want.items())
    assert worst < 1e-8, worst
    return f"values, running statistics and two derivatives within {worst:.1e}"


def check_private_fine_tuning(build: Path, scratch: Path) -> str:
    """One full-batch step with next to no noise, from a compiled model in half precision."""
    torch.manual_seed(1)
    arch = "conv:4:3:1:1,batchnorm,relu,conv:6:3:2,gelu,maxpool:2,flatten,linear:8,sigmoid,linear:3"
    model = nn.Sequential(
        *(nn.Conv2d(3, 4, 3, 1, 1), nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 6, 3, 2), nn.GELU()),
        *(
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(24, 8, bias=False),
            nn.Sigmoid(),
            nn.Linear(8, 3),
        ),
    )
    pixels, labels = torch.randint(256, (60, 10, 10, 3), dtype=torch.uint8), torch.arange(60) % 3
    x = pixels.permute(0, 3, 1, 2) / 255
    model(x)  # moves the running statistics
    model.half().eval()
    save_file({f"_orig_mod.{k}": v for k, v in model.state_dict().items()}, scratch / "w")
    np.savez(scratch / "d.npz", x=pixels.numpy(), y=labels.numpy())

    trained = list(model.float()[2:].parameters())
    gradients = torch.stack(
        [
            parameters_to_vector(
                torch.autograd.grad(
                    nn.functional.cross_entropy(model(row[None]), label[None]), trained
                )
            )
            for row, label in zip(x, labels, strict=True)
        ]
    )
    norms = gradients.norm(dim=1, keepdim=True) * (1 + 1e-5)  # Lathe clips a little short
    clip = float(norms.quantile(0.5))
    want = parameters_to_vector(trained) - (gradients * (clip / norms).clamp(max=1)).sum(0)

    keys = f"data=d.npz arch={arch} weights=w freeze=2 test_fraction=0 batch=60 steps=1 lr=60"
    keys += f" clip={clip} sigma=1e-7 adaptive=true seed=0 --json"
    run: Any = json.loads(lathe(build, scratch, "run", "dp.train", *keys.split()))
    model.load_state_dict(load_file(run["artifacts"]["model"]))
    worst = gap(parameters_to_vector(trained), want)
    assert worst < 1e-5, worst
    return f"the saved model loads strictly, within {worst:.1e} of clipping each record in PyTorch"
