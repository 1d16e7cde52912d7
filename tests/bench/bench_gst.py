"""A GST pair beside POT's exact solver, and the memory of a large matrix.

Lathe's time is that of a whole matrix on one thread, tree and embedding included, divided by its
pairs. POT gets its cost matrices ready made.
"""

import math
import tempfile
from pathlib import Path
from typing import Any

from harness import Row, median_seconds, run_json, run_measured

PEER_PAIRS, LARGE_NODES, LARGE_MEASURES = 200, 10000, 5000


def write_graph(path: Path, nodes: int, tree: bool) -> Any:
    """Points in a square, joined as graph_type=log joins them. Returns the sparse weights."""
    import numpy as np
    from scipy import sparse

    rng = np.random.default_rng(0)
    places = rng.uniform(0, 10, (nodes, 2))
    pairs = {(int(rng.integers(v)), v) for v in range(1, nodes)}
    while not tree and len(pairs) < nodes * math.ceil(math.log(nodes)):
        u, v = sorted(int(node) for node in rng.integers(nodes, size=2))
        if u != v:
            pairs.add((u, v))
    edges = [(u, v, math.dist(places[u], places[v])) for u, v in sorted(pairs)]
    path.write_text("u,v,weight\n" + "".join(f"{u},{v},{w!r}\n" for u, v, w in edges))
    us, vs, weights = zip(*edges, strict=True)
    return sparse.csr_matrix((weights, (us, vs)), shape=(nodes, nodes))


def write_measures(path: Path, nodes: int, count: int) -> list[tuple[Any, Any]]:
    """Each has 20 to 40 nodes. Returns their nodes and masses."""
    import numpy as np

    rng = np.random.default_rng(1)
    measures, lines = [], ["id,node,mass\n"]
    for item in range(count):
        support = rng.choice(nodes, rng.integers(20, 41), replace=False)
        masses = rng.dirichlet(np.ones(len(support)))
        measures.append((support, masses))
        lines += [f"m{item},{v},{float(m)!r}\n" for v, m in zip(support, masses, strict=True)]
    path.write_text("".join(lines))
    return measures


def pairwise(build: Path, folder: Path, phi: str) -> list[str | Path]:
    files = [f"graph={folder}/edges.csv", f"measures={folder}/measures.csv"]
    return [build / "lathe", "run", "gst.pairwise", *files, f"phi={phi}", "--json"]


def exp1_distance(graph: Any, a: tuple[Any, Any], b: tuple[Any, Any]) -> float:
    """The definition, with SciPy's tree from node 0 and SciPy's minimiser."""
    import numpy as np
    from scipy import optimize, sparse

    depth, parent = sparse.csgraph.dijkstra(graph, False, 0, return_predecessors=True)
    below = np.zeros(len(depth))
    below[a[0]] += a[1]
    below[b[0]] -= b[1]
    for v in np.argsort(-depth)[:-1]:
        below[parent[v]] += below[v]
    w, h = depth[1:] - depth[parent[1:]], np.abs(below[1:])
    best = optimize.minimize_scalar(
        lambda k: (1 + w @ (np.expm1(k * h) - k * h)) / k, bounds=(1e-3, 30), method="bounded"
    )
    return float(best.fun)


def peer_pairs(graph: Any, measures: list[tuple[Any, Any]]) -> tuple[Any, float]:
    """POT's distances from the first measure to the next ones, and its seconds a pair."""
    import numpy as np
    import ot
    from scipy import sparse

    support, masses = measures[0]
    lengths = sparse.csgraph.dijkstra(graph, False, support)
    others = measures[1 : PEER_PAIRS + 1]
    problems = [(masses, b[1], np.ascontiguousarray(lengths[:, b[0]])) for b in others]
    seconds = median_seconds(lambda: [ot.emd2(*problem) for problem in problems])
    return np.array([ot.emd2(*problem) for problem in problems]), seconds / PEER_PAIRS


def pair_rows(build: Path, folder: Path, nodes: int, tree: bool) -> list[Row]:
    import numpy as np

    graph = write_graph(folder / "edges.csv", nodes, tree)
    measures = write_measures(folder / "measures.csv", nodes, 400)
    exact, peer = peer_pairs(graph, measures)
    rows = []
    for phi, goal in (("linear", 100), ("exp1", 30)):
        command = [*pairwise(build, folder, phi), f"out={folder}/{phi}"]
        times = sorted(run_json(command, 1)["results"]["us_per_pair"] for _ in range(5))
        ours = np.load(folder / phi / "distances.npy")[0, 1 : PEER_PAIRS + 1]
        if phi == "exp1":
            check = "equals SciPy's minimum"
            defined = [exp1_distance(graph, measures[0], b) for b in measures[1:21]]
            holds = np.allclose(ours[:20], defined)
        elif tree:
            check, holds = "equals emd2", np.allclose(ours, exact, rtol=1e-9)
        else:
            check, holds = "is never below emd2", bool(np.all(ours >= exact * (1 - 1e-9)))
        if not holds:
            raise RuntimeError(f"phi={phi}: it is not true that the distance {check}")
        note = f"{'tree' if tree else 'log graph'} of {nodes} nodes, supports of 20 to 40; {check}"
        rows.append(Row(f"gst-{phi}", 1, times[2] * 1e-6, "POT emd2", peer, goal, note))
    return rows


def gst_pair(build: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        shapes = [(200, True), (1000, False)]
        return [row for shape in shapes for row in pair_rows(build, Path(folder), *shape)]


def gst_memory(build: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        graph = write_graph(folder / "edges.csv", LARGE_NODES, tree=False)
        measures = write_measures(folder / "measures.csv", LARGE_NODES, LARGE_MEASURES)
        report, seconds, peak = run_measured(pairwise(build, folder, "exp1"), 2)
        if peak >= 1e9:
            raise RuntimeError(f"peak memory {peak / 1e6:.0f} MB")
        pairs = report["results"]["n_pairs"]
    note = (
        f"{LARGE_MEASURES} measures on {LARGE_NODES} nodes, files included; peak memory "
        f"{peak / 1e6:.0f} MB of 1000; POT's time is scaled up from {PEER_PAIRS} pairs"
    )
    peer = peer_pairs(graph, measures)[1] * pairs / 2
    return [Row("gst-memory", 2, seconds, "POT emd2 on two cores", peer, note=note)]


BENCHMARKS = {"gst-pair": gst_pair, "gst-memory": gst_memory}
