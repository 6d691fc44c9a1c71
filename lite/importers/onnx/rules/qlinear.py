"""The QLinear ops of onnxruntime's own domain, which its quantizer writes beside ONNX's."""

from __future__ import annotations

from collections.abc import Callable

from lite.importers.lowering import gemm, normalization, quantization, shapes, windows
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import microsoft_rule
from lite.importers.onnx.window_attributes import auto_pad, padded_window
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, PoolKind, ReduceKind


def _scale_and_zero_point(op: OnnxOp, index: int) -> tuple[Value, Value | None]:
    scale, zero_point = op.input(index), op.optional(index + 1)
    return op.b.reshape(scale, ()), zero_point and op.b.reshape(zero_point, ())


def _operand(op: OnnxOp, index: int) -> Value:
    """The input at `index`, dequantized. Its scale and zero point are the next two inputs."""
    return quantization.dequantize(op.b, op.input(index), *_scale_and_zero_point(op, index + 1))


def _result(op: OnnxOp, y: Value, index: int, like: int = 0) -> Value:
    return quantization.quantize(op.b, y, *_scale_and_zero_point(op, index), op.input(like).dtype)


@microsoft_rule("QLinearAdd", "QLinearMul")
def arithmetic(op: OnnxOp) -> Value:
    fn = Fn.ADD if op.op_type == "QLinearAdd" else Fn.MUL
    return _result(op, op.b.apply(fn, _operand(op, 0), _operand(op, 3)), 6)


@microsoft_rule("QLinearSigmoid")
def sigmoid(op: OnnxOp) -> Value:
    return _result(op, op.b.apply(Fn.SIGMOID, _operand(op, 0)), 3)


@microsoft_rule("QLinearLeakyRelu")
def leaky_relu(op: OnnxOp) -> Value:
    return _result(op, op.b.apply(Fn.PRELU, _operand(op, 0), op.number("alpha", 0.01)), 3)


@microsoft_rule("QLinearSoftmax")
def softmax(op: OnnxOp) -> Value:
    b, x = op.b, _operand(op, 0)
    axis, shape = op.axis(-1, x.rank), x.shape
    if op.integer("opset") < 13:
        x = shapes.flatten_from(b, x, axis)
    return _result(op, b.reshape(normalization.softmax(b, x, axis), shape), 3)


@microsoft_rule("QLinearConcat")
def concat(op: OnnxOp) -> Value:
    parts = [_operand(op, index) for index in range(2, max(op.input_count, 3), 3)]
    return _result(op, op.b.concat(parts, op.axis(None, parts[0].rank)), 0, like=2)


@microsoft_rule("QLinearWhere")
def where(op: OnnxOp) -> Value:
    chosen = op.b.apply(Fn.WHERE, op.input(0), _operand(op, 1), _operand(op, 4))
    return _result(op, chosen, 7, like=1)


def _pooled(op: OnnxOp, pool: Callable[[Value], Value]) -> Value:
    b, x = op.b, _operand(op, 0)
    y = b.channels_last(pool(b.channels_first(x))) if op.flag("channels_last") else pool(x)
    return _result(op, y, 3)


@microsoft_rule("QLinearGlobalAveragePool")
def global_average_pool(op: OnnxOp) -> Value:
    return _pooled(op, lambda x: windows.global_pool(op.b, x, ReduceKind.MEAN))


@microsoft_rule("QLinearAveragePool")
def average_pool(op: OnnxOp) -> Value:
    kind = PoolKind.AVERAGE_WITH_PADDING if op.flag("count_include_pad") else PoolKind.AVERAGE
    ceil_mode = op.flag("ceil_mode") and auto_pad(op) == "NOTSET"
    return _pooled(op, lambda x: windows.pool(op.b, x, kind, padded_window(op, x), ceil_mode))


@microsoft_rule("QGemm")
def qgemm(op: OnnxOp) -> Value:
    b, (x, x_scale, x_zero_point, weights, scale, zero_point) = op.b, op.inputs(6)
    require(x.rank == weights.rank == 2, f"cannot multiply {x.type} by {weights.type}")
    x = b.transpose(x, (1, 0)) if op.flag("transA") else x
    weights = b.transpose(weights, (1, 0)) if op.flag("transB") else weights
    one = b.scalar(1, DType.FLOAT32)
    x = quantization.dequantize(b, x, one, b.reshape(x_zero_point, ()))
    sums = gemm.matmul(b, x, quantization.dequantize(b, weights, one, zero_point))
    if bias := op.optional(6):
        sums = shapes.apply_within(b, Fn.ADD, sums, b.folded(b.cast(bias, DType.FLOAT32)))
    factor = b.apply(Fn.MUL, b.apply(Fn.MUL, x_scale, scale), op.number("alpha", 1))
    y = shapes.apply_within(b, Fn.MUL, sums, b.folded(factor))
    if not op.optional(7):
        return y
    return _result(op, y, 7, like=8 if op.optional(8) else 0)
