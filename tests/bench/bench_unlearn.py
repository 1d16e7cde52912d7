"""A Hessian-vector product beside PyTorch's, and LiSSA's memory as its steps grow."""

from pathlib import Path

from harness import Row, run_measured
from turns import load_weights, program_seconds, require_close, rows_in_turns, run_sample


def product_rows(build: Path, name: str, shape: tuple[int, int, int], goal: float) -> list[Row]:
    """A forward pass and two backward ones in float64, with the decay added outside the graph."""
    import torch
    from torch import nn

    inputs, width, rows = shape
    arch = f"linear:{width},relu,linear:{width},relu,linear:10"
    program: list[str | Path] = [build / "tests/bench/bench_unlearn", arch, str(inputs), str(rows)]
    _, sample = run_sample([*program, "1"])
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    net = load_weights(nn.Sequential(*hidden, nn.Linear(width, 10)).double(), sample)
    weights = list(net.parameters())
    parts = sample["v"].split([w.numel() for w in weights])
    v = [part.view_as(w).clone() for part, w in zip(parts, weights, strict=True)]

    def multiply() -> tuple[torch.Tensor, ...]:
        loss = nn.functional.cross_entropy(net(sample["x"]), sample["y"])
        gradient = torch.autograd.grad(loss, weights, create_graph=True)
        product = torch.autograd.grad(gradient, weights, v)
        torch._foreach_add_(product, v, alpha=5e-4)
        return product

    require_close(
        sample["product"].numpy(), nn.utils.parameters_to_vector(multiply()).numpy(), 1e-10
    )
    lathe = program_seconds([*program, str(max(3, 30_000_000 // (inputs * width * rows)))])
    note = f"{inputs}-{width}-{width}-10, batch {rows}, float64; the products agree"
    return rows_in_turns(name, lathe, multiply, goal, note)


def hvp(build: Path) -> list[Row]:
    return [
        *product_rows(build, "hvp", (64, 32, 64), 3),
        *product_rows(build, "hvp-paper", (784, 32, 10), 1),
        *product_rows(build, "hvp-large", (784, 256, 256), 1),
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
