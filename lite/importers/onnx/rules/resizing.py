"""Resize, and Upsample before it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lite.errors import LiteError, UnsupportedError
from lite.importers.lowering import resizing
from lite.importers.lowering.builder import axes_of
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import fixed
from lite.ops import (
    Coordinates,
    Interpolation,
)

_ROUNDINGS = {
    "round_prefer_floor": Interpolation.ROUND_HALF_DOWN,
    "round_prefer_ceil": Interpolation.ROUND_HALF_UP,
    "floor": Interpolation.FLOOR,
    "ceil": Interpolation.CEIL,
}
_COORDINATES = {coordinates.name.lower(): coordinates for coordinates in Coordinates}
_IS_LINEAR = {"nearest": False, "linear": True, "bilinear": True}


def _by_scales(
    x: Value, axes: Sequence[int], scales: Sequence[float]
) -> dict[int, resizing.Extent]:
    require(len(scales) == len(axes), f"{len(scales)} scales for {len(axes)} axes")
    return {a: resizing.scaled(x.shape[a], scale) for a, scale in zip(axes, scales, strict=True)}


def _by_sizes(op: OnnxOp, axes: Sequence[int], sizes: Sequence[Dim]) -> dict[int, resizing.Extent]:
    require(len(sizes) == len(axes), f"{len(sizes)} sizes for {len(axes)} axes")
    policies = {"stretch": None, "not_larger": min, "not_smaller": max}
    pick = op.choice("keep_aspect_ratio_policy", "stretch", policies)
    if pick is None:
        return {axis: resizing.Extent(size) for axis, size in zip(axes, sizes, strict=True)}
    old = fixed(op.input(0).shape[axis] for axis in axes)
    scale = pick([new / size for new, size in zip(fixed(sizes), old, strict=True)])
    return {
        axis: resizing.Extent(math.floor(size * scale + 0.5), scale)
        for axis, size in zip(axes, old, strict=True)
    }


@rule("Upsample", "Resize")
def upsample(op: OnnxOp) -> Value:
    b, x, is_linear = op.b, op.input(0), op.choice("mode", "nearest", _IS_LINEAR)
    scales = op.numbers("scales") if op.opset < 9 else b.known(op.input(1), "scales").tolist()
    extents = _by_scales(x, range(x.rank), scales)
    if is_linear:
        return resizing.resize(b, x, extents, Interpolation.LINEAR, Coordinates.ASYMMETRIC)
    # These opsets round up on an axis that shrinks, and down on one that grows.
    for shrinks, rounding in ((True, Interpolation.CEIL), (False, Interpolation.FLOOR)):
        some = {axis: extent for axis, extent in extents.items() if (extent.scale < 1) == shrinks}
        x = resizing.resize(b, x, some, rounding, Coordinates.ASYMMETRIC)
    return x


@rule("Resize", since=11)
def resize(op: OnnxOp) -> Value:
    b, x, scales, sizes = op.b, op.input(0), op.optional(2), op.optional(3)
    is_linear = op.choice("mode", "nearest", _IS_LINEAR)
    rounding = op.choice("nearest_mode", "round_prefer_floor", _ROUNDINGS)
    coordinates = op.choice("coordinate_transformation_mode", "half_pixel", _COORDINATES)
    if op.flag("antialias") and is_linear:
        raise UnsupportedError("antialias")
    # The region and these attributes matter only to the modes that were refused above.
    op.optional(1)
    op.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    axes = axes_of(op.integers("axes", range(x.rank)), x.rank)
    if sizes is not None and sizes.type.size != 0:
        extents = _by_sizes(op, axes, b.dims(sizes))
    elif scales is not None:
        op.ignore("keep_aspect_ratio_policy")
        extents = _by_scales(x, axes, b.known(scales, "scales").tolist())
    else:
        raise LiteError("it needs scales or sizes")
    return resizing.resize(
        b, x, extents, Interpolation.LINEAR if is_linear else rounding, coordinates
    )
