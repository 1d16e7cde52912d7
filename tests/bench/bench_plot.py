"""Panning a million points, and drawing graphs, against the time of one frame at 60 Hz."""

from pathlib import Path

from harness import Row, run_json

FRAME_SECONDS = 0.016
NOTES = {
    "plain": "1M points in 160x50 cells",
    "smoothed": "the same, smoothed, on a log axis and with a cursor",
    "points": "the first as a scatter plot",
}


def plot_pan(build: Path) -> list[Row]:
    seconds = run_json([build / "tests/bench/plot_pan"], threads=1)
    return [
        Row("plot-pan", 1, seconds[case], "a 16 ms frame", FRAME_SECONDS, note=note)
        for case, note in NOTES.items()
    ]


def graph_frame(build: Path) -> list[Row]:
    seconds = run_json([build / "tests/bench/graph_frame"], threads=1)
    return [
        Row("graph-frame", 1, value, "a 16 ms frame", FRAME_SECONDS, note=case)
        for case, value in seconds.items()
    ]


BENCHMARKS = {"plot-pan": plot_pan, "graph-frame": graph_frame}
