"""A Hessian-vector product beside PyTorch's, and LiSSA's memory as its steps grow."""

import statistics
from pathlib import Path

from harness import Row, median_seconds, run_json, run_measured


def torch_seconds(inputs: int, width: int, rows: int, products: int) -> float:
    """A forward pass and two backward ones in float64, with the decay added outside the graph."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    net = nn.Sequential(*hidden, nn.Linear(width, 10)).double()
    weights = list(net.parameters())
    v = [torch.randn_like(w) for w in weights]
    x, y = torch.randn(rows, inputs).double(), torch.zeros(rows, dtype=torch.long)

    def multiply() -> None:
        for _ in range(products):
            loss = nn.functional.cross_entropy(net(x), y)
            gradient = torch.autograd.grad(loss, weights, create_graph=True)
            torch._foreach_add_(torch.autograd.grad(gradient, weights, v), v, alpha=5e-4)

    return median_seconds(multiply) / products


def product_row(build: Path, name: str, shape: tuple[int, int, int], goal: float) -> Row:
    inputs, width, rows = shape
    products = max(5, 20_000_000 // (inputs * width * rows))
    arch = f"linear:{width},relu,linear:{width},relu,linear:10"
    arguments = [arch, str(inputs), str(rows), str(products)]
    times = run_json([build / "tests/bench/bench_unlearn", *arguments], threads=1)
    peer = torch_seconds(inputs, width, rows, products)
    note = f"{inputs}-{width}-{width}-10, batch {rows}, float64"
    return Row(name, 1, statistics.median(times), "PyTorch", peer, goal, note)


def hvp(build: Path) -> list[Row]:
    return [
        product_row(build, "hvp", (64, 32, 64), 3),
        product_row(build, "hvp-paper", (784, 32, 10), 1),
        product_row(build, "hvp-large", (784, 256, 256), 1),
    ]


def lissa_memory(build: Path) -> list[Row]:
    keys = ["run", "unlearn.remove", "baselines=none", "lissa_repeats=1", "--json"]
    few, many = (
        run_measured([build / "lathe", *keys, f"lissa_steps={steps}"], threads=1)[2]
        for steps in (200, 20_000)
    )
    note = "peak memory at 20,000 steps"
    return [Row("lissa-memory", 1, many / 1e9, "200 steps", few / 1e9, 1 / 1.1, note, unit="MB")]


BENCHMARKS = {"hvp": hvp, "lissa-memory": lissa_memory}
