"""Cases and their inputs. A size that is a letter is free, and differs between a case's feeds.

This runs on Python 3.7 too, for Paddle 1.8.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# `t` counts the rows of all the sequences in OFFSETS, and `s` the sequences.
SIZES = (
    {"n": 2, "m": 5, "h": 7, "w": 6, "t": 8, "s": 3},
    {"n": 1, "m": 3, "h": 5, "w": 9, "t": 5, "s": 1},
)
OFFSETS = ([0, 3, 4, 8], [0, 5])


@dataclass(frozen=True)
class Operand:
    shape: tuple[int | str, ...]
    dtype: str
    # Given a generator, the shape and the feed's number.
    draw: Callable[[Any, list[int], int], Any]
    # For each feed, the levels of offsets.
    lods: Sequence[list[list[int]]] = ()

    @property
    def declared(self) -> list[int]:
        return [-1 if isinstance(size, str) else size for size in self.shape]

    def array(self, rng: Any, feed: int) -> Any:
        shape = [SIZES[feed][size] if isinstance(size, str) else size for size in self.shape]
        return np.asarray(self.draw(rng, shape, feed)).astype(self.dtype)


def floats(*shape: int | str, low: float = -2, high: float = 2) -> Operand:
    return Operand(shape, "float32", lambda rng, sizes, _: rng.uniform(low, high, sizes))


def ints(*shape: int | str, low: int = 0, high: int = 3, dtype: str = "int64") -> Operand:
    return Operand(shape, dtype, lambda rng, sizes, _: rng.randint(low, high, sizes))


def flags(*shape: int | str) -> Operand:
    return ints(*shape, high=2, dtype="bool")


def given(first: Any, second: Any = None, dtype: str = "int32") -> Operand:
    """These very values, for each feed."""
    values = (first, first if second is None else second)
    shape = tuple(a if a == b else "n" for a, b in np.transpose([*map(np.shape, values)]).tolist())
    return Operand(shape, dtype, lambda rng, sizes, feed: values[feed])


def boxes(*shape: int | str, side: float = 1) -> Operand:
    """Left, top, right and bottom, on a last axis of 4. They overlap often."""

    def draw(rng: Any, sizes: list[int], feed: int) -> Any:
        low = rng.uniform(0, 0.35, [*sizes[:-1], 2])
        return np.concatenate([low, low + rng.uniform(0.15, 0.6, low.shape)], -1) * side

    return Operand((*shape, 4), "float32", draw)


def rows(operand: Operand, lods: Sequence[list[list[int]]] = ()) -> Operand:
    """The operand as sequences."""
    return Operand(operand.shape, operand.dtype, operand.draw, lods or [[each] for each in OFFSETS])


class Cases:
    """By name, a function that builds a graph from its operands."""

    def __init__(self) -> None:
        self.by_name: dict[str, tuple[Callable[..., Any], tuple[Operand, ...]]] = {}

    def add(self, name: str, function: Callable[..., Any], *operands: Operand) -> None:
        assert name not in self.by_name, name
        self.by_name[name] = function, operands


MATRIX, CUBE, IMAGE = floats("n", 6), floats("n", 3, "m"), floats("n", 4, "h", "w")
VOLUME = floats("n", 2, 4, "h", "w")
