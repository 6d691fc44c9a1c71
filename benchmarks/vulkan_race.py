"""Counts what Lite and ncnn submit to Vulkan for each image model, and times them.

A layer counts both engines from outside. Times on a CPU driver say nothing about a GPU's.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import lite
from benchmarks.engines import ENGINES
from lite.backends import Backend
from lite.cli.report import table
from lite.kernels import open_backend
from tools.models import zoo
from tools.vulkan_probe import PROBE, Probe

MODELS = ("mobilenet_v2", "resnet18", "ppocr_cls", "ppocr_det", "ppocr_rec")


def _ncnn_runner(path: Path, image: Any) -> Callable[[], Any]:
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute, net.opt.use_bf16_storage = True, False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.load_param(str(path.with_suffix(".param")))
    net.load_model(str(path))

    def run() -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image[0]))
            return np.array(extractor.extract("out0")[1])

    return run


def _measure(run: Callable[[], Any], right: Any, probe: Probe, repeats: int) -> dict[str, Any]:
    with probe.counting() as counts:
        result = run()
    error = np.abs(result.ravel() - right.ravel()).max() / np.abs(right).max()
    laps = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        laps.append(time.perf_counter() - start)
    milliseconds = f"{1e3 * statistics.median(laps):.0f}" if laps else "-"
    return counts | {"ms": milliseconds, "error": f"{error:.0e}"}


def _megabytes(predictor: lite.Predictor, runs: int) -> str:
    """Of each of its runs, by the backend's own count."""
    context: Any = predictor.contexts[0]
    return f"{context.counters()['bytes'] / runs / 1e6:.1f}"


def _race(name: str, backend: Backend, probe: Probe, folder: Path, repeats: int) -> list[str]:
    source, feed = zoo.MODELS[name].path(), zoo.MODELS[name].feed()
    path = ENGINES["lite"].convert(source, feed, folder)
    (right,) = lite.load(path).run(feed).values()
    fused = lite.load(path, targets=backend)
    ours = _measure(lambda: next(iter(fused.run(feed).values())), right, probe, repeats)
    peer = _ncnn_runner(ENGINES["ncnn"].convert(source, feed, folder), feed["x"])
    theirs = _measure(peer, right, probe, repeats)
    lite.optimize(source, folder / "unfused.lite", passes=False)
    unfused = lite.load(folder / "unfused.lite", targets=[backend, "host"])
    kinds = ("dispatches", "barriers", "submissions", "ms", "error")
    unfused.run(feed)
    moved = f"{_megabytes(fused, 1 + repeats)} / {_megabytes(unfused, 1)}"
    return [name, *(f"{ours[kind]} / {theirs[kind]}" for kind in kinds), moved]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="MODEL")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs, after one that is not")
    args = parser.parse_args()
    rows = [["Lite / ncnn", "dispatches", "barriers", "submissions", "ms", "error"]]
    rows[0].append("MB, fused / unfused")
    with tempfile.TemporaryDirectory() as scratch:
        probe = Probe(Path(scratch))
        os.environ.update(probe.environment(PROBE))
        backend = open_backend("vulkan")
        for name in args.models:
            (folder := Path(scratch, name)).mkdir()
            rows.append(_race(name, backend, probe, folder, args.repeats))
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)  # Each may take minutes.
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()
