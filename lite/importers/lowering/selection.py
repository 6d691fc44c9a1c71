"""Sorting and searching. Most results have a size that depends on the data."""

from __future__ import annotations

from lite.importers.lowering import shapes
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.indexing import gather, gather_elements
from lite.ir import dims
from lite.ir.conditions import require, require_at_most
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType, Shape
from lite.ops import Fn, NmsParam, NonZeroParam, ReduceKind, TopKParam


def arg_extreme(b: SourceBuilder, x: Value, axis: int, largest: bool, last: bool = False) -> Value:
    """The index of the first, or last, largest or smallest element. The axis stays as size 1."""
    kind = ReduceKind.ARG_MAX if largest else ReduceKind.ARG_MIN
    if not last:
        return b.reduce(kind, x, [axis])
    from_end = b.reduce(kind, shapes.flip(b, x, axis), [axis])
    return b.apply(Fn.SUB, b.scalar(x.shape[axis] - 1, DType.INT64), from_end)


def top_k(
    b: SourceBuilder, x: Value, count: Dim, axis: int, largest: bool = True
) -> tuple[Value, Value]:
    """The values and their indices, sorted. Ties keep their order."""
    swap = list(range(x.rank))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    indices = b.transpose(b.add(TopKParam(count, largest), b.transpose(x, swap)), swap)
    return gather_elements(b, x, indices, axis), indices


def true_positions(b: SourceBuilder, x: Value) -> Value:
    """The row-major positions of the elements that are not zero."""
    flags = b.reshape(b.cast(x, DType.BOOL), [x.type.size])
    (count,) = b.dims(b.reduce(ReduceKind.SUM, b.cast(flags, DType.INT32), [0]))
    require_at_most(0, count, "there are too many true elements to count")
    return b.add(NonZeroParam(dims.as_size(count)), flags)


def unravel(b: SourceBuilder, positions: Value, shape: Shape) -> list[Value]:
    """For each axis of `shape`, the coordinates of row-major `positions`."""
    coordinates = []
    for size in reversed(shape[1:]):
        divisor = b.scalar(dims.maximum(size, 1), DType.INT64)
        coordinates.append(b.apply(Fn.MOD, positions, divisor))
        positions = b.apply(Fn.DIV, positions, divisor)
    return [positions, *reversed(coordinates)]


def nonzero(b: SourceBuilder, x: Value, axis: int) -> Value:
    """The coordinates of the elements that are not zero: [rank, count], or along `axis` 1."""
    coordinates = shapes.stack(b, unravel(b, true_positions(b, x), x.shape), axis)
    return coordinates if x.rank else b.narrow(coordinates, axis, 0, 0)


def non_max_suppression(
    b: SourceBuilder, boxes: Value, scores: Value, overlap: Value, floor: Value, param: NmsParam
) -> Value:
    """A row of image, class and box for each box that is kept, in that order and then by score."""
    require(scores.rank == 3, f"the scores must have rank 3, got {scores.type}")
    kept = b.add(param, boxes, scores, overlap, floor)
    positions = true_positions(b, b.apply(Fn.LESS_EQUAL, 0, kept))
    image, label, _ = unravel(b, positions, kept.shape)
    box = gather(b, b.reshape(kept, [kept.type.size]), positions)
    return shapes.stack(b, [image, label, box], 1)
