"""A hopper's control step, forwards and backwards, beside MuJoCo's 16 substeps forwards alone.

Both run 32 steps from the start pose under random actions, and land. MuJoCo collides with the floor
only, as Lathe does, and takes its substeps in one call. Its contact model is another, so the note
also gives the ratio to MuJoCo with no constraints at all.
"""

import statistics
import time
from pathlib import Path

from harness import Row, run_json

HOPPER = Path(__file__).resolve().parents[2] / "assets/robots/hopper.xml"
ENVS, WINDOW, SUBSTEPS = 32, 32, 16


def mujoco_seconds(constraints: bool) -> float:
    import mujoco
    import numpy as np

    model = mujoco.MjModel.from_xml_path(str(HOPPER))
    model.opt.timestep = 1 / (60 * SUBSTEPS)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)
    if not constraints:
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    model.geom_conaffinity[1:] = 0
    data, rng, times = mujoco.MjData(model), np.random.default_rng(0), []
    for _ in range(7):
        actions = rng.uniform(-0.5, 0.5, (ENVS, WINDOW, model.nu))
        start = time.process_time()
        for window in actions:
            mujoco.mj_resetData(model, data)
            for action in window:
                data.ctrl = action
                mujoco.mj_step(model, data, SUBSTEPS)
        times.append((time.process_time() - start) / (ENVS * WINDOW))
    return statistics.median(times)


def hopper_step(build: Path) -> list[Row]:
    ours = statistics.median(run_json([build / "tests/bench/bench_ahac"], threads=1)["seconds"])
    free = mujoco_seconds(False) / ours
    note = f"Lathe goes backwards too; {free:.3g}x of MuJoCo without contact or limits"
    return [Row("hopper-step", 1, ours, "MuJoCo", mujoco_seconds(True), goal=3, note=note)]


BENCHMARKS = {"hopper-step": hopper_step}
