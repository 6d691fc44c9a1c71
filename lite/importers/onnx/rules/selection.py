"""Ops that sort, search or filter."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lite.importers.lowering import selection, shapes
from lite.importers.lowering.indexing import gather
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir import dims
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, NmsParam


@rule("ArgMax", "ArgMin")
def arg_extreme(op: OnnxOp) -> Value:
    x, largest = op.input(0), op.op_type == "ArgMax"
    axis = op.axis(0, x.rank)
    index = selection.arg_extreme(op.b, x, axis, largest, op.flag("select_last_index"))
    return index if op.flag("keepdims", True) else shapes.squeeze(op.b, index, [axis])


@rule("TopK")
def top_k(op: OnnxOp) -> Sequence[Value]:
    # Where the order is left open, sorted is as good as any.
    op.ignore("sorted")
    x, count = op.input(0), op.integer("k") if op.opset < 10 else op.b.dim(op.input(1), "k")
    return selection.top_k(op.b, x, count, op.axis(-1, x.rank), op.flag("largest", True))


@rule("NonZero")
def nonzero(op: OnnxOp) -> Value:
    return selection.nonzero(op.b, op.input(0), 0)


@rule("Compress")
def compress(op: OnnxOp) -> Value:
    b, (x, flags) = op.b, op.inputs(2)
    x = x if op.has("axis") else b.reshape(x, [x.type.size])
    return gather(b, x, selection.true_positions(b, flags), op.axis(0, x.rank))


@rule("NonMaxSuppression")
def non_max_suppression(op: OnnxOp) -> Value:
    b, (boxes, scores) = op.b, op.inputs(2)
    require(boxes.rank == 3, f"the boxes must have rank 3, got {boxes.type}")
    first, second = shapes.split(b, boxes, 2, [2, 2])
    if op.flag("center_point_box"):
        half = b.apply(Fn.MUL, second, 0.5)
        first, second = b.apply(Fn.SUB, first, half), b.apply(Fn.ADD, first, half)
    corners = b.concat([b.apply(fn, first, second) for fn in (Fn.MIN, Fn.MAX)], 2)
    most, size = b.dim(op.scalar(2, 0, DType.INT64), "the number of boxes"), boxes.shape[1]
    param = NmsParam(dims.minimum(dims.maximum(most, 0), size), size)
    overlap, floor = op.scalar(3, 0, DType.FLOAT32), op.scalar(4, -math.inf, DType.FLOAT32)
    return selection.non_max_suppression(b, corners, scores, overlap, floor, param)


@rule("Unique")
def unique(op: OnnxOp) -> list[Value]:
    b, x = op.b, op.input(0)
    x = x if op.has("axis") else b.reshape(x, [x.type.size])
    return selection.unique(b, x, op.axis(0, x.rank), op.flag("sorted", True))
