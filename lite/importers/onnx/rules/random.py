"""Random numbers. A model gives the same stream of them each time that it is loaded."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence

from lite.importers.lowering import indexing, normalization, shapes
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir import dims
from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import Fn, RandomParam, ReduceKind


def _uniform(op: OnnxOp, shape: Sequence[Dim]) -> Value:
    seed = repr(op.number("seed")) if op.has("seed") else op.identity
    return op.b.add(RandomParam(tuple(shape), zlib.crc32(seed.encode())))


def _shape_and_dtype(op: OnnxOp) -> tuple[Sequence[Dim], DType]:
    if op.op_type in ("RandomUniform", "RandomNormal"):
        return op.integers("shape"), op.dtype("dtype", DType.FLOAT32)
    return op.input(0).shape, op.dtype("dtype", op.stored(0).dtype)


def _stretched(b: SourceBuilder, x: Value, factor: float, offset: float, dtype: DType) -> Value:
    return b.stored_as(b.apply(Fn.ADD, b.apply(Fn.MUL, x, factor), offset), dtype)


@rule("RandomUniform", "RandomUniformLike")
def random_uniform(op: OnnxOp) -> Value:
    (shape, dtype), low = _shape_and_dtype(op), op.number("low", 0)
    return _stretched(op.b, _uniform(op, shape), op.number("high", 1) - low, low, dtype)


@rule("RandomNormal", "RandomNormalLike")
def random_normal(op: OnnxOp) -> Value:
    """Box and Muller's transform."""
    b, (shape, dtype) = op.b, _shape_and_dtype(op)
    tail, turn = shapes.split(b, _uniform(op, (2, dims.product(shape))), 0, [1, 1])
    radius = b.apply(Fn.SQRT, b.apply(Fn.MUL, b.apply(Fn.LOG, b.apply(Fn.SUB, 1, tail)), -2))
    normal = b.reshape(
        b.apply(Fn.MUL, radius, b.apply(Fn.COS, b.apply(Fn.MUL, turn, math.tau))), shape
    )
    return _stretched(b, normal, op.number("scale", 1), op.number("mean", 0), dtype)


@rule("Bernoulli")
def bernoulli(op: OnnxOp) -> Value:
    b, chances, (shape, dtype) = op.b, op.input(0), _shape_and_dtype(op)
    return b.cast(b.apply(Fn.LESS, b.cast(_uniform(op, shape), chances.dtype), chances), dtype)


@rule("Multinomial")
def multinomial(op: OnnxOp) -> Value:
    b, logits = op.b, op.input(0)
    require(logits.rank == 2, f"the input must be a matrix, got {logits.type}")
    chances = normalization.softmax(b, b.cast(logits, DType.FLOAT32), 1)
    totals = shapes.unsqueeze(b, indexing.cumulate(b, chances, 1), [1])
    # Scaled by the last total, which rounding may leave short of 1.
    draws = _uniform(op, (logits.shape[0], op.integer("sample_size", 1), 1))
    draws = b.apply(Fn.MUL, draws, b.narrow(totals, 2, logits.shape[1] - 1, 1))
    picks = b.reduce(ReduceKind.ARG_MAX, b.cast(b.apply(Fn.LESS, draws, totals), DType.UINT8), [2])
    return b.cast(shapes.squeeze(b, picks, [2]), op.dtype("dtype", DType.INT32))
