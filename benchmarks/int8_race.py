"""Races Lite's int8 against that of every peer: `make race-int8`.

onnxruntime and OpenVINO run the file that onnxruntime quantizes, and LiteRT and ncnn their own. All
are calibrated on the same samples. MiniLM comes quantized, so Lite runs that file too. The method
is that of `benchmarks.race`. The first run installs PyTorch and LiteRT's converter.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks import int8_peers
from benchmarks.quantization import PEER, RACED, Entry
from benchmarks.race import Figures, Heat, table

_ENGINES = ["lite", PEER, "openvino", "ncnn", "litert"]
_OWN_FORMS = {
    "ncnn": ("ncnn.bin", int8_peers.for_ncnn),
    "litert": ("litert.tflite", int8_peers.for_litert),
}
# Of the source's outputs. Each engine rounds in its own way, and the inputs are noise.
_TOLERANCE = 0.25


def _files(entry: Entry, reuse: bool) -> dict[str, Path]:
    for mode in ("int8", PEER):
        entry.convert(mode, reuse)
    files = {"lite": entry.files["int8"], PEER: entry.files[PEER], "openvino": entry.files[PEER]}
    for engine, (name, write) in _OWN_FORMS.items():
        path = entry.folder / name
        try:
            if not (reuse and path.exists()):
                path.unlink(missing_ok=True)
                write(entry.model.path(), entry.samples, path)
            files[engine] = path
        except (ValueError, ImportError, subprocess.CalledProcessError) as error:
            print(f"{entry.name}: {engine} is left out: {error}", file=sys.stderr)
    return files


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
        source, feed = entry.model.path(), entry.model.feed()
        heat = Heat(name, source, feed, [], entry.folder, tolerance=_TOLERANCE)
        heat.files = _files(entry, options.reuse)
        for threads, rows in results.items():
            rows[name] = heat.run(threads, options.rounds, options.seconds)
    for threads, rows in results.items():
        print(f"\n{threads} thread(s): median run, ms\n\n{table(rows, _ENGINES, 'run_ms')}")


if __name__ == "__main__":
    main()
