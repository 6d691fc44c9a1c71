"""Times packages from PyPI, unmodified, on onnxruntime and on Lite.

`python -m benchmarks.apps [NAME ...]` fails unless they give the same answers.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
from typing import Any

import numpy as np

from benchmarks.tables import table
from tools.models.apps import APPS, ENGINES, run_app

_TOLERANCE = 1e-3


def _error(ours: Any, theirs: Any) -> float:
    """Floats may differ by a share of the largest in their list. All else must be equal."""
    if isinstance(theirs, dict) and isinstance(ours, dict) and ours.keys() == theirs.keys():
        return max(_error(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, float) and isinstance(ours, float):
        ours, theirs = [ours], [theirs]
    if ours == theirs:
        return 0
    if not (isinstance(theirs, list) and isinstance(ours, list) and len(ours) == len(theirs)):
        return math.inf
    if isinstance(theirs[0], float):
        return float(np.abs(np.subtract(ours, theirs)).max() / np.abs(theirs).max())
    return max(map(_error, ours, theirs))


def _row(app: str, rounds: int, passes: int) -> list[str]:
    run_app(app, "lite")  # Fills the cache of converted models.
    runs = [[run_app(app, engine, passes) for engine in ENGINES] for _ in range(rounds)]
    error = max(_error(ours["answers"], theirs["answers"]) for theirs, ours in runs)
    if not error <= _TOLERANCE or not any(runs[0][0]["answers"]):
        shown = (str(run["answers"])[:1000] for run in runs[0])
        sys.exit(f"{app} gives no answers, or others on Lite ({error:.0e}):\n" + "\n".join(shown))
    row = [APPS[app][0].replace("==", " "), f"within {error:.0e}" if error else "equal"]
    for measure in (lambda times: times[0], lambda times: statistics.median(times[1:]))[
        : 1 + bool(passes)
    ]:
        theirs, ours = (
            min(measure(run["seconds"]) for run in own) for own in zip(*runs, strict=True)
        )
        row += [f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}x"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(APPS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--passes", type=int, default=3, help="over the inputs, after the first")
    args = parser.parse_args()
    heads = ["package", "answers", "start and one pass: Lite, s", "onnxruntime", "lead"]
    heads += ["a later pass: Lite, s", "onnxruntime", "lead"] * bool(args.passes)
    print(table(heads, [_row(app, args.rounds, args.passes) for app in args.names]))


if __name__ == "__main__":
    main()
