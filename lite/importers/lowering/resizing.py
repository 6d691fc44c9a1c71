"""Resizing along any axes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lite.importers.lowering.builder import SourceBuilder
from lite.ir import dims
from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import replaced
from lite.ops import Coordinates, Interpolation, ResizeParam


@dataclass(frozen=True)
class Extent:
    """An axis's new size, and the scale that maps positions. A scale of 0 is the sizes' ratio."""

    size: Dim
    scale: float = 0


def scaled(size: Dim, scale: float) -> Extent:
    require(math.isfinite(scale) and scale > 0, f"a scale must be positive, got {scale}")
    ratio = _intended_fraction(scale)
    return Extent(size * ratio.numerator // ratio.denominator, scale)


def _intended_fraction(scale: float) -> Fraction:
    """The simple fraction that was rounded to float32: 10 times 0.7 must be 7, not 6.9999999."""
    for digits in range(1, 9):
        fraction = Fraction(scale).limit_denominator(10**digits)
        if np.float32(float(fraction)) == np.float32(scale):
            return fraction
    return Fraction(scale)


def resize(
    b: SourceBuilder,
    x: Value,
    extents: Mapping[int, Extent],
    interpolation: Interpolation,
    coordinates: Coordinates,
) -> Value:
    def planar(image: Value, *planes: Extent) -> Value:
        sizes, scales = tuple(p.size for p in planes), tuple(p.scale for p in planes)
        return b.add(ResizeParam(sizes, scales, interpolation, coordinates), image)

    wanted = [extents.get(axis, Extent(size)) for axis, size in enumerate(x.shape)]
    changed = [
        axis
        for axis, extent in enumerate(wanted)
        if extent.size != x.shape[axis] or extent.scale not in (0, 1)
    ]
    if changed and x.rank == 4 and set(changed) <= {2, 3}:
        return b.channels_first(planar(b.channels_last(x), *wanted[2:]))
    if changed and x.rank == 4 and set(changed) <= {1, 2}:
        return planar(x, *wanted[1:3])
    for axis in changed:
        outer, inner = dims.product(x.shape[:axis]), dims.product(x.shape[axis + 1 :])
        line = planar(b.reshape(x, (outer, 1, x.shape[axis], inner)), Extent(1), wanted[axis])
        x = b.reshape(line, replaced(x.shape, axis, line.shape[2]))
    return x
