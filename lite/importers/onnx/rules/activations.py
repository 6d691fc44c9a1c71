"""Activation functions."""

from __future__ import annotations

import math

import numpy as np

from lite.importers.lowering.builder import SourceBuilder
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn

_DIRECT = {"Sigmoid": Fn.SIGMOID, "Softplus": Fn.SOFTPLUS, "HardSwish": Fn.HARD_SWISH}


def _limits(dtype: DType) -> tuple[float, float]:
    if dtype.is_float:
        return -math.inf, math.inf
    require(dtype != DType.BOOL, "cannot clip bool")
    return np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max


@rule(*_DIRECT)
def direct(op: OnnxOp) -> Value:
    return op.b.apply(_DIRECT[op.op_type], op.input(0))


@rule("Relu")
def relu(op: OnnxOp) -> Value:
    x = op.input(0)
    return op.b.apply(Fn.CLIP, x, 0, _limits(x.dtype)[1])


@rule("Clip")
def clip_by_attributes(op: OnnxOp) -> Value:
    largest = float(np.finfo(np.float32).max)
    return op.b.apply(Fn.CLIP, op.input(0), op.number("min", -largest), op.number("max", largest))


@rule("Clip", since=11)
def clip(op: OnnxOp) -> Value:
    b, x = op.b, op.input(0)
    given = zip((op.optional(1), op.optional(2)), _limits(x.dtype), strict=True)
    bounds = [limit if bound is None else b.folded(b.reshape(bound, ())) for bound, limit in given]
    return b.apply(Fn.CLIP, x, *bounds)


@rule("HardSigmoid")
def hard_sigmoid(op: OnnxOp) -> Value:
    scaled = op.b.apply(Fn.MUL, op.input(0), op.number("alpha", 0.2))
    return op.b.apply(Fn.CLIP, op.b.apply(Fn.ADD, scaled, op.number("beta", 0.5)), 0, 1)


@rule("LeakyRelu")
def leaky_relu(op: OnnxOp) -> Value:
    return op.b.apply(Fn.PRELU, op.input(0), op.number("alpha", 0.01))


@rule("PRelu")
def prelu(op: OnnxOp) -> Value:
    b, (x, slope) = op.b, op.inputs(2)
    if x.dtype.is_float:
        return b.apply(Fn.PRELU, x, slope)
    return b.apply(Fn.WHERE, b.apply(Fn.LESS, x, 0), b.apply(Fn.MUL, x, slope), x)


@rule("Gelu")
def gelu(op: OnnxOp) -> Value:
    fn = op.choice("approximate", "none", {"none": Fn.GELU, "tanh": Fn.GELU_TANH})
    return op.b.apply(fn, op.input(0))


def _exponential_below_zero(b: SourceBuilder, x: Value, exponent: Value, alpha: float) -> Value:
    below = b.apply(Fn.MUL, b.apply(Fn.SUB, b.apply(Fn.EXP, exponent), 1), alpha)
    return b.apply(Fn.WHERE, b.apply(Fn.LESS, x, 0), below, x)


@rule("Elu")
def elu(op: OnnxOp) -> Value:
    return _exponential_below_zero(op.b, op.input(0), op.input(0), op.number("alpha", 1))


@rule("Selu")
def selu(op: OnnxOp) -> Value:
    x, alpha = op.input(0), op.number("alpha", 1.6732632423543772)
    gamma = op.number("gamma", 1.0507009873554805)
    return op.b.apply(Fn.MUL, _exponential_below_zero(op.b, x, x, alpha), gamma)


@rule("Celu")
def celu(op: OnnxOp) -> Value:
    x, alpha = op.input(0), op.number("alpha", 1)
    return _exponential_below_zero(op.b, x, op.b.apply(Fn.DIV, x, alpha), alpha)


@rule("ThresholdedRelu")
def thresholded_relu(op: OnnxOp) -> Value:
    x = op.input(0)
    return op.b.apply(Fn.WHERE, op.b.apply(Fn.LESS, op.number("alpha", 1), x), x, 0)


@rule("Softsign")
def softsign(op: OnnxOp) -> Value:
    b, x = op.b, op.input(0)
    return b.apply(Fn.DIV, x, b.apply(Fn.ADD, b.apply(Fn.ABS, x), 1))
