"""Races Lite against onnxruntime, OpenVINO and ncnn on the zoo: `make race`.

The engines take turns, and each figure is the best of the rounds. A peer that cannot run a model,
or whose outputs differ from onnxruntime's, is left out of that row.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.chart import chart
from benchmarks.engines import ENGINES
from tools.models.edge import EDGE_MODELS
from tools.models.hub import HUB_MODELS
from tools.models.zoo import FLOAT_MODELS, MODELS, Feed

Figures = dict[str, dict[str, float]]  # By engine, then by measure.

_MODELS = MODELS | HUB_MODELS | EDGE_MODELS
_MEASURES = {
    "run_ms": "median run, ms",
    "start_ms": "load and first run, ms",
    "memory_mb": "peak memory added, MB",
}
# A peer that rounds a resize otherwise still does the same work. Past this, its graph may not.
_PEER_TOLERANCE = 0.1


def _relative_error(outputs: list[Any], expected: list[Any]) -> float:
    if [array.size for array in outputs] != [array.size for array in expected]:
        return np.inf
    pairs = ((a.ravel(), b.ravel().astype(float)) for a, b in zip(outputs, expected, strict=True))
    return max(float(np.linalg.norm(a - b) / (np.linalg.norm(b) or 1)) for a, b in pairs)


class Heat:
    """One model's race. Lite's outputs must be within `tolerance` of the `judge` engine's."""

    def __init__(
        self,
        name: str,
        source: Path,
        feed: Feed,
        engines: list[str],
        folder: Path,
        judge: str = "onnxruntime",
        tolerance: float = 1e-4,
    ) -> None:
        self.name, self.folder, self.tolerance = name, folder, tolerance
        np.savez(folder / "feed.npz", **feed)
        _, self.expected = self._lap(judge, source, 1, 0)
        self.files = {}
        for engine in engines:
            try:
                self.files[engine] = ENGINES[engine].convert(source, feed, folder)
            except (ValueError, ImportError, subprocess.CalledProcessError) as error:
                self._drop(engine, str(error))

    def run(self, threads: int, rounds: int, seconds: float) -> Figures:
        best: Figures = {}
        for engine in list(self.files) * rounds:
            if engine not in self.files:
                continue
            try:
                figures, outputs = self._lap(engine, self.files[engine], threads, seconds)
            except subprocess.CalledProcessError as error:
                self._drop(engine, error.stderr.strip()[-200:])
                continue
            difference = _relative_error(outputs, self.expected)
            if not difference <= max(self.tolerance, _PEER_TOLERANCE * (engine != "lite")):
                self._drop(engine, f"its outputs are off by {difference:.1e}")
                continue
            old = best.get(engine, figures)
            best[engine] = {key: min(figures[key], old[key]) for key in figures}
        return best

    def _lap(
        self, engine: str, file: Path, threads: int, seconds: float
    ) -> tuple[dict[str, float], list[Any]]:
        arguments = map(str, (engine, file, self.folder, threads, seconds))
        command = [sys.executable, "-m", "benchmarks.lap", *arguments]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        outputs = list(np.load(self.folder / "outputs.npz").values())
        return json.loads(printed.splitlines()[-1]), outputs

    def _drop(self, engine: str, reason: str) -> None:
        if engine == "lite":
            raise SystemExit(f"Lite failed on {self.name}: {reason}")
        print(f"{self.name}: {engine} is left out: {reason}", file=sys.stderr)
        self.files.pop(engine, None)


def lead(figures: Figures, measure: str) -> float:
    """The best peer's figure over Lite's."""
    best = min(figures[peer][measure] for peer in figures if peer != "lite")
    return best / figures["lite"][measure]


def table(rows: dict[str, Figures], engines: list[str], measure: str) -> str:
    lines, leads = [["model", *engines, "best peer / lite"], ["---"] * (len(engines) + 2)], []
    for name, figures in rows.items():
        values = {engine: figures[engine][measure] for engine in figures}
        leads.append(lead(figures, measure))
        cells = [f"{values[engine]:.3g}" if engine in values else "" for engine in engines]
        lines.append([name, *cells, f"{leads[-1]:.2f}x"])
    mean = statistics.geometric_mean(leads)
    lines.append(["geometric mean", *[""] * len(engines), f"{mean:.2f}x"])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    peers = ["onnxruntime", "openvino", "ncnn"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=_MODELS, default=FLOAT_MODELS)
    parser.add_argument(
        "--hub", dest="models", action="store_const", const=HUB_MODELS, help="the larger models"
    )
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.4, help="how long each turn runs")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--chart", type=Path, help="also draw the run times in this SVG file")
    options = parser.parse_args()
    engines = ["lite", *options.peers]
    results: dict[int, dict[str, Figures]] = {threads: {} for threads in options.threads}
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            heat = Heat(name, _MODELS[name].path(), _MODELS[name].feed(), engines, Path(folder))
            for threads, rows in results.items():
                rows[name] = heat.run(threads, options.rounds, options.seconds)
    for threads, rows in results.items():
        for measure, title in _MEASURES.items():
            print(f"\n{threads} thread(s): {title}\n\n{table(rows, engines, measure)}")
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    if options.chart:
        options.chart.write_text(chart(results, engines))


if __name__ == "__main__":
    main()
