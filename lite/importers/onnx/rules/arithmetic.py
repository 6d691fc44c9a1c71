"""Element-wise arithmetic, comparisons, logic and casts."""

from __future__ import annotations

import math

from lite.errors import UnsupportedError
from lite.format.encodings import BFLOAT16, STRING
from lite.importers.lowering import logic
from lite.importers.lowering.builder import combine
from lite.importers.lowering.terms import Term
from lite.importers.onnx.encodings import narrowed
from lite.importers.onnx.lists import tensor_only
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.importers.onnx.tensors import carrier_of, dtype_of, encoding_of
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import BitCastParam, Fn

_UNARY = {
    name: Fn[name.upper()]
    for names in (
        ("Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Not", "Sqrt", "Erf"),
        ("Exp", "Expm1", "Log", "Log1p", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
        ("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"),
    )
    for name in names
}
_BINARY = {
    "Add": Fn.ADD,
    "Sub": Fn.SUB,
    "Mul": Fn.MUL,
    "Div": Fn.DIV,
    "And": Fn.AND,
    "Or": Fn.OR,
    "BitwiseAnd": Fn.BIT_AND,
    "BitwiseOr": Fn.BIT_OR,
    "BitwiseXor": Fn.BIT_XOR,
    "Equal": Fn.EQUAL,
    "Less": Fn.LESS,
    "LessOrEqual": Fn.LESS_EQUAL,
}
_MIRRORED = {"Greater": Fn.LESS, "GreaterOrEqual": Fn.LESS_EQUAL}
_VARIADIC = {"Sum": Fn.ADD, "Min": Fn.MIN, "Max": Fn.MAX}


@rule(*_UNARY)
def unary(op: OnnxOp) -> Value:
    return op.b.apply(_UNARY[op.op_type], op.input(0))


@rule(*_BINARY)
def binary(op: OnnxOp) -> Value:
    return op.b.apply(_BINARY[op.op_type], *op.inputs(2))


@rule(*_MIRRORED)
def mirrored(op: OnnxOp) -> Value:
    return op.b.apply(_MIRRORED[op.op_type], op.input(1), op.input(0))


@rule(*_VARIADIC)
def variadic(op: OnnxOp) -> Value:
    return combine(op.b, _VARIADIC[op.op_type], op.inputs())


@rule("Mean")
def mean(op: OnnxOp) -> Value:
    return op.b.apply(Fn.DIV, combine(op.b, Fn.ADD, op.inputs()), op.input_count)


@rule("Reciprocal")
def reciprocal(op: OnnxOp) -> Value:
    return op.b.apply(Fn.DIV, 1, op.input(0))


@rule("Mod")
def mod(op: OnnxOp) -> Value:
    return op.b.apply(Fn.FMOD if op.flag("fmod") else Fn.MOD, *op.inputs(2))


@rule("Pow")
def power(op: OnnxOp) -> Value:
    b, (base, exponent) = op.b, op.inputs(2)
    dtype = DType.FLOAT64 if exponent.dtype.is_float and not base.dtype.is_float else base.dtype
    return b.cast(b.apply(Fn.POW, b.cast(base, dtype), b.cast(exponent, dtype)), base.dtype)


@rule("Xor")
def xor(op: OnnxOp) -> Value:
    return logic.not_equal(*(Term(op.b, x) for x in op.inputs(2))).value


@rule("BitwiseNot")
def bitwise_not(op: OnnxOp) -> Value:
    return logic.bitwise_not(Term(op.b, op.input(0))).value


@rule("BitShift")
def bit_shift(op: OnnxOp) -> Value:
    fn = op.choice("direction", "", {"LEFT": Fn.SHIFT_LEFT, "RIGHT": Fn.SHIFT_RIGHT})
    return op.b.apply(fn, *op.inputs(2))


@rule("BitCast")
def bit_cast(op: OnnxOp) -> Value:
    if op.encoding(0):
        raise UnsupportedError(f"{op.encoding(0)} tensors")
    x, dtype = tensor_only(op.stored(0)), dtype_of(op.integer("to"))
    if dtype == DType.BOOL and x.dtype.numpy.itemsize == 1:
        return op.b.cast(x, dtype)
    return op.b.add(BitCastParam(dtype), x)


@rule("Where")
def where(op: OnnxOp) -> Value:
    return op.b.apply(Fn.WHERE, *op.inputs(3))


@rule("IsNaN")
def is_nan(op: OnnxOp) -> Value:
    return logic.is_nan(Term(op.b, op.input(0))).value


@rule("IsInf")
def is_inf(op: OnnxOp) -> Value:
    # NaN equals nothing, so it stands in for a sign that is not wanted.
    high = math.inf if op.flag("detect_positive", True) else math.nan
    low = -math.inf if op.flag("detect_negative", True) else math.nan
    return op.b.apply(Fn.OR, *(op.b.apply(Fn.EQUAL, op.input(0), end) for end in (low, high)))


@rule("Cast", "CastLike")
def cast(op: OnnxOp) -> Value:
    # Both apply only to 8-bit floats, which are refused as types.
    op.ignore("saturate", "round_mode")
    if op.op_type == "Cast":
        dtype, encoding = carrier_of(op.integer("to")), encoding_of(op.integer("to"))
    else:
        dtype, encoding = op.stored(1).dtype, op.encoding(1)
    op.encode(0, encoding)
    if encoding != op.encoding(0) and STRING in (encoding, op.encoding(0)):
        raise UnsupportedError("string tensors")
    if encoding and encoding != op.encoding(0):
        return narrowed(op.b, op.input(0), encoding)
    if op.encoding(0) == BFLOAT16 and not dtype.is_float:
        return op.b.cast(narrowed(op.b, op.input(0), BFLOAT16), dtype)
    if op.stored(0).dtype == dtype:
        return op.stored(0)
    # Whether a float16 reaches the next integer depends on its rounding.
    return op.b.cast(op.input(0) if dtype.is_float else tensor_only(op.stored(0)), dtype)


@rule("Identity")
def identity(op: OnnxOp) -> Value:
    return op.stored(0)


@rule("Dropout")
def dropout(op: OnnxOp) -> list[Value]:
    op.ignore("ratio", "seed")
    b, x, ratio, training = op.b, op.input(0), op.optional(1), op.optional(2)
    is_training = training is not None and b.known(training, "training_mode").any()
    if is_training and (ratio is None or b.known(ratio, "ratio").any()):
        raise UnsupportedError("training mode")
    return [x, b.expand(b.scalar(1, DType.BOOL if op.opset >= 10 else x.dtype), x.shape)]
