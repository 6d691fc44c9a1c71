"""Element-wise arithmetic, comparisons, logic and casts."""

from __future__ import annotations

import math
from functools import reduce

from lite.errors import UnsupportedError
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.importers.onnx.tensors import dtype_of
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import (
    Fn,
)

_UNARY = {
    "Abs": Fn.ABS,
    "Neg": Fn.NEG,
    "Sign": Fn.SIGN,
    "Floor": Fn.FLOOR,
    "Ceil": Fn.CEIL,
    "Round": Fn.ROUND,
    "Sqrt": Fn.SQRT,
    "Exp": Fn.EXP,
    "Log": Fn.LOG,
    "Sin": Fn.SIN,
    "Cos": Fn.COS,
    "Tanh": Fn.TANH,
    "Erf": Fn.ERF,
    "Not": Fn.NOT,
}
_BINARY = {
    "Add": Fn.ADD,
    "Sub": Fn.SUB,
    "Mul": Fn.MUL,
    "Div": Fn.DIV,
    "And": Fn.AND,
    "Or": Fn.OR,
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
    return reduce(lambda x, y: op.b.apply(_VARIADIC[op.op_type], x, y), op.inputs())


@rule("Mean")
def mean(op: OnnxOp) -> Value:
    total = reduce(lambda x, y: op.b.apply(Fn.ADD, x, y), op.inputs())
    return op.b.apply(Fn.DIV, total, len(op.inputs()))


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
    return op.b.apply(Fn.NOT, op.b.apply(Fn.EQUAL, *op.inputs(2)))


@rule("Where")
def where(op: OnnxOp) -> Value:
    return op.b.apply(Fn.WHERE, *op.inputs(3))


@rule("IsNaN")
def is_nan(op: OnnxOp) -> Value:
    return op.b.apply(Fn.NOT, op.b.apply(Fn.EQUAL, op.input(0), op.input(0)))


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
    dtype = dtype_of(op.integer("to")) if op.op_type == "Cast" else op.input(1).dtype
    return op.b.cast(op.input(0), dtype)


@rule("Identity")
def identity(op: OnnxOp) -> Value:
    return op.input(0)


@rule("Dropout")
def dropout(op: OnnxOp) -> list[Value]:
    op.ignore("ratio", "seed")
    b, x, ratio, training = op.b, op.input(0), op.optional(1), op.optional(2)
    is_training = training is not None and b.known(training, "training_mode").any()
    if is_training and (ratio is None or b.known(ratio, "ratio").any()):
        raise UnsupportedError("training mode")
    return [x, b.expand(b.scalar(1, DType.BOOL if op.opset >= 10 else x.dtype), x.shape)]
