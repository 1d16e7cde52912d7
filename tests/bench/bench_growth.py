"""Each method on an input of a usual size, and on ten times that.

The smoke preset keeps the steps few, so that reading, preparing and reporting are what is timed.
A row sets the larger run's processor time, or its peak memory, beside the smaller run's times the
growth that the job needs. A fixed cost makes both runs alike, so a row can show only that nothing
grows faster than it should.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import growth_inputs as make
from harness import Row

GROWTH = {"flat": 1.0, "linear": 10.0, "n log n": 13.0, "quadratic": 100.0, "cubic": 1000.0}
SLACK = 1.5  # the larger input falls out of the processor's caches
TINY_LLAMA = Path(__file__).resolve().parents[2] / "assets" / "tiny-llama"


@dataclass
class Case:
    """In `command`, {n} is the size, {0} and {1} are what `inputs` wrote, and {tiny} is a model."""

    command: str
    usual: int
    what: str
    inputs: Callable[[Path, int], object]
    time: str
    memory: str
    reason: str


def nothing(folder: Path, size: int) -> tuple[()]:
    return ()


def rows(folder: Path, size: int) -> Path:
    return make.table(folder / "t.csv", size)


def columns(folder: Path, size: int) -> Path:
    return make.table(folder / "t.csv", 100, size)


def classes(folder: Path, size: int) -> Path:
    return make.table(folder / "t.csv", 4000, classes=size)


def images(folder: Path, size: int) -> Path:
    return make.images(folder / "i.npz", size)


def words(folder: Path, size: int) -> Path:
    return make.text(folder / "t.txt", size)


def records(folder: Path, size: int) -> Path:
    return make.instructions(folder / "r.jsonl", size)


HELD = ("linear", "linear", "the input is held, and passed over a fixed number of times")
SORTED = ("n log n", "linear", "the input is held and sorted")
STREAMED = ("linear", "flat", "one pass, holding a fixed part")
PAIRS = ("quadratic", "quadratic", "the answer has a number for each pair")

# fmt: off
CASES = [
    Case("dp.train data={0} target=y steps=5 batch=64", 10_000, "rows", rows, *HELD),
    Case("dp.train data={0} target=y steps=5 batch=32", 1000, "columns", columns, *HELD),
    Case("dp.train data={0} target=y steps=5 batch=64", 30, "classes", classes,
         "quadratic", "quadratic", "the confusion matrix"),
    Case("dp.train data={0} target=y steps=5 batch=64 privacy_unit=kind", 10_000, "people",
         lambda f, n: make.categories(f / "t.csv", 2 * n, n), *SORTED),
    Case("dp.train data={0} target=y steps=5 batch=64", 50, "categories",
         lambda f, n: make.categories(f / "t.csv", 10_000, n),
         "linear", "linear", "a column for each category"),
    Case("scale.fit data={0}", 300, "runs", lambda f, n: make.training_runs(f / "t.csv", n),
         *SORTED),
    Case("scale.ladder data={0}", 100_000, "words", words, *HELD),
    Case("levels.classify data={0}", 1000, "tasks", lambda f, n: make.scores(f / "t.csv", 5, n),
         *SORTED),
    Case("levels.classify data={0}", 50, "systems", lambda f, n: make.scores(f / "t.csv", n, 50),
         *SORTED),
    Case("levels.audit data={0}", 1000, "tasks", lambda f, n: make.scores(f / "t.csv", 5, n),
         *SORTED),
    Case("prune.apply model={tiny} data={0}", 50_000, "words", words, *HELD),
    Case("prune.apply model={tiny} data={0} samples={n}", 16, "windows",
         lambda f, n: words(f, 20_000), "linear", "linear", "each window's hidden state is held"),
    Case("moe.vision data={0} limit=1M", 2000, "images", images, *HELD),
    Case("longest.select data={0} k=1000", 20_000, "records", records, *STREAMED),
    Case("longest.select data={0} k=1000 dedupe=true by=random", 20_000, "prompts", records,
         "linear", "linear", "a hash of each prompt is held"),
    Case("longest.finetune data={0} model={tiny} k=4 max_test=4", 5000, "records", records,
         *STREAMED),
    Case("otm.learn data={0} steps=5", 1000, "rows", lambda f, n: make.gaps(f / "t.csv", n, 10),
         "linear", "linear", "transport is solved on batches"),
    Case("otm.learn data={0} steps=5", 10, "columns", lambda f, n: make.gaps(f / "t.csv", 300, n),
         "cubic", "quadratic", "each step inverts a matrix of all pairs of columns"),
    Case("protogate.cv data={0} target=y steps=5", 1000, "columns", columns, *HELD),
    Case("protogate.fit data={0} target=y steps=5", 500, "rows", rows,
         "quadratic", "linear", "each row is compared with every prototype"),
    Case("gst.distance graph={0} measures={1} a=m0 b=m1", 10_000, "nodes",
         lambda f, n: (make.graph(f / "g.csv", n), make.measures(f / "m.csv", 2, n)),
         "n log n", "linear", "Dijkstra's tree"),
    Case("gst.pairwise graph={0} measures={1}", 100, "measures",
         lambda f, n: (make.graph(f / "g.csv", 300), make.measures(f / "m.csv", n, 300)), *PAIRS),
    Case("gst.graph data={0} nodes=200", 10_000, "points",
         lambda f, n: make.point_sets(f / "p.csv", n // 50, 50), *HELD),
    Case("gst.classify data={0}", 60, "point sets",
         lambda f, n: make.point_sets(f / "p.csv", n, 20), *PAIRS),
    Case("valla.fit data={0} target=y steps=5 map_steps=5", 5000, "rows", rows, *SORTED),
    Case("valla.fit data={0} target=y steps=5 map_steps=5", 200, "columns", columns, *HELD),
    Case("unlearn.remove data={0} target=y epochs=1 arch=linear:16,tanh,linear:3 damping=5",
         5000, "rows", rows, *HELD),
    Case("unlearn.remove data={0} target=y epochs=1 arch=linear:16,tanh,linear:{n} damping=5",
         30, "classes", classes, *HELD),
    Case("purify.train data={0}", 2000, "images", images, *HELD),
    Case("purify.apply data={0} input={1} batch=16", 100, "images",
         lambda f, n: (make.images(f / "d.npz", 100, 32), make.images(f / "i.npz", n, 32)),
         "linear", "linear", "the input is held as bytes, and the output waits on disk"),
    Case("tripod.train data={0}", 2000, "images", images, *HELD),
    Case("tripod.metrics codes={0} sources={1} score_rows=1M", 1000, "rows",
         lambda f, n: (make.table(f / "c.csv", n, 5), make.table(f / "s.csv", n, 3)), *SORTED),
    Case("lie.fit algebra=so3 data={0}", 5000, "samples",
         lambda f, n: make.elements(f / "e.npz", n), *HELD),
    Case("lie.dynamics data={0}", 20, "trajectories", lambda f, n: make.spins(f / "s.csv", n),
         *HELD),
    Case("lie.register source={0} moved={0}", 10_000, "points",
         lambda f, n: make.scan(f / "s.npy", n), "n log n", "linear", "each point's neighbours"),
    Case("metaformer.tune data={0} test={1}", 1000, "images",
         lambda f, n: (make.images(f / "d.npz", n, 28, n // 20), make.images(f / "t.npz", 200, 28)),
         *HELD),
    Case("metaformer.classify support={0} query={1} model={vit}", 100, "pictures",
         lambda f, n: (make.pictures(f / "s", 10), make.pictures(f / "q", n)), *HELD),
    Case("ahac.simulate robot={0} substeps=16", 3, "legs", lambda f, n: make.robot(f / "r.xml", n),
         "linear", "linear", "the dynamics follow the tree of bodies"),
    Case("ahac.simulate steps={n}", 300, "steps", nothing,
         "linear", "linear", "the gradient needs every state"),
    Case("pivot.point image={0} instruction=mug selector=simulated box=10,10,90,90", 1_000_000,
         "pixels", lambda f, n: make.photo(f / "p.ppm", n), *HELD),
    Case("pivot.eval data={0} selector=simulated limit={n}", 20, "items",
         lambda f, n: make.boxes(f / "b.jsonl", n),
         "linear", "linear", "each item and its score are held, and one picture at a time"),
]
# fmt: on


def measure(build: Path, folder: Path, arguments: list[str]) -> tuple[float, float]:
    """Processor seconds and peak gigabytes. GNU time gives the peak, as in run_measured."""
    environment = {**os.environ, "LATHE_THREADS": "1", "LATHE_RUNS": str(folder / "runs")}
    peak, said = folder / "peak", folder / "said"
    command = ["time", "--format=%M", f"--output={peak}", str(build / "lathe"), *arguments]
    with said.open("w") as errors:
        child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise RuntimeError(f"lathe {' '.join(arguments)} failed: {said.read_text()[-400:]}")
    return usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024 / 1e9


def arguments_of(case: Case, folder: Path, size: int) -> list[str]:
    written = case.inputs(folder, size)
    paths = written if isinstance(written, tuple) else (written,)
    vit = make.vit(folder / "vit") if "{vit}" in case.command else None
    words = (word.format(*paths, n=size, tiny=TINY_LLAMA, vit=vit) for word in case.command.split())
    return ["run", *words, "preset=smoke"]


def judge(
    name: str, sizes: str, needs: tuple[str, str, str], *runs: tuple[float, float]
) -> list[Row]:
    verdicts = []
    for index, unit in enumerate(("ms", "MB")):
        usual, large = runs[0][index], runs[1][index]
        note = f"{sizes}: grew {large / usual:.1f}x; {needs[2]}"
        allowed, peer = usual * GROWTH[needs[index]], f"{needs[index]} growth"
        verdicts.append(Row(name, 1, large, peer, allowed, 1 / SLACK, note, unit))
    return verdicts


def case_rows(build: Path, case: Case) -> list[Row]:
    runs = []
    for size in (case.usual, 10 * case.usual):
        with tempfile.TemporaryDirectory() as name:
            runs.append(measure(build, Path(name), arguments_of(case, Path(name), size)))
    sizes = f"{case.usual:,} to {10 * case.usual:,} {case.what}"
    return judge(case.command.split()[0], sizes, (case.time, case.memory, case.reason), *runs)


def engine_runs(build: Path, folder: Path, factor: int) -> dict[str, tuple[float, float]]:
    """What all tasks share: long logs, many checkpoints and many runs."""
    steps = ["run", "moe.theory", "preset=smoke", "experts=4", "dim=8", "tokens=4", "batch=1"]
    saving = [*steps, f"steps={100 * factor}", "checkpoint_every=1"]
    costs = {
        "100 to 1,000 checkpoints": measure(build, folder, saving),
        "3,000 to 30,000 steps": measure(build, folder, [*steps, f"steps={3000 * factor}"]),
        "exporting them": measure(build, folder, ["export", "last", "--csv", f"--out={folder}/x"]),
        "replaying them": measure(build, folder, ["replay", "last"]),
    }
    shutil.rmtree(folder / "runs")
    measure(build, folder, ["run", "unlearn.bound"])
    first = next(path for path in (folder / "runs").iterdir() if (path / "run.json").exists())
    for index in range(300 * factor):
        (first.parent / f"{index:06}").mkdir()
        shutil.copy(first / "run.json", first.parent / f"{index:06}")
    costs["listing 300 to 3,000 runs"] = measure(build, folder, ["runs"])
    costs["a named run beside them"] = measure(build, folder, ["run", "unlearn.bound", "--name=a"])
    return costs


def engine_rows(build: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as big:
        usual, large = engine_runs(build, Path(small), 1), engine_runs(build, Path(big), 10)
    needs = ("linear", "linear", "each is written or read once")
    return [row for what in usual for row in judge("engine", what, needs, usual[what], large[what])]


def tenfold(build: Path) -> list[Row]:
    return [row for case in CASES for row in case_rows(build, case)] + engine_rows(build)


BENCHMARKS = {"tenfold": tenfold}
