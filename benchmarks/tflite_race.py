"""Races Lite against LiteRT with XNNPACK on the TFLite zoo, and on any .tflite files named.

The method is that of `benchmarks.race`. Inputs are random, and of the sizes that the file states.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.race import Heat
from benchmarks.tables import leads_cell, table
from tools.models.tflite_zoo import MODELS
from tools.models.zoo import Feed

_ENGINES = ["lite", "litert"]
_THREADS = (1, 2)
# Each engine rounds quantized values in its own way.
_TOLERANCE, _QUANTIZED_TOLERANCE = 1e-3, 5e-2


def _feed(interpreter: Interpreter) -> Feed:
    random, feed = np.random.default_rng(0), {}
    for tensor in interpreter.get_input_details():
        dtype, shape = np.dtype(tensor["dtype"]), tensor["shape"]
        is_byte = dtype.kind in "iu" and dtype.itemsize == 1
        values = random.integers(256, size=shape) if is_byte else random.random(shape)
        feed[tensor["name"]] = values.astype(dtype)
    return feed


def _heat(source: Path, folder: Path) -> Heat:
    interpreter = Interpreter(str(source))
    is_quantized = any(
        tensor["quantization_parameters"]["scales"].size
        for tensor in interpreter.get_tensor_details()
    )
    tolerance = _QUANTIZED_TOLERANCE if is_quantized else _TOLERANCE
    return Heat(source.stem, source, _feed(interpreter), _ENGINES, folder, "litert", tolerance)


def race(extras: Sequence[Path] = (), rounds: int = 5, seconds: float = 0.15) -> str:
    """A Markdown table, whose cells have the figures for one thread and for two."""
    head = ["Model", "Lite", "LiteRT", "Lead", "File, KB", "Source, KB"]
    lines, leads = [], []
    for source in [*(model.path() for model in MODELS.values()), *extras]:
        with tempfile.TemporaryDirectory() as folder:
            heat = _heat(source, Path(folder))
            laps = [heat.run(threads, rounds, seconds) for threads in _THREADS]
            sizes = [f"{file.stat().st_size / 1e3:,.0f}" for file in (heat.files["lite"], source)]
        times = [", ".join(f"{lap[engine]['run_ms']:.3g}" for lap in laps) for engine in _ENGINES]
        leads.append([lap["litert"]["run_ms"] / lap["lite"]["run_ms"] for lap in laps])
        lines.append([source.stem, *times, leads_cell(leads[-1]), *sizes])
    means = [statistics.geometric_mean(column) for column in zip(*leads, strict=True)]
    lines.append(["geometric mean", "", "", leads_cell(means), "", ""])
    return table(head, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", type=Path, metavar="MODEL.tflite")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.15, help="how long each turn runs")
    options = parser.parse_args()
    if missing := [path for path in options.extras if not path.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    print("Milliseconds on one thread, and on two:\n")
    print(race(options.extras, options.rounds, options.seconds))


if __name__ == "__main__":
    main()
