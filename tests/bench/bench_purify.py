"""The memory of the full attack on guided purification, as the reverse steps grow."""

from pathlib import Path

from harness import Row, run_measured

FEW, MANY, ALLOWANCE = 5, 100, 1.1


def peak_bytes(build: Path, reverse_steps: int) -> int:
    keys = "classifier_steps=1 steps=1 attack_steps=1 eot=1 repeats=1 t_sweep= attacks=full"
    command: list[str | Path] = [build / "lathe", "run", "purify.eval", *keys.split()]
    command += ["data=digits", "image_size=28", "defences=guided", f"reverse_steps={reverse_steps}"]
    return run_measured([*command, "--json"], threads=2)[2]


def memory(build: Path) -> list[Row]:
    few, many = peak_bytes(build, FEW), peak_bytes(build, MANY)
    if many > ALLOWANCE * few:
        raise RuntimeError(f"{MANY} steps took {many / 1e6:.0f} MB, and {FEW} took {few / 1e6:.0f}")
    note = f"the whole process with {MANY} reverse steps, on 64 images of 28x28"
    peer = f"itself with {FEW} steps"
    return [Row("purify-memory", 2, many / 1e9, peer, few / 1e9, 1 / ALLOWANCE, note, unit="MB")]


BENCHMARKS = {"purify-memory": memory}
