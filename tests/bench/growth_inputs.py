"""Generated inputs of any size, for bench_growth.py. Each writer returns the path that it wrote."""

import functools
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def lines(path: Path, header: str, rows: Iterable[str]) -> Path:
    path.write_text(header + "".join(row + "\n" for row in rows))
    return path


def numbers(path: Path, header: Iterable[str], values: Any) -> Path:
    import numpy as np

    np.savetxt(path, values, "%.5g", ",", header=",".join(header), comments="")
    return path


def generator() -> Any:
    import numpy as np

    return np.random.default_rng(0)


def table(path: Path, rows: int, columns: int = 20, classes: int = 3) -> Path:
    """Features x0, x1, ... and a label y that shifts the first three."""
    import numpy as np

    y = np.arange(rows) % classes
    x = generator().normal(size=(rows, columns))
    x[:, :3] += (y % 3)[:, None]
    return numbers(path, [*(f"x{i}" for i in range(columns)), "y"], np.column_stack([x, y]))


def categories(path: Path, rows: int, distinct: int) -> Path:
    """A column `kind` of that many different words, beside a number and a label."""
    cells = (f"k{i * 7919 % distinct},{i % 13},{i % 3}" for i in range(rows))
    return lines(path, "kind,x,y\n", cells)


def gaps(path: Path, rows: int, columns: int) -> Path:
    """Each column follows the one before, and a tenth of the cells are missing."""
    import numpy as np

    rng = generator()
    x = rng.normal(size=(rows, columns))
    x[:, 1:] += 0.8 * x[:, :-1]
    x[rng.uniform(size=x.shape) < 0.1] = np.nan
    return numbers(path, (f"x{i}" for i in range(columns)), x)


def images(path: Path, count: int, side: int = 16, classes: int = 10) -> Path:
    import numpy as np

    pixels = generator().integers(256, size=(count, side, side), dtype=np.uint8)
    np.savez(path, images=pixels, labels=np.arange(count) % classes)
    return path


def pictures(folder: Path, count: int, side: int = 16, classes: int = 5) -> Path:
    """A folder of PGM files for each class."""
    rng = random.Random(0)
    for i in range(count):
        path = folder / f"c{i % classes}" / f"{i}.pgm"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P5\n%d %d\n255\n" % (side, side) + rng.randbytes(side * side))
    return folder


def photo(path: Path, pixels: int) -> Path:
    side = round(pixels**0.5)
    path.write_bytes(b"P6\n%d %d\n255\n" % (side, side) + random.Random(0).randbytes(3 * side**2))
    return path


def boxes(path: Path, count: int) -> Path:
    image = photo(path.with_suffix(".ppm"), 100 * 100).name
    item = {"image": image, "instruction": "the mug", "box": [10, 10, 40, 40]}
    return lines(path, "", [json.dumps(item)] * count)


@functools.cache
def vocabulary() -> list[str]:
    rng = random.Random(0)
    return ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(2000)]


def text(path: Path, words: int) -> Path:
    rng = random.Random(1)
    return lines(path, "", (" ".join(rng.choices(vocabulary(), k=20)) for _ in range(words // 20)))


def instructions(path: Path, count: int) -> Path:
    rng = random.Random(2)
    answers = [" ".join(rng.choices(vocabulary(), k=rng.randint(5, 80))) for _ in range(997)]
    records = ({"instruction": f"Say {i}", "output": answers[i % 997]} for i in range(count))
    return lines(path, "", map(json.dumps, records))


def training_runs(path: Path, count: int) -> Path:
    import numpy as np

    rng = generator()
    n, d = 10 ** rng.uniform(7, 10, count), 10 ** rng.uniform(9, 12, count)
    loss = (1.7 + 400 / n**0.34 + 410 / d**0.28) * rng.normal(1, 0.005, count)
    return numbers(path, ["params", "tokens", "loss"], np.column_stack([n, d, loss]))


def scores(path: Path, systems: int, tasks: int) -> Path:
    rng = random.Random(3)
    cells = ((s, t) for s in range(systems) for t in range(tasks))
    rows = (f"s{s},t{t},d{t % 20},{rng.randint(1, 99)}" for s, t in cells)
    return lines(path, "system,task,domain,percentile\n", rows)


def graph(path: Path, nodes: int) -> Path:
    """Each node is joined to two earlier ones."""
    rng = random.Random(4)
    pairs = sorted({(rng.randrange(v), v) for v in range(1, nodes) for _ in range(2)})
    return lines(path, "u,v,weight\n", (f"{u},{v},{rng.uniform(1, 2):.3f}" for u, v in pairs))


def measures(path: Path, count: int, nodes: int) -> Path:
    rng = random.Random(5)
    rows = (f"m{i},{v},0.1" for i in range(count) for v in rng.sample(range(nodes), 10))
    return lines(path, "id,node,mass\n", rows)


def point_sets(path: Path, count: int, points: int) -> Path:
    rng = random.Random(6)
    owners = (i for i in range(count) for _ in range(points))
    rows = (f"m{i},c{i % 2},{rng.gauss(i % 2, 1):.4f},{rng.gauss(0, 1):.4f}" for i in owners)
    return lines(path, "id,label,x,y\n", rows)


def array(path: Path, values: Any) -> Path:
    import numpy as np

    np.save(path, values)
    return path


def scan(path: Path, points: int) -> Path:
    """A lopsided surface."""
    import numpy as np

    u, v = generator().uniform(size=(2, points))
    return array(path, np.column_stack([2 * u, v + u * u, np.sin(3 * u) * v]))


def elements(path: Path, count: int) -> Path:
    import numpy as np

    x = generator().normal(0, 0.3, (count, 2, 3))
    np.savez(path, x=x, y=(x[:, 0] * x[:, 1]).sum(1))
    return path


def spins(path: Path, trajectories: int) -> Path:
    import numpy as np

    which, t = np.divmod(np.arange(100 * trajectories), 100)
    w = [np.sin(0.05 * t + which), np.cos(0.05 * t + which), np.full(len(t), 0.5)]
    header = ["trajectory", "t", "wx", "wy", "wz"]
    return numbers(path, header, np.column_stack([which, 0.05 * t, *w]))


def robot(path: Path, legs: int) -> Path:
    geom = '<geom type="capsule" size="0.04" fromto="0 0 0 0 0 -0.3"/>'
    bodies = "".join(
        f'<body pos="{0.05 * i} 0 0"><joint name="j{i}" axis="0 1 0"/>{geom}</body>'
        for i in range(legs)
    )
    motors = "".join(f'<motor joint="j{i}" gear="10" ctrlrange="-1 1"/>' for i in range(legs))
    path.write_text(
        f'<mujoco><worldbody><body pos="0 0 0.5"><freejoint/><geom size="0.1"/>{bodies}</body>'
        f"</worldbody><actuator>{motors}</actuator></mujoco>"
    )
    return path


def vit(folder: Path) -> Path:
    """A Hugging Face ViT of two narrow blocks, with random weights."""
    import numpy as np
    from safetensors.numpy import save_file

    width = 32
    shapes: dict[str, tuple[int, ...]] = {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.position_embeddings": (1, 17, width),
    }
    maps = {"embeddings.patch_embeddings.projection": (width, 3, 4, 4), "layernorm": (width,)}
    for block in ("encoder.layer.0", "encoder.layer.1"):
        parts = [f"attention.attention.{part}" for part in ("query", "key", "value")]
        parts += [f"{part}.dense" for part in ("attention.output", "intermediate", "output")]
        maps |= {f"{block}.{part}": (width, width) for part in parts}
        maps |= {f"{block}.layernorm_{side}": (width,) for side in ("before", "after")}
    for name, shape in maps.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": (width,)}
    rng = generator()
    folder.mkdir()
    weights = {name: rng.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "vit", "hidden_size": width, "intermediate_size": width}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 16, "patch_size": 4}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
