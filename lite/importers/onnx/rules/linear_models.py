"""The linear models and support vector machines of `ai.onnx.ml`."""

from __future__ import annotations

import itertools

import numpy as np

from lite.errors import UnsupportedError
from lite.importers.lowering import gemm
from lite.importers.lowering.coupling import couple_pairs
from lite.importers.lowering.terms import Term
from lite.importers.onnx import scoring
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import ml_rule
from lite.ir.conditions import require
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import Fn, ReduceKind

_KERNELS = ("LINEAR", "POLY", "RBF", "SIGMOID")
_LEAST_PROBABILITY = 1e-7


def _rows(op: OnnxOp) -> Term:
    return Term(op.b, op.b.cast(scoring.rows_of(op), DType.FLOAT32))


def _vector(op: OnnxOp, name: str) -> Array:
    return np.array(op.numbers(name, ()), np.float32)


def _matrix(op: OnnxOp, name: str, rows: int) -> Array:
    numbers = _vector(op, name)
    require(rows > 0 and numbers.size % rows == 0, f"{name} cannot be cut into {rows} rows")
    return numbers.reshape(rows, numbers.size // rows)


def _times(x: Term, rows: Array) -> Term:
    """The dot product of each of `x`'s rows with each of these."""
    weights = constant(rows.astype(x.value.dtype.numpy))
    return Term(x.b, gemm.matmul(x.b, x.value, weights, transpose_right=True))


def _linear_scores(op: OnnxOp, count: int) -> Term:
    scores, intercepts = (
        _times(_rows(op), _matrix(op, "coefficients", count)),
        _vector(op, "intercepts"),
    )
    require(len(intercepts) in (0, count), "intercepts needs one number a score")
    return scores + constant(intercepts) if intercepts.size else scores


@ml_rule("LinearRegressor")
def linear_regressor(op: OnnxOp) -> Value:
    scores = _linear_scores(op, op.integer("targets", 1))
    return scoring.transformed(scores, scoring.transform_of(op)).value


@ml_rule("LinearClassifier")
def linear_classifier(op: OnnxOp) -> list[Value]:
    op.ignore("multi_class")  # It tells how the model was trained.
    labels, transform = scoring.class_labels(op, "classlabels_ints"), scoring.transform_of(op)
    count = len(_vector(op, "intercepts")) or len(labels)
    scores = _linear_scores(op, count)
    if count > 1:
        require(count == len(labels), "intercepts needs one number a class")
        return [scoring.best_label(scores, labels), scoring.transformed(scores, transform).value]
    if len(labels) != 2:
        raise UnsupportedError("one score, unless for two classes")
    both = scoring.both_classes(scores, transform, is_probability=True)
    return [scoring.binary_label(scores > 0, labels), both.value]


def _kernel_values(op: OnnxOp, vectors: Array) -> Term:
    """[rows, vectors]."""
    b, x, kind = op.b, _rows(op), op.choice("kernel_type", "LINEAR", {k: k for k in _KERNELS})
    params = op.numbers("kernel_params", ()) or [0, 0, 0]
    require(len(params) == 3, "kernel_params must be gamma, coef0 and the degree")
    gamma, offset, degree = params
    if kind == "RBF":
        # Expanded, a squared distance cancels, so it is taken in float64 and about the middle.
        middle = vectors.mean(0, np.float64)
        moved, points = vectors - middle, Term(b, b.cast(x.value, DType.FLOAT64)) - constant(middle)
        lengths = b.reduce(ReduceKind.SUM, (points * points).value, [1])
        squares = _times(points, -2 * moved) + constant((moved * moved).sum(1)) + lengths
        return (Term(b, b.cast(squares.value, DType.FLOAT32)) * -gamma)(Fn.EXP)
    dots = _times(x, vectors)
    if kind == "LINEAR":
        return dots
    dots = dots * gamma + offset
    if kind == "SIGMOID":
        return dots(Fn.TANH)
    return (
        dots * dots if degree == 2 else dots * dots * dots if degree == 3 else dots(Fn.POW, degree)
    )


def _rho(op: OnnxOp, count: int) -> Value:
    rho = _vector(op, "rho")
    require(len(rho) >= count, f"rho needs {count} numbers")
    return constant(rho[:count])


@ml_rule("SVMRegressor")
def svm_regressor(op: OnnxOp) -> Value:
    x, count = _rows(op), op.integer("n_supports", 0)
    if count:
        x = _kernel_values(op, _matrix(op, "support_vectors", count))
    op.ignore("kernel_type", "kernel_params", "support_vectors")
    scores = _times(x, _matrix(op, "coefficients", 1)) + _rho(op, 1)
    if (transform := scoring.transform_of(op)) != "NONE":
        raise UnsupportedError(f"post_transform={transform!r}")
    return (
        (scores > 0).choose(op.b.scalar(1, DType.FLOAT32), -1) if op.flag("one_class") else scores
    ).value


@ml_rule("SVMClassifier")
def svm_classifier(op: OnnxOp) -> list[Value]:
    b, labels = op.b, scoring.class_labels(op, "classlabels_ints")
    counts, transform = op.integers("vectors_per_class", ()), scoring.transform_of(op)
    require(len(labels) > 1, "there must be two classes or more")
    if not sum(counts):
        return _linear_svm_classifier(op, labels)
    require(len(counts) == len(labels) and min(counts) >= 0, "vectors_per_class does not fit")
    coefficients, owners = (
        _matrix(op, "coefficients", len(labels) - 1),
        np.repeat(range(len(labels)), counts),
    )
    require(coefficients.shape[1] == len(owners), "coefficients does not fit the support vectors")
    # Each pair of classes has a machine, over the support vectors of those two.
    pairs = list(itertools.combinations(range(len(labels)), 2))
    weights = [
        (owners == i) * coefficients[j - 1] + (owners == j) * coefficients[i] for i, j in pairs
    ]
    kernels = _kernel_values(op, _matrix(op, "support_vectors", len(owners)))
    margins = _times(kernels, np.array(weights)) + _rho(op, len(pairs))
    firsts, seconds = (np.eye(len(labels), dtype=np.float32)[:, side] for side in np.array(pairs).T)
    wins = Term(b, b.cast((margins > 0).value, DType.FLOAT32))
    label = scoring.best_label(_times(wins, firsts - seconds) + constant(seconds.sum(1)), labels)
    slopes, offsets = _vector(op, "prob_a"), _vector(op, "prob_b")
    require(len(slopes) == len(offsets) in (0, len(pairs)), "prob_a and prob_b do not fit")
    if slopes.size:
        chances = (margins * constant(-slopes) - constant(offsets))(Fn.SIGMOID)
        chances = chances(Fn.CLIP, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        margins = Term(b, couple_pairs(b, chances.value, len(labels)))
    elif len(labels) == 2:
        return [label, scoring.both_classes(margins, transform, transform != "NONE").value]
    return [label, scoring.transformed(margins, transform).value]


def _linear_svm_classifier(op: OnnxOp, labels: Array) -> list[Value]:
    op.ignore("kernel_type", "kernel_params", "support_vectors")
    if len(labels) == 2:
        raise UnsupportedError("two classes with no support vectors")
    scores = _times(_rows(op), _matrix(op, "coefficients", len(labels))) + _rho(op, 1)
    probabilities = scoring.transformed(scores, scoring.transform_of(op))
    return [scoring.best_label(scores, labels), probabilities.value]
