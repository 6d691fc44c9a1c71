"""Races Lite's int8 against that of onnxruntime and OpenVINO: `make race-int8`.

Both peers run the file that onnxruntime quantizes, on the samples that Lite calibrates on. MiniLM
comes quantized, so all three run the same file. LiteRT and ncnn cannot load a quantized ONNX model.
The method is that of `benchmarks.race`.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.quantization import PEER, RACED, Entry
from benchmarks.race import Figures, Heat, table

_ENGINES = ["lite", PEER, "openvino"]
# Of the source's outputs. Each engine rounds in its own way, and the inputs are noise.
_TOLERANCE = 0.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.4, help="how long each turn runs")
    parser.add_argument("--folder", type=Path, default=Path("build/quantization"))
    parser.add_argument("--reuse", action="store_true", help="convert only what --folder lacks")
    options = parser.parse_args()
    results: dict[int, dict[str, Figures]] = {threads: {} for threads in options.threads}
    for name in RACED:
        entry = Entry(name, options.folder)
        for mode in ("int8", PEER):
            entry.convert(mode, options.reuse)
        source, feed = entry.model.path(), entry.model.feed()
        heat = Heat(name, source, feed, [], entry.folder, tolerance=_TOLERANCE)
        heat.files = {x: entry.files["int8" if x == "lite" else PEER] for x in _ENGINES}
        for threads, rows in results.items():
            rows[name] = heat.run(threads, options.rounds, options.seconds)
    for threads, rows in results.items():
        print(f"\n{threads} thread(s): median run, ms\n\n{table(rows, _ENGINES, 'run_ms')}")


if __name__ == "__main__":
    main()
