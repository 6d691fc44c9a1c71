"""Sorting and searching. Most results have a size that depends on the data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lite.importers.lowering import indexing, shapes
from lite.importers.lowering.activations import limits
from lite.importers.lowering.builder import SourceBuilder, zeros
from lite.importers.lowering.indexing import gather, gather_elements
from lite.importers.lowering.terms import Term
from lite.ir import dims
from lite.ir.conditions import require, require_at_most
from lite.ir.dims import Dim
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType, Shape, fixed
from lite.ops import Fn, NmsParam, NonZeroParam, ReduceKind, ScatterKind, TopKParam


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


def _ascending(b: SourceBuilder, keys: Value) -> Value:
    return b.add(TopKParam(keys.shape[0], largest=False), keys)


def unique(b: SourceBuilder, x: Value, axis: int, sorts: bool) -> list[Value]:
    """The distinct slices, where each first occurs, which each slice is, and how many there are."""
    rows = shapes.flatten(b, shapes.move_axis(b, x, axis, 0), 1)
    rows = b.cast(rows, DType.UINT8) if x.dtype == DType.BOOL else rows
    count, (width,) = rows.shape[0], fixed(rows.shape[1:])
    order = shapes.positions(b, count)
    # Each sort is stable, so the first column, which is sorted last, counts most.
    for index in reversed(range(width)):
        order = gather(b, order, _ascending(b, gather(b, indexing.column(b, rows, index), order)))
    rows = gather(b, rows, order)
    is_same = b.apply(Fn.EQUAL, rows, shapes.pad_axis(b, rows, 0, 1, -1))
    repeats = b.reshape(b.reduce(ReduceKind.MIN, b.cast(is_same, DType.INT64), [1]), [count])
    is_first = b.apply(Fn.EQUAL, b.apply(Fn.MIN, repeats, shapes.positions(b, count)), 0)
    starts = true_positions(b, is_first)
    ends = b.narrow(b.concat([starts, b.vector([count])], 0), 0, 1, starts.shape[0])
    firsts, counts = gather(b, order, starts), b.apply(Fn.SUB, ends, starts)
    groups = b.apply(Fn.SUB, indexing.cumulate(b, b.cast(is_first, DType.INT64), 0), 1)
    inverse = indexing.scatter(b, order, order, groups, ScatterKind.REPLACE)
    if not sorts:
        as_met = _ascending(b, firsts)
        firsts, counts = gather(b, firsts, as_met), gather(b, counts, as_met)
        inverse = gather(b, _ascending(b, as_met), inverse)
    return [gather(b, x, firsts, axis), firsts, inverse, counts]


def count_below(b: SourceBuilder, x: Value, tables: Sequence[Array]) -> Value:
    """A binary search. There is a sorted table for each index of the last axis, or one for all."""
    steps, dtype = max(map(len, tables)).bit_length(), x.dtype.numpy
    padded = np.full((len(tables), 1 << steps), limits(x.dtype)[1], dtype)
    for row, table in zip(padded, tables, strict=True):
        row[: len(table)] = table
    starts = np.arange(len(tables)) << steps
    flat, offsets = constant(padded.ravel()), constant(starts if len(tables) > 1 else starts[0])
    count = Term(b, zeros(b, x.shape, DType.INT64))
    for step in (1 << bit for bit in reversed(range(steps))):
        probe = Term(b, gather(b, flat, (count + offsets + (step - 1)).value))
        count = (probe < x).choose(count + step, count)
    return count.value
