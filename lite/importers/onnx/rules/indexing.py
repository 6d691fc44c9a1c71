"""Ops that pick elements by index."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from lite.importers.lowering import shapes
from lite.importers.lowering.builder import SourceBuilder, axis_of
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir import dims
from lite.ir.conditions import require, require_equal
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType, fixed
from lite.ops import (
    Fn,
    GatherParam,
)


@rule("Gather")
def gather(op: OnnxOp) -> Value:
    x, indices = op.inputs(2)
    return op.b.add(GatherParam(axis_of(op.integer("axis", 0), x.rank)), x, indices)


def _offsets(b: SourceBuilder, indices: Value, shape: Sequence[Dim], axis: int) -> Value:
    """Row-major offsets of `indices` along an axis. The lookup wraps and range-checks them."""
    stride = b.scalar(dims.product(shape[axis + 1 :]), DType.INT64)
    return b.add(GatherParam(0), b.apply(Fn.MUL, shapes.positions(b, shape[axis]), stride), indices)


def _offsets_in_place(b: SourceBuilder, shape: Sequence[Dim], axis: int, like: Value) -> Value:
    """The offsets of each element's own position along an axis of `like`."""
    return _offsets(b, shapes.positions(b, like.shape[axis], like.rank - axis - 1), shape, axis)


@rule("GatherElements")
def gather_elements(op: OnnxOp) -> Value:
    b, (x, indices) = op.b, op.inputs(2)
    require(x.rank == indices.rank, f"{indices.type} cannot index {x.type}")
    axis = axis_of(op.integer("axis", 0), x.rank)
    offsets = _offsets(b, indices, x.shape, axis)
    for other in range(x.rank):
        if other != axis:
            offsets = b.apply(Fn.ADD, offsets, _offsets_in_place(b, x.shape, other, indices))
    return b.add(GatherParam(0), b.reshape(x, [x.type.size]), offsets)


@rule("GatherND")
def gather_nd(op: OnnxOp) -> Value:
    b, (x, indices), batch = op.b, op.inputs(2), op.integer("batch_dims", 0)
    require(0 <= batch < indices.rank, f"batch_dims {batch} does not fit {indices.type}")
    (depth,) = fixed(indices.shape[-1:])
    require(0 < depth <= x.rank - batch, f"{indices.type} cannot index {x.type}")
    indexed, rest = x.shape[: batch + depth], x.shape[batch + depth :]
    parts = []
    for column in range(depth):
        index = b.add(GatherParam(indices.rank - 1), indices, b.scalar(column, DType.INT64))
        parts.append(_offsets(b, index, indexed, batch + column))
    for axis in range(batch):
        require_equal(x.shape[axis], indices.shape[axis], "the batch sizes differ")
        parts.append(_offsets_in_place(b, indexed, axis, parts[0]))
    offsets = reduce(lambda total, part: b.apply(Fn.ADD, total, part), parts)
    return b.add(GatherParam(0), b.reshape(x, (dims.product(indexed), *rest)), offsets)


@rule("OneHot")
def one_hot(op: OnnxOp) -> Value:
    b, (indices, depth, values) = op.b, op.inputs(3)
    axis = axis_of(op.integer("axis", -1), indices.rank + 1)
    depth = b.reshape(b.cast(depth, DType.INT64), ())
    classes = shapes.positions(b, b.dims(depth)[0], indices.rank - axis)
    indices = shapes.unsqueeze(b, b.cast(indices, DType.INT64), [axis])
    if op.opset >= 11:
        wrapped = b.apply(Fn.ADD, indices, depth)
        indices = b.apply(Fn.WHERE, b.apply(Fn.LESS, indices, 0), wrapped, indices)
    off, on = shapes.split(b, b.reshape(values, [2]), 0, [1, 1])
    return b.apply(Fn.WHERE, b.apply(Fn.EQUAL, indices, classes), on, off)


@rule("Trilu")
def trilu(op: OnnxOp) -> Value:
    b, x, shift = op.b, op.input(0), op.optional(1)
    require(x.rank >= 2, f"the input must hold matrices, got {x.type}")
    diagonal, columns = shapes.positions(b, x.shape[-2], 1), shapes.positions(b, x.shape[-1])
    if shift is not None:
        diagonal = b.apply(Fn.ADD, diagonal, b.reshape(shift, ()))
    sides = (diagonal, columns) if op.flag("upper", True) else (columns, diagonal)
    return b.apply(Fn.WHERE, b.apply(Fn.LESS_EQUAL, *sides), x, 0)
