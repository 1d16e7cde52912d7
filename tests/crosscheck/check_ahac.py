"""Dynamics without contact, beside MuJoCo's: accelerations at random states, and short flights."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from program import report_of

ROBOTS = Path(__file__).resolve().parents[2] / "assets/robots"

# What the built-in robots leave out of the subset.
ODDITIES = """
<mujoco>
  <compiler settotalmass="9" eulerseq="zYx"/>
  <option gravity="0.3 -0.2 -7"/>
  <default>
    <joint armature="0.02" damping="0.4"/>
    <geom size="0.06 0.15 0.1" density="700"/>
    <default class="a">
      <geom type="box" size="0.08"/>
      <default class="b"><joint stiffness="3" springref="20" ref="-15"/></default>
    </default>
  </default>
  <worldbody>
    <body pos="0.1 0.2 2" euler="100 -40 170" childclass="a">
      <joint type="free"/>
      <geom axisangle="1 2 3 50" pos="0.1 0 0"/>
      <body pos="0.2 0.1 0" xyaxes="1 1 0 0 1 1">
        <geom fromto="0 0 0 0.1 0.2 0.3"/>
        <body zaxis="1 -1 2" pos="0 0.2 0.1">
          <joint name="one" class="b" axis="1 2 0" pos="0.05 0 0.1"/>
          <joint name="two" type="slide" axis="0 1 1" ref="0.1"/>
          <joint name="three" axis="0 0 3" pos="0 0.1 0"/>
          <inertial pos="0.1 0 0.05" mass="2" fullinertia="0.05 0.06 0.07 0.01 -0.005 0.002"/>
          <geom/>
          <body quat="1 2 3 4" pos="0 0 -0.3">
            <joint/>
            <inertial pos="0 0.1 0" quat="2 0 1 1" mass="1" diaginertia="0.02 0.03 0.04"/>
          </body>
        </body>
      </body>
    </body>
    <body pos="1 1 1" euler="0 30 0">
      <body pos="0 0 0.4">
        <joint axis="1 0 1" pos="0 0.1 0"/>
        <geom type="capsule" euler="20 30 40" mass="3"/>
        <geom pos="0.2 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="one" gear="4" ctrlrange="0 0.2"/><motor joint="two"/>
    <motor joint="one" gear="-2"/>
  </actuator>
</mujoco>
"""


def simulate(build: Path, scratch: Path, robot: str, **keys: Any) -> dict[str, float]:
    typed = [f"{k}={','.join(map(str, np.atleast_1d(v)))}" for k, v in keys.items()]
    report = report_of(build, scratch, "ahac.simulate", f"robot={robot}", "contact=false", *typed)
    return dict(report["results"])


def gap(results: dict[str, float], stem: str, theirs: Any) -> float:
    ours = np.array([results[f"{stem}_{i}"] for i in range(len(theirs))])
    return float(abs(ours - theirs).max() / (1 + abs(theirs).max()))


def compare(build: Path, scratch: Path, robot: str, path: Path) -> str:
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.timestep = 1 / (60 * 16)
    off = mujoco.mjtDisableBit
    model.opt.disableflags |= int(off.mjDSBL_CONSTRAINT) | int(off.mjDSBL_EULERDAMP)
    rng, accelerations, flights = np.random.default_rng(0), [], []
    for trial in range(3):
        data = mujoco.MjData(model)
        data.qpos += rng.uniform(-0.5, 0.5, model.nq) if trial else 0
        for joint in np.flatnonzero(model.jnt_limited):  # far from Lathe's limit springs
            low, high = model.jnt_range[joint]
            data.qpos[model.jnt_qposadr[joint]] = low + (high - low) * rng.uniform(0.4, 0.6)
        mujoco.mj_normalizeQuat(model, data.qpos)
        data.qvel, data.ctrl = rng.uniform(-1, 1, model.nv), rng.uniform(-0.1, 0.1, model.nu)
        start = {"qpos": data.qpos} if trial or model.jnt_limited.any() else {}
        results = simulate(
            build, scratch, robot, qvel=data.qvel, ctrl=data.ctrl, steps=2, substeps=16, **start
        )
        mujoco.mj_forward(model, data)
        assert abs(results["mass"] / model.body_mass.sum() - 1) < 1e-12
        accelerations.append(gap(results, "qacc", data.qacc))
        mujoco.mj_step(model, data, 2 * 16)
        flights.append(max(gap(results, "qpos", data.qpos), gap(results, "qvel", data.qvel)))
    # MuJoCo finds principal axes by iteration, and turns quaternions by another rule of that order.
    assert max(accelerations) < 1e-6 and max(flights) < 1e-6, (robot, accelerations, flights)
    return f"{path.stem} {max(accelerations):.0e} and {max(flights):.0e}"


def check_robots(build: Path, scratch: Path) -> str:
    gaps = [compare(build, scratch, path.stem, path) for path in sorted(ROBOTS.glob("*.xml"))]
    return "qacc, and the state after 32 substeps: " + "; ".join(gaps)


def check_subset(build: Path, scratch: Path) -> str:
    path = scratch / "oddities.xml"
    path.write_text(ODDITIES)
    return compare(build, scratch, str(path), path)
