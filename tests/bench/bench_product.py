"""Lathe's matrix product beside one call of the installed OpenBLAS's gemm, on one thread."""

import statistics
from pathlib import Path

from harness import Row, run_json

# Whether A and B are transposed, then m, n and k.
SHAPES = {
    "layer": "NT,32,64,64 NN,32,64,64 TN,64,64,32 NT,128,256,784 NN,128,256,256 TN,256,784,128",
    "head": "NT,128,10,256 NN,128,256,10 TN,10,256,128 NT,8,256,784 NT,16,256,784",
    "thin": "NT,2,256,784 NT,6,128,128 NT,4,4,1000 TN,4,4,10000",
    "vector": "NT,1,256,784 NN,1,256,784 NT,256,1,64 TN,784,1,256 NN,2000,1,2000",
    "large": "NT,512,1536,576 NN,1024,1024,1024 TN,512,512,2000",
}
TOLERANCES = {"f32": 1e-5, "f64": 1e-13}


def kind_row(build: Path, kind: str, dtype: str) -> Row:
    products = [f"{dtype},{shape}" for shape in SHAPES[kind].split()]
    report = run_json([build / "tests/bench/bench_product", *products], threads=1)
    found = [report[product] for product in products]
    assert all(float(each["difference"]) < TOLERANCES[dtype] for each in found), report
    ours, theirs = (
        statistics.geometric_mean(each[key] for each in found) for key in ("lathe", "openblas")
    )
    ratios = [each["openblas"] / each["lathe"] for each in found]
    note = (
        f"{dtype}, geometric mean of {len(found)} shapes: {min(ratios):.2f}x to {max(ratios):.2f}x"
    )
    return Row(f"product-{kind}", 1, ours, f"OpenBLAS ({report['kernel']})", theirs, None, note)


def product(build: Path) -> list[Row]:
    return [kind_row(build, kind, dtype) for kind in SHAPES for dtype in TOLERANCES]


BENCHMARKS = {"product": product}
