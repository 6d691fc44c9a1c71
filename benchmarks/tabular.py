"""Holds scikit-learn, XGBoost and LightGBM models to onnxruntime, and times the tree ensembles.

`python -m benchmarks.tabular` fails if any result differs. `--check` leaves out the timing.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any

import numpy as np

from benchmarks.side_by_side import median_seconds, sessions
from benchmarks.tables import table
from tools.models import tabular

_TOLERANCE = 1e-4


def _error(ours: Any, theirs: Any) -> float:
    """Over the largest number, or infinite if types, shapes, keys or labels differ."""
    if isinstance(theirs, list):
        if not isinstance(ours, list) or list(map(list, ours)) != list(map(list, theirs)):
            return np.inf
        ours, theirs = (np.float32([[*row.values()] for row in each]) for each in (ours, theirs))
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return np.inf
    if ours.dtype.kind != "f":
        return 0 if np.array_equal(ours, theirs) else np.inf
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def check(name: str) -> float:
    pair, feed = sessions(tabular.path(name)), tabular.feed(name)
    types = ([arg.type for arg in each.get_inputs() + each.get_outputs()] for each in pair)
    theirs, ours = (each.run(None, feed) for each in pair)
    return max(map(_error, ours, theirs)) if next(types) == next(types) else np.inf


def race(name: str, seconds: float) -> list[str]:
    pair, feed, cells = sessions(tabular.path(name)), tabular.feed(name), [name]
    # Each run of one row gets another, as an app's would, or the CPU would learn the branches.
    rows = [{key: x[at : at + 1] for key, x in feed.items()} for at in range(tabular.ROWS)]
    for feeds in (rows, [feed]):
        theirs, ours = median_seconds(pair, feeds, seconds)
        cells += [f"{ours * 1e6:,.1f}", f"{theirs * 1e6:,.1f}", f"{theirs / ours:.2f}x"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(tabular.MODELS))
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--seconds", type=float, default=0.4, help="for each model and batch")
    args = parser.parse_args()
    errors = {name: check(name) for name in args.names}
    if wrong := {name: error for name, error in errors.items() if not error <= _TOLERANCE}:
        sys.exit(f"these differ from onnxruntime: {wrong}")
    print(f"{len(errors)} models match, to within {max(errors.values()):.1e}\n")
    if not args.check:
        heads = ["model", *("1 row: Lite, µs", "onnxruntime", "lead")]
        heads += [f"{tabular.ROWS:,} rows: Lite, µs", "onnxruntime", "lead"]
        timed = [name for name in args.names if name in tabular.ENSEMBLES]
        print(table(heads, [race(name, args.seconds) for name in timed]))


if __name__ == "__main__":
    main()
