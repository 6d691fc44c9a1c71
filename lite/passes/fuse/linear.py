"""Regroups linear ops that follow one another, so that they do less work."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ir.types import Array
from lite.ops import Fn, PoolKind
from lite.ops.builder import Builder
from lite.ops.panels import pack, unpack
from lite.passes.analysis.queries import (
    has_own_weights,
    is_linear,
    is_padded,
    made_by,
    mixes_all_channels,
    typical_size,
    with_constant,
)
from lite.passes.analysis.rounding import is_activation, is_noisy, may_move_shift, representable

# Multiplying larger matrices would make a conversion slow.
_MOST_PRODUCTS = 1 << 30


def _layer_before(build: Builder, value: Value) -> tuple[Node, Array | None] | None:
    """The layer that makes `value` and nothing else, and its bias."""
    bias = None
    if value.is_private and (found := made_by(value, ops.ReshapeParam)):
        if found[1][0].shape[-1:] != value.shape[-1:]:
            return None
        value = found[1][0]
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


def pool_before_dense(build: Builder, node: Node) -> Value | None:
    """An average of pixels commutes with a dense layer, which then has fewer to work on."""
    if not isinstance(node.param, ops.PoolParam) or node.param.kind == PoolKind.MAX:
        return None
    (rows,) = node.inputs
    # Padding that counts would take a share of the bias away.
    if is_padded(node.param.window) or 2 * typical_size(node.output) > typical_size(rows):
        return None
    found = _layer_before(build, rows)
    if not found or not isinstance(found[0].param, ops.DenseParam):
        return None
    (x, weights), bias = found[0].inputs, found[1]
    if x.shape[:-1] != rows.shape[:-1]:
        return None
    result = build.add(found[0].param, build.add(node.param, x), weights)
    return result if bias is None else build.apply(Fn.ADD, result, constant(bias))


RULES = (merge_layers, pool_before_dense)
