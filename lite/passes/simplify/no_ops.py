"""Removes ops that change nothing, and data movement that a cheaper op can do."""

from __future__ import annotations

import math

import numpy as np

from lite import ops
from lite.ir import dims
from lite.ir.graph import Node, Value
from lite.ir.types import Array, replaced
from lite.ops import Fn, ReduceKind
from lite.ops.builder import Builder
from lite.passes.analysis.queries import (
    arguments,
    function_of,
    is_linear,
    made_by,
    scalar_of,
    with_constant,
)
from lite.passes.analysis.rounding import is_noisy, may_round

_IDENTITIES = {Fn.ADD: 0, Fn.SUB: 0, Fn.MUL: 1, Fn.DIV: 1, Fn.POW: 1}


def _keeps_its_input(node: Node) -> bool:
    """For a node whose result has the type of its first input."""
    match node.param:
        case ops.ReshapeParam() | ops.ExpandParam() | ops.PadParam():
            return True
        case ops.TransposeParam(perm):
            return list(perm) == sorted(perm)
        case ops.SliceParam(starts, steps):
            return all(start == 0 for start in starts) and all(step == 1 for step in steps)
        case ops.ConcatParam():
            return len(node.inputs) == 1
        case ops.ReduceParam(kind):
            return kind not in (ReduceKind.ARG_MAX, ReduceKind.ARG_MIN)
        case ops.PoolParam(window=window):
            return set(window.kernel + window.strides) == {1} and set(window.pad_before) == {0}
        case ops.ResizeParam(scales=scales):
            return all(scale in (0, 1) for scale in scales)
    return False


def remove_identity(build: Builder, node: Node) -> Value | None:
    if node.inputs and node.inputs[0].type == node.output.type and _keeps_its_input(node):
        return node.inputs[0]
    return None


def _clears_a_sign(build: Builder, node: Node, x: Value, neutral: Array) -> bool:
    """Adding +0 makes -0 into +0, which a later division can tell."""
    fn = function_of(node)
    if fn not in (Fn.ADD, Fn.SUB) or not x.dtype.is_float or is_linear(x.producer):
        return False
    if np.all(np.signbit(neutral) == (fn == Fn.ADD)):
        return False
    return is_noisy(build.graph, x) or not may_round(build.graph, node.output)


def remove_neutral_arithmetic(build: Builder, node: Node) -> Value | None:
    fn = function_of(node)
    if fn is None:
        return None
    if fn in _IDENTITIES and (found := with_constant(node, fn)):
        is_neutral = (found[1] == _IDENTITIES[fn]).all()
        return found[0] if is_neutral and not _clears_a_sign(build, node, *found) else None
    match arguments(node, Fn.CLIP):
        case [x, low, high] if (scalar_of(low), scalar_of(high)) == (-math.inf, math.inf):
            return x
    match arguments(node, Fn.CAST):
        case [x] if x.dtype == node.output.dtype:
            return x
    return None


def merge_reshapes(build: Builder, node: Node) -> Value | None:
    if isinstance(node.param, ops.ReshapeParam) and (
        inner := made_by(node.inputs[0], ops.ReshapeParam)
    ):
        return build.reshape(inner[1][0], node.output.shape)
    return None


def merge_slices(build: Builder, node: Node) -> Value | None:
    """Exporters cut one axis at a time, and each cut is a copy."""
    if not isinstance(outer := node.param, ops.SliceParam) or not node.inputs[0].is_private:
        return None
    if not (found := made_by(node.inputs[0], ops.SliceParam)):
        return None
    inner, (x,) = found
    starts, steps = list(inner.starts), list(inner.steps)
    for axis, cut in enumerate(zip(outer.starts, outer.steps, outer.sizes, strict=True)):
        if (starts[axis], steps[axis], inner.sizes[axis]) == (0, 1, x.shape[axis]):
            starts[axis], steps[axis] = cut[:2]
        elif cut != (0, 1, inner.sizes[axis]):
            return None  # One cut of this axis would not notice if the second left the first.
    return build.add(ops.SliceParam(tuple(starts), tuple(steps), outer.sizes), x)


def drop_empty_parts(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.ConcatParam):
        return None
    parts = [part for part in node.inputs if part.shape[node.param.axis] != 0]
    return build.add(node.param, *parts) if 0 < len(parts) < len(node.inputs) else None


def broadcast_instead_of_expand(build: Builder, node: Node) -> Value | None:
    """An element-wise op broadcasts for free. What it then leaves unexpanded is expanded last."""
    if not isinstance(node.param, ops.ElementwiseParam):
        return None
    expands = [made_by(value, ops.ExpandParam) for value in node.inputs]
    if not any(expands):
        return None
    operands = [e[1][0] if e else value for e, value in zip(expands, node.inputs, strict=True)]
    return build.expand(build.add(node.param, *operands), node.output.shape)


def gather_before_expand(build: Builder, node: Node) -> Value | None:
    """Indices that are repeated, as for each head of an attention, are looked up once."""
    if not isinstance(node.param, ops.GatherParam):
        return None
    table, indices = node.inputs
    if 0 in indices.shape or not (found := made_by(indices, ops.ExpandParam)):
        return None
    once = build.add(node.param, table, build.with_rank(found[1][0], indices.rank))
    return build.expand(once, node.output.shape)


def slice_instead_of_gather(build: Builder, node: Node) -> Value | None:
    """A slice is often a view."""
    if not isinstance(node.param, ops.GatherParam):
        return None
    (x, indices), axis = node.inputs, node.param.axis
    index, size = scalar_of(indices), x.shape[axis]
    # An end of the axis is missing only if the tensor is empty, which a slice refuses too.
    known = max(dims.lower(size), 1)
    if index is None or size == 0 or not -known <= index < known:
        return None
    row = build.narrow(x, axis, int(index) + (size if index < 0 else 0), 1)
    return build.reshape(row, replaced(x.shape, axis, *indices.shape))


RULES = (
    remove_identity,
    remove_neutral_arithmetic,
    merge_reshapes,
    merge_slices,
    drop_empty_parts,
    broadcast_instead_of_expand,
    gather_before_expand,
    slice_instead_of_gather,
)
