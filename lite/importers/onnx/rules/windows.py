"""Convolution and pooling."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lite.importers.lowering import windows
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir import dims
from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType, fixed
from lite.ops import (
    Fn,
    PoolKind,
    ReduceKind,
    Window,
)

_AUTO_PADS = {name: name for name in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")} | {
    "": "NOTSET"
}


def _auto_pad(op: OnnxOp) -> str:
    return op.choice("auto_pad", "NOTSET", _AUTO_PADS)


def _declared_window(op: OnnxOp, default_kernel: Sequence[int] | None) -> Window:
    x, kernel = op.input(0), op.integers("kernel_shape", default_kernel)
    count = len(kernel)
    require(count > 0 and x.rank == count + 2, f"a {count}-D window does not fit {x.type}")
    strides, dilations = (op.integers(name, ()) or [1] * count for name in ("strides", "dilations"))
    pads = op.integers("pads", ()) or [0] * 2 * count
    fits = len(strides) == len(dilations) == count and len(pads) == 2 * count
    require(fits, f"the strides, dilations and pads are not all {count}-D")
    require(
        min(kernel + strides + dilations) > 0, "kernels, strides and dilations must be positive"
    )
    if _auto_pad(op) != "NOTSET":
        pads = [0] * 2 * count
    fields = kernel, strides, dilations, pads[:count], pads[count:]
    return Window(*(tuple(field) for field in fields))


def _window(op: OnnxOp, default_kernel: Sequence[int] | None = None) -> Window:
    window, auto_pad = _declared_window(op, default_kernel), _auto_pad(op)
    if auto_pad.startswith("SAME"):
        return windows.with_same_padding(window, op.input(0), auto_pad == "SAME_UPPER")
    return window


def _kernel_of(op: OnnxOp) -> tuple[int, ...]:
    x, weights = op.inputs(2)
    require(x.rank == weights.rank >= 3, f"the weights {weights.type} do not fit {x.type}")
    return fixed(weights.shape[2:])


@rule("Conv")
def conv(op: OnnxOp) -> Value:
    (x, weights), window = op.inputs(2), _window(op, _kernel_of(op))
    return windows.conv(op.b, x, weights, op.optional(2), window, op.integer("group", 1))


@rule("ConvTranspose")
def conv_transpose(op: OnnxOp) -> Value:
    (x, weights), window = op.inputs(2), _declared_window(op, _kernel_of(op))
    count, auto_pad = len(window.kernel), _auto_pad(op)
    extra = op.integers("output_padding", ()) or [0] * count
    require(len(extra) == count, f"output_padding is not {count}-D")
    wanted: Sequence[Dim] = op.integers("output_shape", ())[-count:]
    if not wanted and auto_pad.startswith("SAME"):
        wanted = [size * stride for size, stride in zip(x.shape[2:], window.strides, strict=True)]
    if wanted:
        require(len(wanted) == count, f"output_shape is not {count}-D")
        totals = [
            (size - 1) * window.strides[axis] + window.extent(axis) + extra[axis] - wanted[axis]
            for axis, size in enumerate(x.shape[2:])
        ]
        cuts = [dims.maximum(total, 0) for total in totals]
        window = windows.with_total_padding(window, cuts, auto_pad == "SAME_UPPER")
        # An output larger than the convolution covers grows at its end.
        after = [total - before for total, before in zip(totals, window.pad_before, strict=True)]
        window = dataclasses.replace(window, pad_after=tuple(after))
    after = [amount - added for amount, added in zip(window.pad_after, extra, strict=True)]
    window = dataclasses.replace(window, pad_after=tuple(after))
    return windows.conv_transpose(op.b, x, weights, op.optional(2), window, op.integer("group", 1))


def _pool(op: OnnxOp, x: Value, kind: PoolKind) -> Value:
    # With auto_pad, the specification gives the same size whichever way it rounds.
    ceil_mode = op.flag("ceil_mode") and _auto_pad(op) == "NOTSET"
    return windows.pool(op.b, x, kind, _window(op), ceil_mode)


@rule("MaxPool")
def max_pool(op: OnnxOp) -> Value:
    # It orders only the indices, an output that is refused.
    op.ignore("storage_order")
    x = op.input(0)
    is_bytes = x.dtype in (DType.INT8, DType.UINT8)
    widened = op.b.cast(x, DType.FLOAT32) if is_bytes else x
    return op.b.cast(_pool(op, widened, PoolKind.MAX), x.dtype)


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
    b, (powers, order), window = op.b, _powers(op), _window(op)
    if op.flag("ceil_mode") and _auto_pad(op) == "NOTSET":
        # Zeros past the end make every window whole, so that each mean has the same divisor.
        counts = _pool(op, powers, PoolKind.AVERAGE).shape[2:]
        after = [
            dims.maximum(
                (count - 1) * window.strides[axis] + window.extent(axis) - size - before, 0
            )
            for axis, (count, size, before) in enumerate(
                zip(counts, powers.shape[2:], window.pad_before, strict=True)
            )
        ]
        window = dataclasses.replace(window, pad_after=tuple(after))
    mean = windows.pool(b, powers, PoolKind.AVERAGE_WITH_PADDING, window, False)
    return b.apply(Fn.POW, b.apply(Fn.MUL, mean, window.taps), 1 / order)


@rule("GlobalLpPool")
def global_lp_pool(op: OnnxOp) -> Value:
    powers, order = _powers(op)
    return op.b.apply(Fn.POW, windows.global_pool(op.b, powers, ReduceKind.SUM), 1 / order)
