"""Size, speed and accuracy of each quantization mode: `make quantization`.

The first table is Lite's modes. The second races int8 against onnxruntime's static int8, which is
QDQ with a scale for each channel, calibrated on the same samples. Files are kept in --folder.
They take turns on one thread. A time is a median, and a ratio the median of each round's ratio,
since neighbouring turns meet the same load on the machine.
"""

from __future__ import annotations

import argparse
import os
import timeit
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import lite
from benchmarks.engines import ENGINES, Runner
from lite.ir.types import Array
from tools.models.tasks import TASKS, Task
from tools.models.zoo import FLOAT_MODELS, MODELS, Feed

MODES = ("float32", "fp16", "bf16", "int8-weights", "int8-dynamic", "int8")
_MORE_MODES = ("fp16-arithmetic", "int4")
PEER = "onnxruntime"
RACED = ("mobilenet_v2", "resnet18", "minilm_int8")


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
        self.files: dict[str, Path] = {}
        self.folder.mkdir(parents=True, exist_ok=True)
        np.savez(self.folder / "feed.npz", **self.model.feed())

    @cached_property
    def task(self) -> Task | None:
        return TASKS[self.name]() if self.name in TASKS else None

    @cached_property
    def samples(self) -> list[Feed]:
        return self.task.calibration if self.task else [self.model.feed(n) for n in range(1, 9)]

    def convert(self, mode: str, reuse: bool) -> None:
        source, path = (
            self.model.path(),
            self.folder / f"{mode}.{'onnx' if mode == PEER else 'lite'}",
        )
        self.files[mode] = path
        if reuse and path.exists():
            return
        if self.name not in FLOAT_MODELS and mode == PEER:
            path.write_bytes(source.read_bytes())
        elif mode == PEER:
            _quantize_in_onnxruntime(source, path, self.samples)
        elif mode == "float32" or self.name not in FLOAT_MODELS:
            lite.optimize(source, path)
        else:
            lite.optimize(source, path, quantize=mode, calibration=self.samples)

    def outputs(self, mode: str) -> list[Any]:
        assert self.task
        run = self._runner(mode)
        return [run(feed)[0] for feed in self.task.feeds]

    def scores(self) -> dict[str, str]:
        if not self.task:
            return {}
        floats = self.outputs("float32")
        outputs = ((m, floats if m == "float32" else self.outputs(m)) for m in self.files)
        return {mode: f"{self.task.score(own, floats):.4f}" for mode, own in outputs}

    def times(self, rounds: int) -> dict[str, Array]:
        """Each file's milliseconds in each round."""
        runners, feed = {mode: self._runner(mode) for mode in self.files}, self.model.feed()
        turns: dict[str, list[float]] = {mode: [] for mode in runners}
        for mode in list(runners) * rounds:
            # The first of two runs takes the caches back.
            seconds = timeit.repeat(partial(runners[mode], feed), number=1, repeat=2)
            turns[mode].append(1e3 * min(seconds))
        return {mode: np.array(times) for mode, times in turns.items()}

    def _runner(self, mode: str) -> Runner:
        load = ENGINES[PEER if mode == PEER else "lite"].start()
        return load(self.files[mode], self.model.feed(), 1)


def main() -> None:
    modes = [*MODES[1:], *_MORE_MODES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes)
    parser.add_argument("--folder", type=Path, default=Path("build/quantization"))
    parser.add_argument("--reuse", action="store_true", help="convert only what --folder lacks")
    parser.add_argument("--no-accuracy", action="store_true")
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()
    print(f"LITE_ISA={os.environ.get('LITE_ISA', '')}\n")
    print("| model | mode | MB | size | ms | speed-up | accuracy |\n" + "| --- " * 7 + "|")
    races = []
    for name in options.models:
        entry, is_float = Entry(name, options.folder), name in FLOAT_MODELS
        modes = ["float32", *options.modes] if is_float else ["int8"]
        for mode in modes + [PEER] * (name in RACED and "int8" in modes):
            entry.convert(mode, options.reuse)
        scores = {} if options.no_accuracy else entry.scores()
        times = entry.times(options.rounds)
        sizes = {mode: path.stat().st_size / 1e6 for mode, path in entry.files.items()}
        for mode in modes * is_float:
            size, speed = sizes[mode] / sizes["float32"], np.median(times["float32"] / times[mode])
            figures = (
                f"{sizes[mode]:.1f} | {size:.3f}x | {np.median(times[mode]):.3g} | {speed:.2f}x"
            )
            print(f"| {name} | {mode} | {figures} | {scores.get(mode, '')} |", flush=True)
        if PEER in times:
            ours, theirs = times["int8"], times[PEER]
            figures = f"{np.median(ours):.3g} | {np.median(theirs):.3g}"
            lead = np.median(theirs / ours)
            races.append(f"| {name} | {figures} | {lead:.2f}x | {scores.get(PEER, '')} |")
    print(f"\n| int8 model | Lite, ms | {PEER}, ms | lead | its accuracy |\n" + "| --- " * 5 + "|")
    print(*races, sep="\n")


if __name__ == "__main__":
    main()
