"""Reading a channels-first image between its pixels."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from enum import Enum, auto

from lite.importers.lowering import shapes
from lite.importers.lowering.builder import SourceBuilder, combine
from lite.importers.lowering.indexing import column, gather
from lite.ir import dims
from lite.ir.conditions import require, require_at_most, require_equal
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, GridSampleParam, PadMode, RoiAlignParam

_FAR_OUT = 8


class Filter(Enum):
    """Each value is how many pixels it reads along an axis."""

    NEAREST = 1
    LINEAR = 2
    CUBIC = 4


class Border(Enum):
    ZEROS = auto()
    EDGE = auto()
    REFLECT = auto()


# PyTorch's names for them, which ONNX and Paddle have both taken.
BORDERS = {"zeros": Border.ZEROS, "border": Border.EDGE, "reflection": Border.REFLECT}


def filter_weight(b: SourceBuilder, distance: Value, filter: Filter, slope: float = -0.75) -> Value:
    """The share of a pixel at this distance. `slope` is the cubic's at a distance of 1."""
    d = b.apply(Fn.ABS, distance)
    if filter == Filter.LINEAR:
        return b.apply(Fn.MAX, b.apply(Fn.SUB, 1, d), 0)

    def cubic(at: Value, first: float, *others: float) -> Value:
        total = b.scalar(first, at.dtype)
        for factor in others:
            total = b.apply(Fn.ADD, b.apply(Fn.MUL, total, at), factor)
        return total

    # Each piece is zero where its range ends, so the two can be added.
    near = cubic(b.apply(Fn.MIN, d, 1), slope + 2, -slope - 3, 0, 1)
    far = cubic(b.apply(Fn.SUB, b.apply(Fn.CLIP, d, 1, 2), 1), slope, -2 * slope, slope, 0)
    return b.apply(Fn.ADD, near, far)


def _within(b: SourceBuilder, at: Value, size: Dim, border: Border, align_corners: bool) -> Value:
    last = b.scalar(size - 1, at.dtype)
    if border == Border.REFLECT:
        margin = 0 if align_corners else 0.5
        span = b.scalar(dims.maximum(size - align_corners, 1), at.dtype)
        phase = b.apply(Fn.MOD, b.apply(Fn.ADD, at, margin), b.apply(Fn.MUL, span, 2))
        folded = b.apply(Fn.SUB, span, b.apply(Fn.ABS, b.apply(Fn.SUB, phase, span)))
        at = b.apply(Fn.SUB, folded, margin)
    return b.apply(Fn.CLIP, at, 0, last)


def _taps(
    b: SourceBuilder, at: Value, size: Dim, filter: Filter, border: Border, align_corners: bool
) -> list[tuple[Value, Value]]:
    """Along one axis, the pixels that are read and their weights. Pixel -1 and `size` are zero."""
    if border != Border.ZEROS and filter != Filter.CUBIC:
        at, border = _within(b, at, size, border, align_corners), Border.EDGE
    base = b.apply(Fn.ROUND if filter == Filter.NEAREST else Fn.FLOOR, at)
    taps = []
    for step in range(filter.value):
        pixel = b.apply(Fn.ADD, base, step - (filter.value - 1) // 2)
        if filter == Filter.NEAREST:
            weight = b.apply(Fn.CLIP, at, 1, 1)  # A NaN passes through, to spoil the result.
        else:
            weight = filter_weight(b, b.apply(Fn.SUB, at, pixel), filter)
        if border != Border.ZEROS:
            pixel = _within(b, pixel, size, border, align_corners)
        # Clipped again as an integer, for whatever a NaN was cast to.
        limits = (-1, b.scalar(size, at.dtype)), (-1, b.scalar(size, DType.INT64))
        index = b.cast(b.apply(Fn.CLIP, pixel, *limits[0]), DType.INT64)
        taps.append((b.apply(Fn.CLIP, index, *limits[1]), weight))
    return taps


def sample(
    b: SourceBuilder,
    x: Value,
    points: Sequence[Value],
    filter: Filter = Filter.LINEAR,
    border: Border = Border.ZEROS,
    align_corners: bool = False,
) -> Value:
    """`points` holds a [batch, ...] tensor of pixel positions for each spatial axis of `x`.

    The result is [batch, ..., channels].
    """
    batch, channels, *sizes = x.shape
    if filter == Filter.LINEAR and [v.dtype for v in (x, *points)] == [DType.FLOAT32] * 3:
        if border != Border.ZEROS:
            pairs = zip(points, sizes, strict=True)
            points = [_within(b, at, size, border, align_corners) for at, size in pairs]
        places = points[0].shape
        flat = (b.reshape(at, (batch, dims.product(places[1:]))) for at in points)
        return b.reshape(b.add(GridSampleParam(), b.channels_last(x), *flat), (*places, channels))
    margins, zero = (0, *[1] * len(sizes), 0), b.scalar(0, x.dtype)
    framed = shapes.pad(b, b.channels_last(x), margins, margins, PadMode.CONSTANT, zero)
    pixels = b.reshape(framed, (dims.product(framed.shape[:-1]), channels))
    per_axis = [
        _taps(b, at, size, filter, border, align_corners)
        for at, size in zip(points, sizes, strict=True)
    ]
    terms = []
    for corner in itertools.product(*per_axis):
        row = shapes.positions(b, batch, points[0].rank - 1)
        for (index, _), size in zip(corner, sizes, strict=True):
            row = b.apply(Fn.MUL, row, b.scalar(size + 2, DType.INT64))
            row = b.apply(Fn.ADD, b.apply(Fn.ADD, row, 1), index)
        weight = combine(b, Fn.MUL, (weight for _, weight in corner))
        weight = shapes.unsqueeze(b, b.cast(weight, x.dtype), [-1])
        terms.append(b.apply(Fn.MUL, gather(b, pixels, row), weight))
    return combine(b, Fn.ADD, terms)


def grid_sample(
    b: SourceBuilder, x: Value, grid: Value, filter: Filter, border: Border, align_corners: bool
) -> Value:
    """`grid` is [batch, ..., coordinates], from -1 to 1 and the innermost axis's first."""
    count = x.rank - 2
    require(grid.rank == x.rank and count > 0, f"the grid {grid.type} does not fit {x.type}")
    require_equal(grid.shape[0], x.shape[0], "the grid's batch size differs from the input's")
    require_equal(grid.shape[-1], count, "the grid needs one coordinate for each spatial axis")
    if border == Border.REFLECT:
        # Whole periods are dropped while that is still exact.
        grid = b.apply(Fn.FMOD, grid, 4)
    else:
        # Further out the result is the same, and floats grow too coarse to tell the taps apart.
        grid = b.apply(Fn.CLIP, grid, -_FAR_OUT, _FAR_OUT)
    points = []
    for axis, size in enumerate(x.shape[2:]):
        share = b.apply(Fn.MUL, b.apply(Fn.ADD, column(b, grid, count - 1 - axis), 1), 0.5)
        at = b.apply(Fn.MUL, share, b.scalar(size - align_corners, grid.dtype))
        points.append(at if align_corners else b.apply(Fn.SUB, at, 0.5))
    floats = x if x.dtype.is_float else b.cast(x, DType.FLOAT64)
    result = sample(b, floats, points, filter, border, align_corners)
    return b.cast(b.channels_first(result), x.dtype)


def affine_grid(b: SourceBuilder, theta: Value, sizes: Sequence[Dim], align_corners: bool) -> Value:
    """The grid that `theta`, [batch, axes, axes + 1], makes of an image's pixel centres.

    A lone pixel lies in the middle of its axis, as in PyTorch.
    """
    count, problem = len(sizes), f"{theta.type} is not a batch of {len(sizes)}-D transforms"
    require(theta.rank == 3, problem)
    require_equal(theta.shape[1], count, problem)
    require_equal(theta.shape[2], count + 1, problem)
    theta = b.reshape(theta, (theta.shape[0], *[1] * count, count, count + 1))
    grid = column(b, theta, count)
    for axis, size in enumerate(sizes):
        require_at_most(0, size, "a size is negative")
        doubled = b.apply(Fn.MUL, shapes.positions(b, dims.as_size(size), count - axis), 2)
        centred = b.cast(b.apply(Fn.SUB, doubled, b.scalar(size - 1, DType.INT64)), theta.dtype)
        at = b.apply(Fn.DIV, centred, b.scalar(dims.maximum(size - align_corners, 1), theta.dtype))
        grid = b.apply(Fn.ADD, grid, b.apply(Fn.MUL, at, column(b, theta, count - 1 - axis)))
    return grid


def roi_align(
    b: SourceBuilder,
    x: Value,
    boxes: Value,
    images: Value,
    scale: float,
    half_pixel: bool,
    param: RoiAlignParam,
) -> Value:
    """`boxes` are left, top, right and bottom. Without `half_pixel`, each is at least a pixel."""
    require(boxes.rank == 2 and x.rank == 4, f"{boxes.type} are not regions of {x.type}")
    corners = b.apply(Fn.SUB, b.apply(Fn.MUL, boxes, scale), 0.5 * half_pixel)
    start, end = shapes.split(b, corners, 1, [2, 2])
    size = b.apply(Fn.SUB, end, start)
    regions = b.concat([start, size if half_pixel else b.apply(Fn.MAX, size, 1)], 1)
    return b.channels_first(b.add(param, b.channels_last(x), regions, images))
