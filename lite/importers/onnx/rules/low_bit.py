"""The layers that onnxruntime's weight quantizers and its dynamic quantizer write."""

from __future__ import annotations

import numpy as np

from lite.errors import UnsupportedError
from lite.importers.lowering import quantization, shapes
from lite.importers.lowering.coded_weights import CodedMatrix, packed_codes
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.terms import Term
from lite.importers.onnx.encodings import integer_limits
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.rules.quantization import dynamic_quantize_linear, integer_matmul
from lite.importers.onnx.rules.recurrent import recurrent_layer
from lite.importers.onnx.table import microsoft_rule
from lite.importers.onnx.tensors import unpacked
from lite.ir.conditions import require
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import Cell, Fn
from lite.ops.weight_only import BITS

_INT8_ACCURACY = 4


def _bits_and_block(op: OnnxOp, default_block: int | None = None) -> tuple[int, int]:
    bits, block = op.integer("bits", 4), op.integer("block_size", default_block)
    if bits not in BITS:
        raise UnsupportedError(f"bits={bits}")
    require(block >= 16 and block % 16 == 0, f"block_size must be a multiple of 16, got {block}")
    return bits, block


def _known(op: OnnxOp, index: int, shape: tuple[int, ...], what: str) -> Array:
    array = op.b.known(op.stored(index), what)
    require(array.size == np.prod(shape), f"the {what} must be {list(shape)}, got {array.shape}")
    return array.reshape(shape)


@microsoft_rule("MatMulNBits")
def matmul_n_bits(op: OnnxOp) -> Value:
    b, x, (bits, block) = op.b, op.input(0), _bits_and_block(op)
    depth, channels, blocks = op.integer("K"), op.integer("N"), -(-op.integer("K") // block)
    require(depth > 0 and channels > 0, "K and N must be positive")
    require(op.stored(1).dtype == DType.UINT8, "the weights must be uint8")
    if op.flag("weight_prepacked"):
        raise UnsupportedError("weights that are packed for one device")
    if (order := op.optional(4)) and (
        b.known(order, "g_idx")[:depth] != np.arange(depth) // block
    ).any():
        raise UnsupportedError("a g_idx that reorders the blocks")
    codes = _known(op, 1, (channels, blocks * block * bits // 8), "weights")
    scales = _known(op, 2, (channels, blocks), "scales").astype(np.float32)
    if (given := op.optional(3)) is None:
        zeros = np.full_like(scales, 1 << bits - 1)
    elif given.dtype.is_float:
        zeros = _known(op, 3, scales.shape, "zero points")
    else:
        zeros = unpacked(_known(op, 3, (channels, -(-blocks * bits // 8)), "zero points"), bits)
    zeros = zeros[:, :blocks].astype(np.float32)
    matrix = CodedMatrix(
        bits, block, depth, lambda rows: unpacked(codes[rows], bits), scales, zeros
    )
    may_round = op.integer("accuracy_level", 0) == _INT8_ACCURACY
    y = (matrix.dense_in_int8 if may_round else matrix.dense)(b, x, op.stored(1).name)
    return shapes.apply_within(b, Fn.ADD, y, bias) if (bias := op.optional(5)) else y


@microsoft_rule("GatherBlockQuantized")
def gather_block_quantized(op: OnnxOp) -> Value:
    """The table stays packed, and only the rows that are looked up are dequantized."""
    b, (bits, block), short = op.b, _bits_and_block(op, 128), op.encoding(0)
    table, scales = b.known(op.stored(0), "table"), b.known(op.stored(2), "scales")
    given, last = op.optional(3), table.ndim - 1
    axes = (op.integer("gather_axis", 0), op.integer("quantize_axis", 1))
    if last < 1 or tuple(axis % table.ndim for axis in axes) != (0, last):
        raise UnsupportedError("other axes than rows that are quantized along their last")
    zeros = None if given is None else b.known(given, "zero points")
    if short:
        low, high = integer_limits(short)
        bits, width = (high - low).bit_length(), table.shape[-1]
        table = packed_codes((table - low).astype(np.uint8), bits)
        zeros = np.full(scales.shape, -low) if zeros is None else zeros - low
    else:
        require(table.dtype == np.uint8, f"the table cannot be {table.dtype}")
        width = table.shape[-1] * 8 // bits
        zeros = np.full(scales.shape, 1 << bits - 1) if zeros is None else unpacked(zeros, bits)
    blocks = -(-width // block)
    zeros = zeros[..., :blocks].astype(np.uint8)
    fits = scales.shape == zeros.shape == (*table.shape[:-1], blocks)
    require(fits, "the scales and the zero points do not fit the table")
    table = np.pad(table, [(0, 0)] * last + [(0, blocks * block * bits // 8 - table.shape[-1])])

    def rows(array: Array, name: str, inner: int = 1) -> Value:
        return gather(b, constant(array.reshape(*scales.shape, inner, 1), name), op.input(1))

    packed = Term(b, rows(table, op.stored(0).name, block * bits // 8))
    shifts = constant(np.arange(0, 8, bits, dtype=np.uint8))
    codes = packed(Fn.SHIFT_RIGHT, shifts)(Fn.BIT_AND, (1 << bits) - 1).value
    factors = b.widened(rows(scales, op.stored(2).name))
    values = quantization.dequantize(b, codes, factors, rows(zeros, ""))
    values = shapes.flatten_from(b, values, values.rank - 3)
    return b.narrow(values, values.rank - 1, 0, width)


@microsoft_rule("DynamicQuantizeLSTM")
def dynamic_quantize_lstm(op: OnnxOp) -> list[Value]:
    """The weights are the source's, but inputs and states are not rounded to 8 bits."""
    b = op.b

    def weights(index: int, params: int) -> Value:
        codes = op.input(index)
        require(codes.rank == 3, f"the weights must have rank 3, got {codes.type}")
        scale, zero_point = (
            b.reshape(x, (codes.shape[0], 1, x.shape[-1] if x.rank == 2 else 1))
            for x in (op.input(params), op.input(params + 1))
        )
        return b.transpose(
            b.folded(quantization.dequantize(b, codes, scale, zero_point)), (0, 2, 1)
        )

    return recurrent_layer(op, Cell.LSTM, weights(1, 8), weights(2, 10))


@microsoft_rule("DynamicQuantizeMatMul", "MatMulIntegerToFloat")
def scaled_integer_matmul(op: OnnxOp) -> Value:
    b, weights = op.b, op.input(1)
    if op.op_type == "DynamicQuantizeMatMul":
        x, x_scale, x_zero = dynamic_quantize_linear(op)
        w_scale, w_zero, bias = op.input(2), op.optional(3), op.optional(4)
        sums = integer_matmul(b, x, x_zero, weights, w_zero)
    else:
        x_scale, w_scale, bias = op.input(2), op.input(3), op.optional(6)
        sums = integer_matmul(b, op.input(0), op.optional(4), weights, op.optional(5))
    y = b.apply(Fn.MUL, b.cast(sums, DType.FLOAT32), b.apply(Fn.MUL, x_scale, w_scale))
    return shapes.apply_within(b, Fn.ADD, y, bias) if bias else y
