"""Races Lite against every peer on current edge networks: `make race-edge`.

The method is that of `benchmarks.race`. The networks that are held out get a mean of their own.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.engines import ENGINES, TITLES
from benchmarks.race import Heat, lead
from benchmarks.tables import digits, leads_cell, table
from tools.models.edge import EDGE_MODELS, HELD_OUT, PROFILED

_THREADS = (1, 2)


def race(names: Sequence[str], rounds: int = 3, seconds: float = 0.3) -> str:
    """A Markdown table, whose cells have the figures for one thread and for two."""
    lines, leads = [], []
    for name in names:
        model = EDGE_MODELS[name]
        with tempfile.TemporaryDirectory() as folder:
            heat = Heat(name, model.path(), model.feed(), list(ENGINES), Path(folder))
            laps = [heat.run(threads, rounds, seconds) for threads in _THREADS]
        times = [
            ", ".join(digits(lap[engine]["run_ms"]) for lap in laps if engine in lap)
            for engine in ENGINES
        ]
        leads.append([lead(lap, "run_ms") for lap in laps])
        lines.append([name, *times, leads_cell(leads[-1])])
    means = [statistics.geometric_mean(column) for column in zip(*leads, strict=True)]
    lines.append(["geometric mean", *[""] * len(ENGINES), leads_cell(means)])
    return table(["Model", *TITLES.values(), "Lead"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=EDGE_MODELS, default=EDGE_MODELS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="how long each turn runs")
    options = parser.parse_args()
    for title, group in (("Profiled", PROFILED), ("Held out", HELD_OUT)):
        if names := [name for name in group if name in options.models]:
            print(f"\n{title}, in milliseconds on one thread and on two:\n")
            print(race(names, options.rounds, options.seconds), flush=True)


if __name__ == "__main__":
    main()
