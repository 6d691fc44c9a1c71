"""What the classifiers and regressors of `ai.onnx.ml` share: rows, transforms and labels.

Where ONNX is vague, as it is on two classes with one score, these do as onnxruntime does.
"""

from __future__ import annotations

import math

import numpy as np

from lite.errors import UnsupportedError
from lite.format.encodings import STRING
from lite.importers.lowering import normalization
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.terms import Term
from lite.importers.onnx.op import OnnxOp
from lite.ir.conditions import require
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import Fn, ReduceKind

# In the order of TreeEnsemble's numbers for them.
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_ZERO_SCORE = 1e-7
_WINITZKI = 0.147


def rows_of(op: OnnxOp) -> Value:
    x = op.input(0)
    require(x.rank in (1, 2), f"the input must be a row or rows, got {x.type}")
    return op.b.with_rank(x, 2)


def transform_of(op: OnnxOp) -> str:
    return op.choice("post_transform", "NONE", {name: name for name in TRANSFORMS})


def transformed(scores: Term, transform: str) -> Term:
    """A lone score takes only the probit."""
    b = scores.b
    if transform == "PROBIT":
        return _probit(scores)
    if transform == "NONE" or scores.value.shape[1] == 1:
        return scores
    if transform == "LOGISTIC":
        return scores(Fn.SIGMOID)
    if transform == "SOFTMAX":
        return Term(b, normalization.softmax(b, scores.value, 1))
    peak = Term(b, b.reduce(ReduceKind.MAX, scores.value, [1]))
    counts = scores(Fn.ABS) > _ZERO_SCORE
    powers = counts.choose((scores - peak)(Fn.EXP), 0)
    total = b.reduce(ReduceKind.SUM, powers.value, [1])
    return counts.choose(powers, scores * peak(Fn.NEG)(Fn.EXP)) / total


def _probit(p: Term) -> Term:
    """By Winitzki's approximation of the inverse of erf, which ONNX's own evaluator uses too."""
    x = p * 2 - 1
    log = ((1 - x) * (x + 1))(Fn.LOG)
    middle = log * 0.5 + 2 / (math.pi * _WINITZKI)
    size = ((middle * middle - log * (1 / _WINITZKI))(Fn.SQRT) - middle)(Fn.SQRT)
    return (x < 0).choose(size(Fn.NEG), size) * math.sqrt(2)


def both_classes(score: Term, transform: str, is_probability: bool) -> Term:
    """[rows, 2] from the second class's score, [rows, 1]."""
    if transform == "PROBIT":
        raise UnsupportedError("the probit of two classes that have one score")
    signed = score * constant(np.array([-1, 1], np.float32))
    if transform == "LOGISTIC":
        return signed(Fn.SIGMOID)
    return signed + constant(np.array([1, 0], np.float32)) if is_probability else signed


def class_labels(op: OnnxOp, integers: str) -> Array:
    """`integers` names the attribute that holds them, unless they are strings."""
    texts, numbers = op.texts("classlabels_strings"), op.integers(integers, ())
    require(bool(texts) != bool(numbers), "the class labels must be either strings or integers")
    op.encode(0, STRING if texts else "")
    return op.strings.indices(texts) if texts else np.array(numbers, np.int64)


def best_label(scores: Term, labels: Array) -> Value:
    """[rows], from [rows, classes]."""
    b = scores.b
    return _label_at(Term(b, b.reduce(ReduceKind.ARG_MAX, scores.value, [1])), labels)


def binary_label(is_second: Term, labels: Array) -> Value:
    """[rows], from [rows, 1]."""
    return _label_at(Term(is_second.b, is_second.b.cast(is_second.value, DType.INT64)), labels)


def _label_at(indices: Term, labels: Array) -> Value:
    b = indices.b
    flat = b.reshape(indices.value, indices.value.shape[:1])
    return flat if np.array_equal(labels, range(len(labels))) else gather(b, constant(labels), flat)
