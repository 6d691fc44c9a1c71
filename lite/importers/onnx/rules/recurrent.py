"""RNN, GRU and LSTM."""

from __future__ import annotations

from lite.errors import UnsupportedError
from lite.importers.lowering import recurrent, shapes
from lite.importers.lowering.indexing import column
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir import dims
from lite.ir.conditions import require, require_equal
from lite.ir.graph import Value
from lite.ir.types import DType, fixed
from lite.ops import Cell, Fn, RecurrentParam, Squash, SquashKind

_GATE_ORDERS = {Cell.RNN: "c", Cell.GRU: "zrc", Cell.LSTM: "iofc"}
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_ACTIVATIONS = {kind.name.replace("_", "").lower(): kind for kind in SquashKind}
# The activations that take an alpha, or also a beta, and the defaults for those.
_ALPHAS = {
    SquashKind.AFFINE: 1,
    SquashKind.LEAKY_RELU: 0.01,
    SquashKind.THRESHOLDED_RELU: 1,
    SquashKind.SCALED_TANH: 1,
    SquashKind.HARD_SIGMOID: 0.2,
    SquashKind.ELU: 1,
}
_BETAS = {SquashKind.AFFINE: 0, SquashKind.SCALED_TANH: 1, SquashKind.HARD_SIGMOID: 0.5}


def _activations(op: OnnxOp, cell: Cell, directions: int) -> list[tuple[Squash, ...]]:
    alphas, betas = (iter(op.numbers(f"activation_{name}", ())) for name in ("alpha", "beta"))
    listed, usual = [], recurrent.DEFAULT_ACTIVATIONS[cell]
    for name in op.texts("activations"):
        kind = _ACTIVATIONS.get(name.lower())
        if kind is None:
            raise UnsupportedError(f"the activation {name!r}")
        alpha = next(alphas, _ALPHAS[kind]) if kind in _ALPHAS else 0
        listed.append(Squash(kind, alpha, next(betas, _BETAS[kind]) if kind in _BETAS else 0))
    count = len(usual)
    require(not listed or len(listed) >= count * directions, "there are too few activations")
    return [tuple(listed[i * count : (i + 1) * count]) or usual for i in range(directions)]


def _zero_if_empty(op: OnnxOp, x: Value, state: Value) -> Value:
    """As in onnxruntime, a sequence of no steps ends in a state of zero, not in its first."""
    b, lengths = op.b, op.optional(4)
    if lengths is not None and lengths.type.size != 0:
        lengths = b.reshape(lengths, (state.shape[0], 1))
    elif dims.lower(x.shape[0]) == 0:
        lengths = b.scalar(x.shape[0], DType.INT64)
    else:
        return state
    return b.apply(Fn.WHERE, b.apply(Fn.EQUAL, lengths, 0), 0, state)


@rule("RNN", "GRU", "LSTM")
def layer(op: OnnxOp) -> list[Value]:
    return recurrent_layer(op, Cell[op.op_type], op.input(1), op.input(2))


def recurrent_layer(op: OnnxOp, cell: Cell, inward: Value, onward: Value) -> list[Value]:
    """`inward` and `onward` are the weights of the input and of the state, as ONNX's W and R."""
    b, x = op.b, op.input(0)
    is_lstm, batch_first = cell == Cell.LSTM, op.flag("layout")
    directions = op.choice("direction", "forward", _DIRECTIONS)
    stacks = [inward, onward, op.optional(3), op.optional(7) if is_lstm else None]
    require(x.rank == onward.rank == 3, "the input and the weights must have rank 3")
    for stack in filter(None, stacks):
        require_equal(stack.shape[0], len(directions), "the weights do not fit the directions")
    (hidden,) = fixed(onward.shape[2:])
    require(op.integer("hidden_size", hidden) == hidden, "hidden_size does not fit the weights")
    x = b.transpose(x, (1, 0, 2)) if batch_first else x
    firsts, results = [op.optional(5 + index) for index in range(cell.states)], []
    for index, activations in enumerate(_activations(op, cell, len(directions))):
        param = RecurrentParam(
            cell,
            hidden,
            activations,
            reverse=directions[index],
            clip=op.number("clip", 0),
            reset_after=cell == Cell.GRU and op.flag("linear_before_reset"),
            complement=is_lstm and op.flag("input_forget"),
        )
        projection, matrix, bias, peepholes = (s and column(b, s, index, 0) for s in stacks)
        biases = shapes.split(b, bias, 0, [cell.gates * hidden] * 2) if bias else (None, None)
        assert matrix is not None
        weights = recurrent.LayerWeights(
            _GATE_ORDERS[cell], projection, matrix, biases[0], biases[1], peepholes
        )
        states = [first and column(b, first, index, batch_first) for first in firsts]
        every, *ends = recurrent.layer(b, param, x, weights, op.optional(4), states)
        ends = [_zero_if_empty(op, x, e) if s else e for s, e in zip(states, ends, strict=True)]
        results.append([every, *ends])
    steps, *lasts = zip(*results, strict=True)
    every = shapes.stack(b, steps, 1)
    every = shapes.move_axis(b, every, 2, 0) if batch_first else every
    return [every, *(shapes.stack(b, last, batch_first) for last in lasts)]
