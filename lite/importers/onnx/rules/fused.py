"""The fused activations, norms and layers that onnxruntime's optimizers write."""

from __future__ import annotations

from collections.abc import Sequence

from lite.errors import LiteError, UnsupportedError
from lite.importers.lowering import activations, gemm, normalization, shapes, windows
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.guards import unwrapped
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.terms import Term
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.rules.gemm import gemm_
from lite.importers.onnx.table import microsoft_rule, rule
from lite.importers.onnx.window_attributes import convolution_window
from lite.ir.conditions import require, require_equal
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, LayerNormParam, ReduceKind

_EPSILON = 1e-12


def _plus(b: SourceBuilder, x: Value, addend: Value | None) -> Value:
    return x if addend is None else shapes.apply_within(b, Fn.ADD, x, addend)


@microsoft_rule("Gelu", "BiasGelu", "FastGelu")
def gelu(op: OnnxOp) -> Value:
    x = _plus(op.b, op.input(0), op.optional(1))
    return op.b.apply(Fn.GELU_TANH if op.op_type == "FastGelu" else Fn.GELU, x)


@microsoft_rule("QuickGelu")
def quick_gelu(op: OnnxOp) -> Value:
    x, alpha = Term(op.b, op.input(0)), op.number("alpha", 1.702)
    return (x(Fn.SILU) if alpha == 1 else x * (x * alpha)(Fn.SIGMOID)).value


def _root_mean_square(b: SourceBuilder, x: Value, axis: int, epsilon: float) -> Term:
    mean = b.reduce(ReduceKind.MEAN, b.apply(Fn.MUL, x, x), range(axis, x.rank))
    return (Term(b, mean) + epsilon)(Fn.SQRT)


def rms_norm(b: SourceBuilder, x: Value, scale: Value, axis: int, epsilon: float) -> Value:
    if x.dtype == DType.FLOAT32:
        rows = b.add(LayerNormParam(epsilon, centres=False), shapes.flatten_from(b, x, axis))
        normed = b.reshape(rows, x.shape)
    else:
        normed = b.apply(Fn.DIV, x, _root_mean_square(b, x, axis, epsilon).value)
    return shapes.apply_within(b, Fn.MUL, b.cast(normed, scale.dtype), scale)


@rule("SimplifiedLayerNormalization")
def simplified_layer_norm(op: OnnxOp) -> list[Value]:
    """onnxruntime puts it in the standard's domain."""
    op.ignore("stash_type")
    b, (x, scale) = op.b, op.inputs(2)
    axis, epsilon = op.axis(-1, x.rank), op.number("epsilon", 1e-5)
    inverse = b.cast((1 / _root_mean_square(b, x, axis, epsilon)).value, DType.FLOAT32)
    return [rms_norm(b, x, scale, axis, epsilon), inverse]


def _layer_norm(op: OnnxOp, x: Value, scale: Value, shift: Value | None) -> Value:
    normed = normalization.standardize(op.b, x, x.rank - 1, op.number("epsilon", _EPSILON))
    return _plus(op.b, shapes.apply_within(op.b, Fn.MUL, normed, scale), shift)


@microsoft_rule("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def skip_layer_norm(op: OnnxOp) -> list[Value]:
    b, (x, skip, scale), centres = op.b, op.inputs(3), op.op_type == "SkipLayerNormalization"
    if op.wants(1) or op.wants(2):
        raise UnsupportedError("the outputs that only training reads")
    total = _plus(b, _plus(b, x, op.optional(3 + centres)), skip)
    if centres:
        result = _layer_norm(op, total, scale, op.optional(3))
    else:
        result = rms_norm(b, total, scale, x.rank - 1, op.number("epsilon", _EPSILON))
    return [result, total, total, total]


@microsoft_rule("EmbedLayerNormalization")
def embed_layer_norm(op: OnnxOp) -> list[Value]:
    op.ignore("mask_index_type")  # It serves only shape inference.
    b, ids, segments, mask = op.b, op.input(0), op.optional(1), op.optional(7)
    require(ids.rank == 2, f"the ids must be [batch, tokens], got {ids.type}")
    require((segments is None) == (op.optional(4) is None), "segment ids need their embedding")

    def embedded(table: int, indices: Value) -> Value:
        return gather(b, op.input(table), unwrapped(b, indices))

    positions = op.optional(8) or shapes.positions(b, ids.shape[1])
    total = _plus(b, embedded(2, ids), embedded(3, positions))
    total = _plus(b, total, segments and embedded(4, segments))
    if mask is None:
        lengths = b.expand(b.scalar(0, DType.INT32), ids.shape[:1])
    else:
        ones = b.cast(b.apply(Fn.EQUAL, mask, 1), DType.INT32)
        lengths = b.reshape(b.reduce(ReduceKind.SUM, ones, [1]), ids.shape[:1])
    return [_layer_norm(op, total, op.input(5), op.input(6)), lengths, total]


@microsoft_rule("FusedMatMul")
def fused_matmul(op: OnnxOp) -> Value:
    b, operands = op.b, op.inputs(2)
    for index, side in enumerate("AB"):
        if op.flag(f"transBatch{side}"):
            require(operands[index].rank >= 3, f"transBatch{side} needs a batch")
            operands[index] = shapes.move_axis(b, operands[index], 0, -2)
    flags = op.flag("transA"), op.flag("transB")
    return gemm.scaled_matmul(b, operands[0], operands[1], *flags, op.number("alpha", 1))


def _activated(op: OnnxOp, value: Value, numbers: Sequence[float | None]) -> Value:
    """Each of `numbers` is None if it is not given."""
    x = Term(op.b, value)

    def number(index: int) -> float:
        if index >= len(numbers) or (given := numbers[index]) is None:
            raise LiteError("the activation lacks a parameter")
        return given

    choices = {
        "": lambda: x,
        "Relu": lambda: activations.relu(x),
        "Sigmoid": lambda: x(Fn.SIGMOID),
        "Tanh": lambda: x(Fn.TANH),
        "HardSwish": lambda: x(Fn.HARD_SWISH),
        "Softplus": lambda: x(Fn.SOFTPLUS),
        "Softsign": lambda: activations.softsign(x),
        "LeakyRelu": lambda: x(Fn.PRELU, number(0)),
        "Clip": lambda: x(Fn.CLIP, number(0), number(1)),
        "HardSigmoid": lambda: activations.hard_sigmoid(x, number(0), number(1)),
        "Elu": lambda: activations.elu(x, number(0)),
        "Selu": lambda: activations.selu(x, number(0), number(2)),
        "ThresholdedRelu": lambda: activations.thresholded_relu(x, number(0)),
        "ScaledTanh": lambda: (x * number(1))(Fn.TANH) * number(0),
        "ParametricSoftplus": lambda: (x * number(1))(Fn.SOFTPLUS) * number(0),
    }
    return op.choice("activation", "", choices)().value


@microsoft_rule("FusedGemm")
def fused_gemm(op: OnnxOp) -> Value:
    names = (f"activation_{name}" for name in ("alpha", "beta", "gamma"))
    return _activated(op, gemm_(op), [op.number(name) if op.has(name) else None for name in names])


@microsoft_rule("FusedConv")
def fused_conv(op: OnnxOp) -> Value:
    b, (x, weights), addend = op.b, op.inputs(2), op.optional(3)
    window = convolution_window(op, x, weights)
    y = windows.conv(b, x, weights, op.optional(2), window, op.integer("group", 1))
    for size, other in zip(y.shape, addend.shape if addend else (), strict=False):
        require_equal(size, other, "the addend must have the result's shape")
    return _activated(op, _plus(b, y, addend), op.numbers("activation_params", ()))
