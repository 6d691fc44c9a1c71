"""Convolution and pooling."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

from lite.importers.lowering import codes, patches, shapes, windows
from lite.importers.lowering.indexing import gather_elements
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.importers.onnx.window_attributes import (
    auto_pad,
    convolution_window,
    declared_window,
    kernel_of,
    padded_window,
)
from lite.ir import dims
from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, PoolKind, ReduceKind, Window


@rule("Conv")
def conv(op: OnnxOp) -> Value:
    x, weights = op.inputs(2)
    window = convolution_window(op, x, weights)
    return windows.conv(op.b, x, weights, op.optional(2), window, op.integer("group", 1))


@rule("ConvTranspose")
def conv_transpose(op: OnnxOp) -> Value:
    x, weights = op.inputs(2)
    window = declared_window(op, x.rank, kernel_of(x, weights))
    count, mode = len(window.kernel), auto_pad(op)
    extra = op.integers("output_padding", ()) or [0] * count
    require(len(extra) == count, f"output_padding is not {count}-D")
    wanted: Sequence[Dim] = op.integers("output_shape", ())[-count:]
    if not wanted and mode.startswith("SAME"):
        wanted = [size * stride for size, stride in zip(x.shape[2:], window.strides, strict=True)]
    if wanted:
        require(len(wanted) == count, f"output_shape is not {count}-D")
        totals = [
            (size - 1) * window.strides[axis] + window.extent(axis) + extra[axis] - wanted[axis]
            for axis, size in enumerate(x.shape[2:])
        ]
        cuts = [dims.maximum(total, 0) for total in totals]
        window = windows.with_total_padding(window, cuts, mode == "SAME_UPPER")
        # An output larger than the convolution covers grows at its end.
        after = [total - before for total, before in zip(totals, window.pad_before, strict=True)]
        window = dataclasses.replace(window, pad_after=tuple(after))
    after = [amount - added for amount, added in zip(window.pad_after, extra, strict=True)]
    window = dataclasses.replace(window, pad_after=tuple(after))
    return windows.conv_transpose(op.b, x, weights, op.optional(2), window, op.integer("group", 1))


def _pool(op: OnnxOp, x: Value, kind: PoolKind) -> Value:
    # With auto_pad, the specification gives the same size whichever way it rounds.
    ceil_mode = op.flag("ceil_mode") and auto_pad(op) == "NOTSET"
    return windows.pool(op.b, x, kind, padded_window(op, x), ceil_mode)


def _whole_window(op: OnnxOp, pooled: Value) -> Window:
    """The pooling window, with as much padding at the end as its last position reads."""
    x = op.input(0)
    window, after = padded_window(op, x), []
    for axis, (count, size) in enumerate(zip(pooled.shape[2:], x.shape[2:], strict=True)):
        end = (count - 1) * window.strides[axis] + window.extent(axis) - window.pad_before[axis]
        after.append(dims.maximum(end - size, 0))
    return dataclasses.replace(window, pad_after=tuple(after))


@rule("MaxPool")
def max_pool(op: OnnxOp) -> list[Value]:
    b, x, column_major = op.b, op.input(0), op.flag("storage_order")
    is_bytes = x.dtype in (DType.INT8, DType.UINT8)
    if is_bytes and not op.wants(1):
        return [codes.as_type(b, _pool(op, codes.unsigned(b, x), PoolKind.MAX), x.dtype)]
    floats = b.cast(x, DType.FLOAT32) if is_bytes else x
    pooled = _pool(op, floats, PoolKind.MAX)
    if not op.wants(1):
        return [pooled]
    window, places = _whole_window(op, pooled), shapes.positions(b, x.type.size)
    if column_major:
        places = b.reshape(places, (*x.shape[:2], *x.shape[:1:-1]))
        places = b.transpose(places, (0, 1, *range(x.rank - 1, 1, -1)))
    values = patches.unfold(b, floats, window, pooled.shape[2:], -math.inf)
    places = patches.unfold(b, b.reshape(places, x.shape), window, pooled.shape[2:], 0)
    indices = gather_elements(b, places, b.reduce(ReduceKind.ARG_MAX, values, [2]), 2)
    return [b.cast(pooled, x.dtype), b.reshape(indices, pooled.shape)]


@rule("AveragePool")
def average_pool(op: OnnxOp) -> Value:
    kind = PoolKind.AVERAGE_WITH_PADDING if op.flag("count_include_pad") else PoolKind.AVERAGE
    return _pool(op, op.input(0), kind)


@rule("GlobalAveragePool", "GlobalMaxPool")
def global_pool(op: OnnxOp) -> Value:
    kind = ReduceKind.MAX if op.op_type == "GlobalMaxPool" else ReduceKind.MEAN
    return windows.global_pool(op.b, op.input(0), kind)


def _powers(op: OnnxOp) -> tuple[Value, int]:
    order = op.integer("p", 2)
    require(order > 0, f"p must be positive, got {order}")
    return op.b.apply(Fn.POW, op.b.apply(Fn.ABS, op.input(0)), order), order


@rule("LpPool")
def lp_pool(op: OnnxOp) -> Value:
    b, (powers, order) = op.b, _powers(op)
    # Zeros past the end make every window whole, so that each mean has the same divisor.
    window = _whole_window(op, _pool(op, powers, PoolKind.AVERAGE))
    mean = windows.pool(b, powers, PoolKind.AVERAGE_WITH_PADDING, window, False)
    return b.apply(Fn.POW, b.apply(Fn.MUL, mean, window.taps), 1 / order)


@rule("GlobalLpPool")
def global_lp_pool(op: OnnxOp) -> Value:
    powers, order = _powers(op)
    return op.b.apply(Fn.POW, windows.global_pool(op.b, powers, ReduceKind.SUM), 1 / order)
