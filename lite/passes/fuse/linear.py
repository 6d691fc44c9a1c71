"""Regroups linear ops that follow one another, so that they do less work."""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ir.types import Array
from lite.ops import Fn, PoolKind, ReduceKind
from lite.ops.builder import Builder
from lite.ops.panels import pack, unpack
from lite.passes.analysis.queries import (
    arguments,
    has_own_weights,
    is_linear,
    is_padded,
    mixes_all_channels,
    same_rows,
    typical_size,
    with_constant,
)
from lite.passes.analysis.rounding import (
    is_activation,
    is_noisy,
    may_move_shift,
    may_round,
    representable,
)

# Multiplying larger matrices would make a conversion slow.
_MOST_PRODUCTS = 1 << 30


def _layer_before(build: Builder, value: Value) -> tuple[Node, Array | None] | None:
    """The layer that makes `value` and nothing else, and its bias."""
    value, bias = same_rows(value), None
    if value.is_private and (biased := with_constant(value.producer, Fn.ADD)):
        if biased[0].type != value.type or biased[1].ndim > 1:
            return None
        value, bias = biased
    layer = value.producer
    if layer is None or not value.is_private or not is_linear(layer):
        return None
    # Raw inputs may rely on the layer to bring them into range.
    if not is_noisy(build.graph, value) or not is_activation(build.graph, layer.inputs[0]):
        return None
    return (layer, bias) if bias is None or may_move_shift(build.graph, value, bias) else None


def _matrix(layer: Node) -> Array | None:
    """The weights of a layer that mixes all its channels, if they may be changed."""
    weights = layer.inputs[1]
    fits = mixes_all_channels(layer) and has_own_weights(layer) and not weights.type.quantization
    return weights.data if fits else None


def merge_layers(build: Builder, node: Node) -> Value | None:
    """Two layers with nothing between them are one, unless they factor a larger matrix."""
    if not isinstance(node.param, ops.DenseParam) or not is_linear(node):
        return None
    found = _layer_before(build, node.inputs[0])
    if not found or not is_noisy(build.graph, node.output):
        return None
    layer, bias = found
    first, second = _matrix(layer), _matrix(node)
    if first is None or second is None:
        return None
    depth, middle, outputs = first.shape[-2], layer.param.channels, node.param.channels
    if depth * outputs >= middle * (depth + outputs) or depth * middle * outputs > _MOST_PRODUCTS:
        return None
    second = unpack(second, outputs).astype(np.float64)
    with np.errstate(all="ignore"):
        merged = representable(unpack(first, middle) @ second, node.output.dtype)
        shift = np.broadcast_to(0 if bias is None else bias, middle) @ second
    moved = representable(shift, node.output.dtype)
    if merged is None or moved is None:
        return None
    weights = constant(pack(merged), node.inputs[1].name)
    result = build.add(replace(layer.param, channels=outputs), layer.inputs[0], weights)
    result = result if bias is None else build.apply(Fn.ADD, result, constant(moved))
    return build.reshape(result, node.output.shape)


def _averages_rows(node: Node) -> bool:
    match node.param:
        case ops.PoolParam():
            # Padding that counts would take a share of the bias away.
            return node.param.kind != PoolKind.MAX and not is_padded(node.param.window)
        case ops.ReduceParam(ReduceKind.MEAN, axes):
            return node.output.rank - 1 not in axes
    return False


def average_before_dense(build: Builder, node: Node) -> Value | None:
    """An average of rows commutes with a dense layer, which then has fewer to work on.

    A residual that is added to the layer's result is averaged by itself.
    """
    if not _averages_rows(node) or 2 * typical_size(node.output) > typical_size(node.inputs[0]):
        return None
    shape, rows = node.inputs[0].shape, same_rows(node.inputs[0])
    terms = arguments(rows.producer, Fn.ADD) if rows.is_private else []
    splits = [(x, y) for x, y in permutations(terms, 2) if x.type == y.type == rows.type]

    def averaged(x: Value) -> Value:
        return build.add(node.param, build.reshape(x, (*shape[:-1], x.shape[-1])))

    for term, residual in (rows, None), *splits:
        found = _layer_before(build, term)
        if not found or not isinstance(found[0].param, ops.DenseParam):
            continue
        if residual and not may_round(build.graph, node.output):
            return None
        (x, weights), bias = found[0].inputs, found[1]
        means = averaged(x), residual and averaged(residual)
        build.name = found[0].name
        result = build.add(found[0].param, means[0], weights)
        result = result if bias is None else build.apply(Fn.ADD, result, constant(bias))
        return build.apply(Fn.ADD, result, means[1]) if means[1] else result
    return None


RULES = (merge_layers, average_before_dense)
