"""Class probabilities from those of pairs of classes, as LIBSVM finds them.

It is the second method of Wu, Lin and Weng (2004): minimise p Q p, where p sums to 1, by one class
at a time. LIBSVM stops early, so its result depends on each step, and no direct solver matches it.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from lite.importers.lowering import loops
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.terms import Term
from lite.ir.conditions import collecting
from lite.ir.graph import Graph, Value, constant
from lite.ir.types import DType
from lite.ops import Fn, ReduceKind

_MAX_ROUNDS, _TOLERANCE = 100, 0.005


def couple_pairs(b: SourceBuilder, chances: Value, classes: int) -> Value:
    """`chances` is [rows, pairs]: that each pair's first wins, in the order of combinations."""
    rows, pairs = chances.shape[0], list(itertools.combinations(range(classes), 2))
    places = np.zeros((classes, classes), np.int64)
    for place, (i, j) in enumerate(pairs):
        places[i, j], places[j, i] = place, place + len(pairs)
    # The rows are last, so that every step runs along them.
    chances = b.transpose(chances, (1, 0))
    either = b.concat([chances, b.apply(Fn.SUB, 1, chances)], 0)
    is_own = constant(np.eye(classes, dtype=bool)[..., None])
    wins, losses = (Term(b, gather(b, either, constant(each))) for each in (places, places.T))
    squares = Term(b, is_own).choose(0, losses * losses)
    own = b.reduce(ReduceKind.SUM, squares.value, [1])
    q = Term(b, is_own).choose(own, (wins * losses)(Fn.NEG)).value

    def trace(body: Graph, carried: list[Value]) -> Mapping[Value, Value]:
        inner, matrix = SourceBuilder(body, b.statics), Value(q.type)
        inner.name = b.name
        with collecting(body.conditions, b.name):
            improved, is_open = _round(inner, matrix, carried[1], classes)
            count = Term(inner, carried[0]) + 1
            flags = inner.reduce(ReduceKind.SUM, inner.cast(is_open, DType.INT64), [0, 1])
            goes_on = (Term(inner, inner.reshape(flags, ())) > 0) & (count < _MAX_ROUNDS)
        for value in (goes_on.value, count.value, improved):
            body.add_output(value.name, value)
        return {q: matrix}

    even = b.expand(b.scalar(1 / classes, DType.FLOAT32), (classes, rows))
    _, result = loops.loop(b, b.scalar(1, DType.BOOL), [b.scalar(0, DType.INT64), even], trace)
    return b.transpose(result, (1, 0))


def _round(b: SourceBuilder, q: Value, start: Value, classes: int) -> tuple[Value, Value]:
    """The next probabilities, [classes, rows], and which rows had not yet settled, [1, rows]."""

    def total(x: Term, axis: int = 0) -> Term:
        return Term(b, b.reduce(ReduceKind.SUM, x.value, [axis]))

    def entry(x: Term, index: int) -> Term:
        return Term(b, b.narrow(x.value, 0, index, 1))

    p = Term(b, start)
    qp = Term(b, b.reshape(total(Term(b, q) * p, 1).value, start.shape))
    pqp = total(p * qp)
    error = Term(b, b.reduce(ReduceKind.MAX, (qp - pqp)(Fn.ABS).value, [0]))
    is_open = error >= _TOLERANCE / classes
    for index, unit in enumerate(np.eye(classes, dtype=np.float32)):
        line = Term(b, b.reshape(b.narrow(q, 0, index, 1), start.shape))
        slope, curvature = entry(qp, index), entry(line, index)
        step = (pqp - slope) / curvature
        growth = step + 1
        pqp = (pqp + step * (step * curvature + slope * 2)) / growth / growth
        qp = (qp + step * line) / growth
        p = (p + step * constant(unit[:, None])) / growth
    return is_open.choose(p, start).value, is_open.value
