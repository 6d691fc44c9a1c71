"""Moves element-wise ops above reshapes and joins, next to the op that they can fuse with."""

from __future__ import annotations

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ir.types import DType
from lite.ops.builder import Builder
from lite.passes.analysis.axes import broadcast_shape
from lite.passes.analysis.queries import is_linear, made_by, takes_epilogue

_MAX_PARTS = 8


def _unreshaped(value: Value) -> Value:
    found = made_by(value, ops.ReshapeParam)
    return found[1][0] if found else value


def hoist_above_reshape(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.ElementwiseParam):
        return None
    result = node.output
    partners = [
        source.producer
        for value in node.inputs
        if (source := _unreshaped(value)).producer
        and value.shape == result.shape
        and value.is_private
        and source.is_private
        and (takes_epilogue(source.producer) or made_by(source, ops.ElementwiseParam))
    ]
    if all(partner.output in node.inputs for partner in partners):
        return None
    # The ranking ignores reshapes, so the op does not move back and forth between two partners.
    best = max(partners, key=lambda p: (takes_epilogue(p), p.position)).output
    if best.shape == result.shape:
        return None
    operands = []
    for value in node.inputs:
        shape = broadcast_shape(value.shape, result.shape, best.shape)
        if shape is None:
            return None
        operands.append(build.reshape(_unreshaped(value), shape))
    return build.reshape(build.add(node.param, *operands), result.shape)


def _ends_in_epilogue(value: Value) -> bool:
    """Whether it is a layer's own result, after any steps with constants."""
    while value.is_private and (found := made_by(value, ops.ElementwiseParam)):
        value, *others = found[1]
        if any(x.data is None for x in others):
            return False
    return value.is_private and is_linear(value.producer)


def hoist_above_concat(build: Builder, node: Node) -> Value | None:
    """A norm and an activation on joined channels become part of each layer that makes some."""
    if not isinstance(node.param, ops.ElementwiseParam) or node.output.dtype != DType.FLOAT32:
        return None
    joined, *others = node.inputs
    found = made_by(joined, ops.ConcatParam)
    if not found or not joined.is_private or joined.type != node.output.type:
        return None
    parts, arrays = found[1], [x.data for x in others if x.data is not None and x.rank <= 1]
    if found[0].axis != joined.rank - 1 or len(arrays) < len(others) or len(parts) > _MAX_PARTS:
        return None
    if len(set(parts)) < len(parts) or not all(map(_ends_in_epilogue, parts)):
        return None
    results, start = [], 0
    for part in parts:
        if not isinstance(width := part.shape[-1], int):
            return None
        own = (np.array(x[start : start + width] if x.size > 1 else x) for x in arrays)
        results.append(build.add(node.param, part, *map(constant, own)))
        start += width
    return build.concat(results, found[0].axis)
