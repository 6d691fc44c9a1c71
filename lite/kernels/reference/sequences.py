"""Ops that walk sequences, one sequence and one step at a time."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from lite.errors import LiteError
from lite.ir.types import Array
from lite.kernels.reference.table import definition
from lite.ops import Cell, RecurrentParam, Squash, SquashKind, ViterbiParam
from lite.ops.panels import unpack

_SQUASHES: dict[SquashKind, Callable[[Array, float, float], Any]] = {
    SquashKind.SIGMOID: lambda x, a, b: 1 / (1 + np.exp(-x)),
    SquashKind.TANH: lambda x, a, b: np.tanh(x),
    SquashKind.RELU: lambda x, a, b: np.maximum(x, 0),
    SquashKind.AFFINE: lambda x, a, b: a * x + b,
    SquashKind.LEAKY_RELU: lambda x, a, b: np.where(x < 0, a * x, x),
    SquashKind.THRESHOLDED_RELU: lambda x, a, b: np.where(x <= a, 0, x),
    SquashKind.SCALED_TANH: lambda x, a, b: a * np.tanh(b * x),
    SquashKind.HARD_SIGMOID: lambda x, a, b: np.clip(a * x + b, 0, 1),
    SquashKind.ELU: lambda x, a, b: np.where(x < 0, a * np.expm1(x), x),
    SquashKind.SOFTSIGN: lambda x, a, b: x / (1 + np.abs(x)),
    SquashKind.SOFTPLUS: lambda x, a, b: np.logaddexp(x, 0),
}


def _places(x: Array, spans: Array) -> list[list[tuple[int, ...]]]:
    """For each sequence, the index in `x` of each step."""
    if x.ndim == 2:
        if spans[0] != 0 or spans[-1] != len(x) or (spans[1:] < spans[:-1]).any():
            raise LiteError(f"the offsets must ascend from 0 to {len(x)}, the number of rows")
        return [[(row,) for row in range(*ends)] for ends in itertools.pairwise(spans)]
    lengths = spans if spans.size else [len(x)] * x.shape[1]
    for length in lengths:
        if not 0 <= length <= len(x):
            raise LiteError(f"a sequence has length {length}, but there are {len(x)} steps")
    return [[(step, i) for step in range(length)] for i, length in enumerate(lengths)]


def _squashed(x: Array, how: Squash) -> Any:
    return _SQUASHES[how.kind](x, how.alpha, how.beta)


def _step(
    param: RecurrentParam, x: Array, matrices: Array, extras: Array, states: list[Array]
) -> list[Array]:
    def gate(total: Array, which: int = 0) -> Any:
        limit = param.clip or np.inf
        return _squashed(np.clip(total, -limit, limit), param.squashes[which])

    h = states[0]
    totals = x + h @ matrices
    if param.cell == Cell.RNN:
        return [gate(totals[0])]
    if param.cell == Cell.GRU:
        update, reset = gate(totals[:2])
        if param.reset_after:
            candidate = gate(x[2] + reset * (h @ matrices[2] + extras[0]), 1)
        else:
            candidate = gate(x[2] + (reset * h) @ matrices[2] + extras[0], 1)
        kept = 1 - update if param.complement else update
        return [kept * h + (1 - kept) * candidate]
    c = states[1]
    admitted, kept = gate(totals[:2] + extras[:2] * c)
    c = (1 - admitted if param.complement else kept) * c + admitted * gate(totals[3], 1)
    return [gate(totals[2] + extras[2] * c) * _squashed(c, param.squashes[2]), c]


@definition("recurrent")
def recurrent(
    param: RecurrentParam, x: Array, spans: Array, weights: Array, extras: Array, *first: Array
) -> tuple[Array, ...]:
    hidden = param.hidden
    matrices = unpack(weights, hidden).astype(np.float64)
    extras = extras.reshape(-1, hidden) if extras.size else np.zeros((3, hidden))
    y, last = np.zeros((*x.shape[:-1], hidden), np.float32), np.array(first)
    for i, places in enumerate(_places(x, spans)):
        states = list(last[:, i].astype(np.float64))
        for place in reversed(places) if param.reverse else places:
            states = _step(param, x[place].reshape(-1, hidden), matrices, extras, states)
            y[place] = states[0]
        last[:, i] = states
    return y, *last


@definition("viterbi")
def viterbi(
    param: ViterbiParam, emissions: Array, spans: Array, transitions: Array
) -> tuple[Array, Array]:
    """In float32, since rounding can decide between two paths."""
    sequences = _places(emissions, spans)
    tags, scores = np.zeros(emissions.shape[:-1], np.int64), np.zeros(len(sequences), np.float32)
    for i, places in enumerate(sequences):
        if not places:
            continue
        best, origins = transitions[0] + emissions[places[0]], []
        for place in places[1:]:
            moves = best[:, None] + transitions[2:]
            origins.append(moves.argmax(0))
            best = moves.max(0) + emissions[place]
        best = best + transitions[1]
        tag, scores[i] = best.argmax(), best.max()
        for place in reversed(places):
            tags[place] = tag
            tag = origins.pop()[tag] if origins else tag
    return tags, scores
