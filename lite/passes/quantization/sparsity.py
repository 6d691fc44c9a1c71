"""Puts pruned dense layers on the kernel that skips their zeros, where that is faster."""

from __future__ import annotations

import numpy as np

from lite import ops
from lite.ir import dims, storage
from lite.ir.graph import Node, Value, constant
from lite.ops.builder import Builder
from lite.ops.sparse import MAX_SIZE
from lite.ops.sparse_packing import pack_sparse
from lite.passes.quantization.layers import Layer

# Denser layers gain little, and a float16 model's file would grow.
_MAX_DENSITY = 0.35
# Deeper sums are made in blocks, which the sparse kernel does not do.
_MAX_DEPTH = 4608
# What a product, transposing a number and storing one cost, in the dense kernel's products.
# `python -m benchmarks.sparse` times both kernels.
_PRODUCT, _TRANSPOSING, _STORING = 1.8, 7, 4
# Each kernel takes as long over fewer rows as over this many.
_FEWEST_SPARSE_ROWS, _FEWEST_DENSE_ROWS = 24, 4
_ROW_UNIT = 8
_WORTHWHILE = 0.85


def _time_share(rows: int, depth: int, channels: int, kept: int) -> float:
    """An estimate of the sparse kernel's time over the dense one's, with `kept` weights."""
    sparse_rows = max(rows + -rows % _ROW_UNIT, _FEWEST_SPARSE_ROWS)
    sparse = sparse_rows * (_PRODUCT * kept + _TRANSPOSING * (depth + channels))
    return sparse / (max(rows, _FEWEST_DENSE_ROWS) * (depth + _STORING) * channels)


def is_faster_sparse(rows: int, depth: int, channels: int, kept: int) -> bool:
    is_pruned = kept <= _MAX_DENSITY * depth * channels
    return is_pruned and _time_share(rows, depth, channels, kept) <= _WORTHWHILE


def _pays(node: Node, depth: int, kept: int) -> bool:
    """At the typical size, and with no loss at the least. An image is taken to have some pixels."""
    if not isinstance(node.param, ops.DenseParam):
        return False
    rows, layer = dims.product(node.output.shape[:-1]), (depth, node.param.channels, kept)
    fewest = dims.lower(dims.substitute(rows, lambda _: 1))
    never_loses = node.output.rank == 4 or _time_share(fewest, *layer) <= 1
    return never_loses and is_faster_sparse(dims.typical(rows), *layer)


def pruned_layer(node: Node) -> Layer | None:
    """The dense layer, if it is better off with sparse weights."""
    if not isinstance(node.param, ops.DenseParam):
        return None
    layer, channels = Layer.of(node) or Layer.of_float16(node), node.param.channels
    if not layer:
        return None
    weights, depth = layer.weights, layer.weights.shape[-2]
    if depth > _MAX_DEPTH or channels > MAX_SIZE:
        return None
    kept = 0
    for block in storage.blocks(weights, (0,)):
        kept += int(np.count_nonzero(weights[block]))
        if kept > _MAX_DENSITY * depth * channels:
            return None
    # Weights that another op still needed whole would be stored twice.
    readers = [user for value in layer.stored.sharers or node.inputs[1:2] for user in value.users]
    return layer if all(_pays(each, depth, kept) for each in readers) else None


def use_sparse_weights(build: Builder, node: Node) -> Value | None:
    if not (layer := pruned_layer(node)):
        return None
    matrix = layer.matrices[0, 0]
    param = ops.SparseDenseParam(node.param.channels, len(matrix), node.param.epilogue)
    weights = (constant(each, layer.stored.name) for each in pack_sparse(matrix))
    return build.add(param, node.inputs[0], *weights, *node.inputs[2:])
