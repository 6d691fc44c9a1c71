"""Moves work on single pixels ahead of an upsampling, where there are fewer of them."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, moved_constant
from lite.ir.types import Array, DType
from lite.ops import Fn, Interpolation
from lite.ops.builder import Builder
from lite.passes.analysis.queries import (
    is_linear,
    made_by,
    takes_epilogue,
    typical_size,
    with_constant,
)
from lite.passes.analysis.rounding import is_activation, is_noisy, may_round

# The multiply-adds that take as long as a pass over one element.
_PASS_COST = 4


def _upsampled(value: Value) -> tuple[ops.ResizeParam, Value] | None:
    found = made_by(value, ops.ResizeParam)
    if not found or not value.is_private or typical_size(found[1][0]) >= typical_size(value):
        return None
    return found[0], found[1][0]


def _on_smaller_image(build: Builder, node: Node, large: Value, weights: Value) -> Value | None:
    """The node's dense layer with these operands, if it is better moved ahead of an upsampling."""
    inputs, outputs = large.shape[-1], node.param.channels
    if not (found := _upsampled(large)) or not isinstance(inputs, int):
        return None
    resize, small = found
    # The resize gets other channels, and the layer's epilogue may become a pass of its own.
    saved = (1 - typical_size(small) / typical_size(large)) * inputs * outputs
    if saved <= _PASS_COST * (2 * outputs - inputs):
        return None
    may_regroup = is_activation(build.graph, small) and is_noisy(build.graph, node.output)
    if resize.interpolation == Interpolation.LINEAR and not may_regroup:
        return None
    return build.add(resize, build.add(node.param, small, weights))


def dense_before_upsampling(build: Builder, node: Node) -> Value | None:
    """Both are linear, and one mixes only channels while the other mixes only pixels."""
    if not isinstance(node.param, ops.DenseParam) or node.param.epilogue:
        return None
    return _on_smaller_image(build, node, *node.inputs)


def _is_bare_dense(node: Node) -> bool:
    return isinstance(node.param, ops.DenseParam) and is_linear(node) and node.inputs[1].is_private


def dense_over_parts(build: Builder, node: Node) -> Value | None:
    """A layer on joined images is a sum of layers on each, which may then pass an upsampling."""
    if not _is_bare_dense(node) or not (found := made_by(node.inputs[0], ops.ConcatParam)):
        return None
    (joined, weights), (concat, parts) = node.inputs, found
    if concat.axis != joined.rank - 1 or joined.is_output or not any(map(_upsampled, parts)):
        return None
    widths = [part.shape[-1] for part in parts if isinstance(part.shape[-1], int)]
    if len(widths) < len(parts) or not all(map(_is_bare_dense, joined.users)):
        return None
    if not is_noisy(build.graph, node.output):
        return None

    def weights_for(rows: Array) -> Value:
        return moved_constant(weights, lambda panels: panels.take(rows, -2), weights.name)

    terms, others = [], []
    for part, rows in zip(parts, np.split(np.arange(sum(widths)), np.cumsum(widths)), strict=False):
        if term := _on_smaller_image(build, node, part, weights_for(rows)):
            terms.append(term)
        else:
            others.append((part, rows))
    if terms and others:
        rest, their_rows = zip(*others, strict=True)
        own_weights = weights_for(np.concatenate(their_rows))
        terms.append(build.add(node.param, build.concat(rest, concat.axis), own_weights))
    return reduce(partial(build.apply, Fn.ADD), terms) if terms else None


def epilogue_before_upsampling(build: Builder, node: Node) -> Value | None:
    """Any step commutes with copying pixels, but only a bias does with blending them."""
    if not isinstance(node.param, ops.ElementwiseParam) or node.output.dtype != DType.FLOAT32:
        return None
    varying = {x for x in node.inputs if x.data is None or any(n != 1 for n in x.shape[:-1])}
    if len(varying) != 1 or not (found := _upsampled(large := varying.pop())):
        return None
    resize, small = found
    if large.type != node.output.type or not small.is_private or not takes_epilogue(small.producer):
        return None
    if resize.interpolation == Interpolation.LINEAR:
        is_bias = with_constant(node, Fn.ADD) and is_noisy(build.graph, small)
        if not is_bias or not may_round(build.graph, node.output):
            return None
    operands = (small if x is large else x for x in node.inputs)
    return build.add(resize, build.add(node.param, *operands))


RULES = (dense_before_upsampling, epilogue_before_upsampling)
