"""The planner against a frame, and the fit against SciPy's L-BFGS-B."""

import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Row, run_json

PROGRAM = "tests/bench/bench_scale"
DELTA, STARTS, DRAWS = 1e-3, 200, 500


def scale_plan(build: Path) -> list[Row]:
    seconds = run_json([build / PROGRAM, "plan"], threads=1)
    frame = "a 16 ms frame"
    return [
        Row("scale-plan", 1, seconds["named"], frame, 0.016, note="a plan, its curve and heatmap"),
        Row("scale-plan", 1, seconds["fitted"], frame, 0.016, note="the same with 500 draws"),
        Row("scale-plan", 1, 1e4 * seconds["bare"], "a second", 1.0, note="10,000 plans"),
    ]


def make_runs(count: int) -> Any:
    """Rows of size, tokens and loss from the epoch law, with 1% noise."""
    import numpy as np

    rng = np.random.default_rng(0)
    params = 10 ** rng.uniform(7.8, 10.2, count)
    tokens = params * 10 ** rng.uniform(0, 2.5, count)
    loss = 1.81722 + 477.83 / params**0.34731 + 2143.4 / tokens**0.36717
    return np.column_stack([params, tokens, loss * np.exp(rng.normal(0, 0.01, count))])


def scipy_fit(runs: Any) -> dict[str, Any]:
    """The same centred objective, analytic gradient, grid and warm-started bootstrap."""
    import numpy as np
    from scipy.optimize import minimize
    from threadpoolctl import threadpool_limits

    logs = np.log(runs).T
    centre = logs[:2].mean(axis=1)
    logs[:2] -= centre[:, None]

    def objective(at: Any, x: Any, y: Any, log_loss: Any) -> tuple[float, Any]:
        u, v, least = np.exp(at[0] - at[3] * x), np.exp(at[1] - at[4] * y), np.exp(at[2])
        predicted = u + v + least
        miss = np.log(predicted) - log_loss
        clipped = np.minimum(np.maximum(miss, -DELTA), DELTA)
        pull = clipped / predicted
        u *= pull
        v *= pull
        slopes = np.array([u.sum(), v.sum(), least * pull.sum(), -(u @ x), -(v @ y)])
        return clipped @ (miss - clipped / 2), slopes

    def descend(start: Any, rows: Any) -> Any:
        options = {"ftol": 1e-14, "gtol": 0, "maxiter": 2000}
        return minimize(objective, start, tuple(rows), "L-BFGS-B", jac=True, options=options)

    rng = np.random.default_rng(1)
    begun = time.perf_counter()
    starts = rng.integers(0, [6, 6, 5, 5, 5], (STARTS, 5)) * [5, 5, 0.5, 0.5, 0.5] - [0, 0, 1, 0, 0]
    starts[:, :2] -= starts[:, 3:] * centre
    with np.errstate(all="ignore"), threadpool_limits(1):
        fits = [descend(start, logs) for start in starts]
        best = min((fit for fit in fits if np.isfinite(fit.fun)), key=lambda fit: fit.fun)
        samples = rng.integers(0, len(runs), (DRAWS, len(runs)))
        alphas = [descend(best.x, logs[:, rows].copy()).x[3] for rows in samples]
    return {
        "seconds": time.perf_counter() - begun,
        "objective": best.fun,
        "alpha": best.x[3],
        "beta": best.x[4],
        "alpha_interval": np.percentile(alphas, [2.5, 97.5]),
    }


def check_agreement(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    low, high = theirs["alpha_interval"]
    ends = zip(ours["alpha_interval"], (low, high), strict=True)
    if (
        abs(ours["objective"] / theirs["objective"] - 1) > 1e-6
        or max(abs(ours[name] - theirs[name]) for name in ("alpha", "beta")) > 1e-4
        or max(abs(a - b) for a, b in ends) > 0.2 * (high - low)
    ):
        raise RuntimeError(f"the fits differ: {ours} against {theirs}")


def scale_fit(build: Path) -> list[Row]:
    import numpy as np

    rows = []
    for count in (47, 240):  # as many runs as the paper has, and as Chinchilla's has
        runs = make_runs(count)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "runs.csv"
            np.savetxt(path, runs, delimiter=",", header="params,tokens,loss", comments="")
            fits = [run_json([build / PROGRAM, "fit", path], threads=1) for _ in range(5)]
        ours = sorted(fits, key=lambda fit: fit["seconds"])[2]
        theirs = scipy_fit(runs)
        check_agreement(ours, theirs)
        note = f"{count} runs, {STARTS} starts, {DRAWS} draws; the same optimum"
        peer = "SciPy's L-BFGS-B"
        rows.append(Row("scale-fit", 1, ours["seconds"], peer, theirs["seconds"], 50, note))
    return rows


BENCHMARKS = {"scale-plan": scale_plan, "scale-fit": scale_fit}
