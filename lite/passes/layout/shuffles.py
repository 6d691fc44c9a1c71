"""Folds shuffles of channels into the weights of the layers that read them."""

from __future__ import annotations

import itertools

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant, moved_constant
from lite.ir.types import Array
from lite.ops.builder import Builder
from lite.passes.analysis.queries import has_own_weights, made_by, mixes_all_channels
from lite.passes.layout.channels import operands_for_outputs

# A value, and one of its channels.
Origin = tuple[Value, int]

_MOVES = {"concat", "gather", "reshape", "slice"}
_MAX_DEPTH = 64
# Each run of channels is copied by an op of its own.
_MAX_RUNS = 16


def _shuffle(value: Value) -> tuple[Value, list[int]] | None:
    """x and the order of its channels, if `value` is a fixed permutation of them."""
    lead, count = value.shape[:-1], value.shape[-1]
    if gather := made_by(value, ops.GatherParam):
        x, order = gather[1]
        fits = gather[0].axis == len(lead) and x.shape == value.shape and order.rank == 1
        if fits and order.data is not None and sorted(order.data) == list(range(len(order.data))):
            return x, order.data.tolist()
    merged = made_by(value, ops.ReshapeParam)
    turned = made_by(merged[1][0], ops.TransposeParam) if merged else None
    split = made_by(turned[1][0], ops.ReshapeParam) if turned else None
    if not turned or not split or split[1][0].shape != value.shape:
        return None
    perm, shape = turned[0].perm, turned[1][0].shape
    if shape[: len(lead)] != lead or perm[: len(lead)] != tuple(range(len(lead))):
        return None
    parts = [size for size in shape[len(lead) :] if isinstance(size, int)]
    if len(parts) != len(shape) - len(lead) or np.prod(parts) != count:
        return None
    channels = np.arange(np.prod(parts)).reshape([1] * len(lead) + parts)
    return split[1][0], channels.transpose(perm).ravel().tolist()


class _Tracer:
    """Follows channels back through shuffles, joins and slices, to the ops that compute them."""

    def __init__(self) -> None:
        self.has_met_shuffle = False
        self._known: dict[Value, list[Origin]] = {}

    def origins(self, value: Value, depth: int = _MAX_DEPTH) -> list[Origin]:
        if value not in self._known:
            found = self._through(value, depth - 1) if depth else None
            self._known[value] = found or [(value, i) for i in range(_width(value))]
        return self._known[value]

    def _through(self, value: Value, depth: int) -> list[Origin] | None:
        if shuffle := _shuffle(value):
            self.has_met_shuffle = True
            before = self.origins(shuffle[0], depth)
            return [before[channel] for channel in shuffle[1]]
        node = value.producer
        if not node or not all(_width(x) and x.shape[:-1] == value.shape[:-1] for x in node.inputs):
            return None
        match node.param:
            case ops.ConcatParam(axis) if axis == value.rank - 1:
                return [each for part in node.inputs for each in self.origins(part, depth)]
            case ops.SliceParam((*starts, int(start)), steps) if set(steps) == {1}:
                if all(each == 0 for each in starts) and start >= 0:
                    return self.origins(node.inputs[0], depth)[start : start + _width(value)]
        return None


def _width(value: Value) -> int:
    """How many channels it has, or 0 if that is not fixed."""
    return value.shape[-1] if value.rank and isinstance(value.shape[-1], int) else 0


def _unshuffled(build: Builder, x: Value) -> tuple[Value, Array] | None:
    """The channels of `x` as their sources hold them, and where in `x` each of those lies."""
    if not _width(x) or not x.producer or x.producer.op.name not in _MOVES:
        return None
    tracer = _Tracer()
    origins = tracer.origins(x)
    if not tracer.has_met_shuffle:
        return None
    sources = {source: rank for rank, source in enumerate(dict(origins))}
    order = sorted(range(len(origins)), key=lambda i: (sources[origins[i][0]], origins[i][1]))
    # Along a run, the channel advances with the position.
    keys = [(origins[i][0], origins[i][1] - position) for position, i in enumerate(order)]
    runs = [(source, shift, len(list(run))) for (source, shift), run in itertools.groupby(keys)]
    if len(runs) > _MAX_RUNS:
        return None
    parts, position = [], 0
    for source, shift, length in runs:
        parts.append(build.narrow(source, x.rank - 1, position + shift, length))
        position += length
    return build.concat(parts, x.rank - 1), np.array(order)


def unshuffle_inputs(build: Builder, node: Node) -> Value | None:
    """A layer that mixes all its channels can take them in any order."""
    if not mixes_all_channels(node) or not has_own_weights(node):
        return None
    if not (found := _unshuffled(build, node.inputs[0])):
        return None
    x, order = found
    taps = np.arange(node.param.window.taps if isinstance(node.param, ops.ConvParam) else 1)
    rows = (taps[:, None] * len(order) + order).ravel()
    weights = moved_constant(node.inputs[1], lambda w: w.take(rows, -2), node.inputs[1].name)
    return build.add(node.param, x, weights, *node.inputs[2:])


def unshuffle_depthwise(build: Builder, node: Node) -> Value | None:
    """It passes the shuffle on to the dense layer that follows."""
    if not isinstance(node.param, ops.DepthwiseConvParam) or not has_own_weights(node):
        return None
    (reader, *_), (x, _, *extras) = node.output.users or [node], node.inputs
    if not node.output.is_private or not isinstance(reader.param, ops.DenseParam):
        return None
    if not has_own_weights(reader) or node.output in reader.inputs[1:]:
        return None
    if any(extra.data is None for extra in extras) or not (found := _unshuffled(build, x)):
        return None
    x, order = found
    result = build.add(node.param, x, *operands_for_outputs(node, order))
    return build.add(ops.GatherParam(x.rank - 1), result, constant(np.argsort(order)))


RULES = (unshuffle_inputs, unshuffle_depthwise)
