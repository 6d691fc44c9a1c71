"""The quantized ops, as floats between quantize and dequantize steps.

`lite.passes.quantization.imported` then puts their layers on the integer kernels.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from lite.format.encodings import BFLOAT16
from lite.importers.lowering import gemm, shapes, windows
from lite.importers.lowering.builder import SourceBuilder, axis_of, combine
from lite.importers.lowering.coded_weights import CodedMatrix
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.quantization import (
    QUANTIZED_TYPES,
    dequantize,
    quantize,
    saturate,
    unsigned,
)
from lite.importers.onnx.encodings import integer_limits, narrowed
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.importers.onnx.tensors import carrier_of, encoding_of
from lite.importers.onnx.window_attributes import convolution_window
from lite.ir import dims
from lite.ir.conditions import require, require_at_most, require_equal
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, ReduceKind

# float32 holds every integer up to this one.
_EXACT = 2**24
_UINT8_MAX = 255
# Where a whole column has one scale, each block of this many repeats it.
_WHOLE_COLUMN_BLOCK = 128


def _spread(op: OnnxOp, x: Value, param: Value) -> Value:
    """A scale or a zero point, shaped to broadcast against `x`."""
    b, axis, block = op.b, op.integer("axis", 1), op.integer("block_size", 0)
    if param.type.size == 1:
        return b.reshape(param, ())
    axis = axis_of(axis, x.rank)
    if block > 0:
        return gather(b, param, b.apply(Fn.DIV, shapes.positions(b, x.shape[axis]), block), axis)
    require_equal(param.type.size, x.shape[axis], "the scales do not fit the axis")
    return b.reshape(param, (x.shape[axis], *[1] * (x.rank - axis - 1)))


def _zeros_unless_nan(b: SourceBuilder, x: Value, scale: Value) -> Value:
    """A cast would make a number of a NaN, which the quantize step refuses."""
    zero = b.scalar(0, DType.FLOAT32)
    checked = b.apply(Fn.QUANTIZE, b.cast(x, DType.FLOAT32), b.cast(scale, DType.FLOAT32), zero)
    return b.apply(Fn.DEQUANTIZE, checked, zero, zero)


def _centred(b: SourceBuilder, x: Value, zero_point: Value | None) -> Value:
    return dequantize(b, x, b.scalar(1, DType.FLOAT32), zero_point)


@rule("QuantizeLinear")
def quantize_linear(op: OnnxOp) -> Value:
    # It applies only to 8-bit floats, which are refused as types.
    op.ignore("saturate")
    b, (x, scale), zero_point = op.b, op.inputs(2), op.optional(2)
    dtype = op.dtype("output_dtype", op.stored(2).dtype if zero_point else DType.UINT8)
    short = encoding_of(op.integer("output_dtype", 0)) or op.encoding(2)
    stated = op.integer("precision", 0)
    precision = carrier_of(stated) if stated else op.stored(1).dtype
    precision = precision if precision.is_float else DType.FLOAT32
    in_bfloat16 = (encoding_of(stated) if stated else op.encoding(1)) == BFLOAT16
    operands = [b.cast(each, precision.widened) for each in (x, _spread(op, x, scale))]
    zero_point = zero_point and _spread(op, x, zero_point)
    if precision == DType.FLOAT32 and dtype in QUANTIZED_TYPES and not in_bfloat16:
        result = quantize(b, operands[0], operands[1], zero_point, dtype)
    else:
        ratio = b.cast(b.cast(b.apply(Fn.DIV, *operands), precision), precision.widened)
        ratio = narrowed(b, ratio, BFLOAT16) if in_bfloat16 else ratio
        ratio = b.apply(Fn.ADD, ratio, b.cast(_zeros_unless_nan(b, *operands), ratio.dtype))
        result = saturate(b, ratio, zero_point, dtype)
    return b.apply(Fn.CLIP, result, *integer_limits(short)) if short else result


@rule("DequantizeLinear")
def dequantize_linear(op: OnnxOp) -> Value:
    b, (x, scale), zero_point = op.b, op.inputs(2), op.optional(2)
    result = dequantize(b, x, _spread(op, x, scale), zero_point and _spread(op, x, zero_point))
    if weights := _short_matrix(op, x, scale, zero_point):
        b.coded[result] = weights
    return b.stored_as(result, op.dtype("output_dtype", op.stored(1).dtype))


def _short_matrix(
    op: OnnxOp, x: Value, scale: Value, zero_point: Value | None
) -> CodedMatrix | None:
    """Constant integers of under 8 bits, if a MatMul by them could keep them that short."""
    if op.encoding(0) in ("", BFLOAT16) or x.data is None or x.rank != 2 or not x.data.size:
        return None
    (depth, channels), (low, high) = x.data.shape, integer_limits(op.encoding(0))
    block, is_by_channel = op.integer("block_size", 0), op.integer("axis", 1) in (1, -1)
    if scale.type.size == 1 or (is_by_channel and not block):
        block = _WHOLE_COLUMN_BLOCK
    elif is_by_channel or not block or block % 16:
        return None
    zero_point = zero_point or op.b.scalar(0, x.dtype)
    scales, zeros = (op.b.statics.constant(each) for each in (scale, zero_point))
    if scales is None or zeros is None:
        return None
    scales, zeros = (
        np.broadcast_to(each.astype(np.float32), (-(-depth // block), channels)).T
        for each in (scales, zeros)
    )
    codes, bits = x.data.T, (high - low).bit_length()
    return CodedMatrix(
        bits, block, depth, lambda rows: (codes[rows] - low).astype(np.uint8), scales, zeros - low
    )


@rule("DynamicQuantizeLinear")
def dynamic_quantize_linear(op: OnnxOp) -> list[Value]:
    b, x = op.b, op.input(0)
    low, high = (
        b.apply(fn, b.reshape(b.reduce(kind, x, range(x.rank)), ()), 0)
        for fn, kind in ((Fn.MIN, ReduceKind.MIN), (Fn.MAX, ReduceKind.MAX))
    )
    span = b.apply(Fn.SUB, high, low)
    scale = b.apply(Fn.WHERE, b.apply(Fn.EQUAL, span, 0), 1, b.apply(Fn.DIV, span, _UINT8_MAX))
    zero_point = saturate(b, b.apply(Fn.DIV, b.apply(Fn.NEG, low), scale), None, DType.UINT8)
    return [quantize(b, x, scale, zero_point, DType.UINT8), scale, zero_point]


def _exact_sums(
    b: SourceBuilder,
    linear: Callable[[Value], Value],
    x: Value,
    zero_point: Value | None,
    depth: Dim,
) -> Value:
    """Sums of `depth` products, as int32. If float32 would round, `x` is split into digits."""
    require(x.dtype in QUANTIZED_TYPES, f"the input must be int8 or uint8, got {x.dtype}")
    sums = linear(_centred(b, x, zero_point))
    result = b.cast(sums, DType.INT32)
    if dims.upper(depth) * _UINT8_MAX**2 > _EXACT:
        bits = 4 if dims.lower(depth) * _UINT8_MAX * 16 <= _EXACT else 2
        require_at_most(depth * _UINT8_MAX * 2**bits, _EXACT, "the sums are too long to be exact")
        pair = [unsigned(b, each) for each in (x, zero_point or b.scalar(0, x.dtype))]
        terms = []
        for place in range(0, 8, bits):
            shifted = (b.apply(Fn.SHIFT_RIGHT, each, place) for each in pair)
            digit, zero_point = (b.apply(Fn.BIT_AND, each, 2**bits - 1) for each in shifted)
            part = b.cast(linear(_centred(b, digit, zero_point)), DType.INT32)
            terms.append(b.apply(Fn.MUL, part, 2**place))
        result = combine(b, Fn.ADD, terms)
    b.as_floats[result] = sums
    return result


def _per_row(b: SourceBuilder, param: Value, trailing_axes: int) -> Value:
    """A vector is stood on end. Anything else broadcasts as it is."""
    if param.type.size == 1:
        return b.reshape(param, ())
    return b.reshape(param, param.shape + (1,) * trailing_axes) if param.rank == 1 else param


def integer_matmul(
    b: SourceBuilder,
    x: Value,
    x_zero_point: Value | None,
    weights: Value,
    w_zero_point: Value | None,
) -> Value:
    """On the float32 kernels, which are faster, as long as two digits are sure to be exact."""
    require(x.dtype in QUANTIZED_TYPES, f"the input must be int8 or uint8, got {x.dtype}")
    require(x.rank > 0 and weights.rank > 0, "cannot multiply a scalar by a matrix")
    floats, depth = b.folded(_centred(b, weights, w_zero_point)), weights.shape[-2:][0]
    if dims.upper(depth) * _UINT8_MAX * 16 <= _EXACT:
        return _exact_sums(b, lambda part: gemm.matmul(b, part, floats), x, x_zero_point, depth)
    rows = _centred(b, x, x_zero_point)
    result = gemm.matmul(b, b.cast(rows, DType.INT32), b.cast(floats, DType.INT32))
    b.as_floats[result] = gemm.matmul(b, rows, floats)
    return result


def _accumulators(
    op: OnnxOp, x: Value, x_zero_point: Value | None, weights: Value, w_zero_point: Value | None
) -> Value:
    b, is_conv = op.b, "Conv" in op.op_type
    x_zero_point = x_zero_point and _per_row(b, x_zero_point, 1)
    w_zero_point = w_zero_point and _per_row(b, w_zero_point, is_conv * (weights.rank - 1))
    if not is_conv:
        return integer_matmul(b, x, x_zero_point, weights, w_zero_point)
    weights = b.folded(_centred(b, weights, w_zero_point))
    window, groups = convolution_window(op, x, weights), op.integer("group", 1)
    depth = dims.product(weights.shape[1:])
    convolve = partial(windows.conv, b, weights=weights, bias=None, window=window, groups=groups)
    return _exact_sums(b, convolve, x, x_zero_point, depth)


@rule("MatMulInteger", "ConvInteger")
def integer_layer(op: OnnxOp) -> Value:
    return _accumulators(op, op.input(0), op.optional(2), op.input(1), op.optional(3))


@rule("QLinearMatMul", "QLinearConv")
def qlinear_layer(op: OnnxOp) -> Value:
    b, (x, x_scale, x_zero_point, weights, w_scale, w_zero_point, *output) = op.b, op.inputs(8)
    scale, zero_point = output
    total = b.cast(_accumulators(op, x, x_zero_point, weights, w_zero_point), DType.FLOAT32)
    spatial = x.rank - 2 if op.op_type == "QLinearConv" else 0
    if bias := op.optional(8):
        total = b.apply(Fn.ADD, total, _per_row(b, b.cast(bias, DType.FLOAT32), spatial))
    factor = b.apply(Fn.MUL, _per_row(b, x_scale, 1), _per_row(b, w_scale, spatial))
    scaled = b.apply(Fn.MUL, total, factor)
    return quantize(b, scaled, _per_row(b, scale, 1), _per_row(b, zero_point, 1), zero_point.dtype)
