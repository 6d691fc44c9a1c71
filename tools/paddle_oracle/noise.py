"""Seeded weights, which are cut out of a recording to store it and drawn again to use it."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

_INDEX = "noise.json"
_LEAST_WORTH_CUTTING = 64


def _values(seed: int, count: int, deviation: float) -> Any:
    # Unlike Generator, RandomState promises the same numbers in every NumPy.
    steps = np.random.RandomState(seed).randint(-32767, 32768, count, np.int16)
    return steps.astype(np.float32) * np.float32(deviation * math.sqrt(3) / 32767)


class Noise:
    def __init__(self) -> None:
        self.draws: list[tuple[int, int, float]] = []

    def draw(self, shape: Sequence[int], deviation: float) -> Any:
        self.draws.append((len(self.draws), math.prod(shape), deviation))
        return _values(*self.draws[-1]).reshape(shape)

    def cut_from(self, folder: Path) -> None:
        """Zeroes every draw in the folder's files, which then compress to little."""
        index: dict[str, list[Any]] = {}
        for name in ("model.pdiparams", "runs.npz"):
            content = bytearray((folder / name).read_bytes())
            for draw in self.draws:
                data = _values(*draw).tobytes()
                if draw[1] >= _LEAST_WORTH_CUTTING and (start := content.find(data)) >= 0:
                    content[start : start + len(data)] = bytes(len(data))
                    index.setdefault(name, []).append([start, *draw])
            (folder / name).write_bytes(content)
        (folder / _INDEX).write_text(json.dumps(index))


def restore(folder: Path) -> None:
    """Makes the files what Paddle wrote, byte for byte."""
    for name, draws in json.loads((folder / _INDEX).read_text()).items():
        with (folder / name).open("r+b") as file:
            for start, *draw in draws:
                file.seek(start)
                file.write(_values(*draw).tobytes())
