"""Size, speed and accuracy of each quantization mode: `make quantization`.

The first table is Lite's modes. The second races int8 against onnxruntime's static int8, which is
QDQ with a scale for each channel, calibrated on the same samples. Files are kept in --folder, and
each is timed in a process of its own, in turns. A time is the best of the rounds' medians.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import lite
from benchmarks.engines import ENGINES
from benchmarks.tasks import TASKS, Task
from benchmarks.zoo import FLOAT_MODELS, MODELS, Feed

MODES = ("float32", "fp16", "bf16", "int8-weights", "int8-dynamic", "int8")
PEER = "onnxruntime"
_RACED = ("mobilenet_v2", "resnet18", "minilm_int8")


def _quantize_in_onnxruntime(source: Path, path: Path, samples: Sequence[Feed]) -> None:
    from onnxruntime import quantization as ort

    class Reader(ort.CalibrationDataReader):
        feeds: Iterator[Feed] = iter(samples)

        def get_next(self) -> Feed | None:
            return next(self.feeds, None)

    # This folds the batch norms, which would otherwise stay in float between the convolutions.
    ort.quant_pre_process(source, path, skip_symbolic_shape=True)
    ort.quantize_static(
        path, path, Reader(), per_channel=True, activation_type=ort.QuantType.QUInt8
    )


class Entry:
    """One model's files."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder, self.model = name, folder / name, MODELS[name]
        self.task: Task | None = TASKS[name]() if name in TASKS else None
        self.files: dict[str, Path] = {}
        self.folder.mkdir(parents=True, exist_ok=True)
        np.savez(self.folder / "feed.npz", **self.model.feed())

    def convert(self, mode: str, reuse: bool) -> None:
        source, path = (
            self.model.path(),
            self.folder / f"{mode}.{'onnx' if mode == PEER else 'lite'}",
        )
        samples = self.task.calibration if self.task else [self.model.feed(n) for n in range(1, 9)]
        self.files[mode] = path
        if reuse and path.exists():
            return
        if self.name not in FLOAT_MODELS and mode == PEER:
            path.write_bytes(source.read_bytes())
        elif mode == PEER:
            _quantize_in_onnxruntime(source, path, samples)
        elif mode == "float32" or self.name not in FLOAT_MODELS:
            lite.optimize(source, path)
        else:
            lite.optimize(source, path, quantize=mode, calibration=samples)

    def outputs(self, mode: str) -> list[Any]:
        assert self.task
        load = ENGINES[PEER if mode == PEER else "lite"].start()
        run = load(self.files[mode], self.model.feed(), 1)
        return [run(feed)[0] for feed in self.task.feeds]

    def scores(self) -> dict[str, str]:
        if not self.task:
            return {}
        floats = self.outputs("float32")
        outputs = ((m, floats if m == "float32" else self.outputs(m)) for m in self.files)
        return {mode: f"{self.task.score(own, floats):.4f}" for mode, own in outputs}

    def times(self, threads: int, rounds: int, seconds: float) -> dict[str, float]:
        best = dict.fromkeys(self.files, np.inf)
        for mode in list(self.files) * rounds:
            arguments = PEER if mode == PEER else "lite", self.files[mode], self.folder
            command = [
                sys.executable,
                "-m",
                "benchmarks.lap",
                *arguments,
                str(threads),
                str(seconds),
            ]
            printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            best[mode] = min(best[mode], json.loads(printed.splitlines()[-1])["run_ms"])
        return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--modes", nargs="+", choices=MODES[1:], default=MODES[1:])
    parser.add_argument("--folder", type=Path, default=Path("build/quantization"))
    parser.add_argument("--reuse", action="store_true", help="convert only what --folder lacks")
    parser.add_argument("--no-accuracy", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves the times out")
    parser.add_argument("--seconds", type=float, default=0.7, help="how long each turn runs")
    options = parser.parse_args()
    print(f"{options.threads} thread(s), LITE_ISA={os.environ.get('LITE_ISA', '')}\n")
    print("| model | mode | MB | size | ms | speed-up | accuracy |\n" + "| --- " * 7 + "|")
    races = []
    for name in options.models:
        entry, is_float = Entry(name, options.folder), name in FLOAT_MODELS
        modes = ["float32", *options.modes] if is_float else ["int8"]
        for mode in modes + [PEER] * (name in _RACED and "int8" in modes):
            entry.convert(mode, options.reuse)
        scores = {} if options.no_accuracy else entry.scores()
        times = entry.times(options.threads, options.rounds, options.seconds)
        sizes = {mode: path.stat().st_size / 1e6 for mode, path in entry.files.items()}
        for mode in modes * is_float:
            size, speed = sizes[mode] / sizes["float32"], times["float32"] / times[mode]
            figures = f"{sizes[mode]:.1f} | {size:.3f}x | {times[mode]:.3g} | {speed:.2f}x"
            print(f"| {name} | {mode} | {figures} | {scores.get(mode, '')} |", flush=True)
        if PEER in times:
            ours, theirs = times["int8"], times[PEER]
            figures = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.2f}x | {scores.get(PEER, '')}"
            races.append(f"| {name} | {figures} |")
    print(f"\n| int8 model | Lite, ms | {PEER}, ms | lead | its accuracy |\n" + "| --- " * 5 + "|")
    print(*races, sep="\n")


if __name__ == "__main__":
    main()
