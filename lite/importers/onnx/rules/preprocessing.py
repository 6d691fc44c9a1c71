"""The numeric preprocessing ops of `ai.onnx.ml`, which scikit-learn's pipelines export as."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lite.importers.lowering import logic, reductions
from lite.importers.lowering.terms import Term
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import ml_rule
from lite.ir.conditions import require, require_equal
from lite.ir.graph import Value, constant
from lite.ir.types import DType
from lite.ops import Fn, ReduceKind


def _per_feature(x: Value, numbers: Sequence[float], what: str) -> Value:
    """One number for all, or one for each index of the last axis."""
    data = np.array(numbers, x.dtype.numpy)
    if data.size == 1:
        return constant(data.reshape(()))
    require_equal(x.shape[-1] if x.rank else 1, data.size, f"{what} needs one number a feature")
    return constant(data)


@ml_rule("Scaler")
def scaler(op: OnnxOp) -> Value:
    b, x = op.b, op.input(0)
    x = x if x.dtype.is_float else b.cast(x, DType.FLOAT32)
    for fn, name in ((Fn.SUB, "offset"), (Fn.MUL, "scale")):
        if numbers := op.numbers(name, ()):
            x = b.apply(fn, x, _per_feature(x, numbers, name))
    return b.cast(x, DType.FLOAT32)


@ml_rule("Normalizer")
def normalizer(op: OnnxOp) -> Value:
    """A row whose norm is zero stays as it is."""
    b, x = op.b, Term(op.b, op.input(0))
    require(x.value.rank in (1, 2), f"the input must be a row or rows, got {x.value.type}")
    x = x if x.value.dtype.is_float else Term(b, b.cast(x.value, DType.FLOAT32))
    row = [x.value.rank - 1]
    norms = {
        "MAX": lambda: b.reduce(ReduceKind.MAX, x.value, row),
        "L1": lambda: reductions.l1_norm(b, x.value, row),
        "L2": lambda: reductions.l2_norm(b, x.value, row),
    }
    norm = Term(b, op.choice("norm", "MAX", norms)())
    return b.cast((x / norm(Fn.EQUAL, 0).choose(1, norm)).value, DType.FLOAT32)


@ml_rule("Binarizer")
def binarizer(op: OnnxOp) -> Value:
    b, x = op.b, op.input(0)
    real = x if x.dtype.is_float else b.cast(x, DType.FLOAT64)
    return b.cast(b.apply(Fn.LESS, op.number("threshold", 0), real), x.dtype)


@ml_rule("Imputer")
def imputer(op: OnnxOp) -> Value:
    x = Term(op.b, op.input(0))
    op.ignore("replaced_value_float", "replaced_value_int64")
    numbers: Sequence[float]
    if x.value.dtype.is_float:
        missing, numbers = op.number("replaced_value_float", 0), op.numbers("imputed_value_floats")
    else:
        missing = op.integer("replaced_value_int64", 0)
        numbers = op.integers("imputed_value_int64s")
    is_missing = logic.is_nan(x) if math.isnan(missing) else x(Fn.EQUAL, missing)
    return is_missing.choose(_per_feature(x.value, numbers, "the imputed value"), x).value
