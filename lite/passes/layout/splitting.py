"""Cuts a dense layer where its result is cut, as when queries, keys and values share a matrix."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lite import ops
from lite.ir import dims
from lite.ir.graph import Node, Value
from lite.ir.types import Array
from lite.ops.builder import Builder
from lite.ops.panels import PANEL
from lite.passes.analysis.axes import inverse, permuted
from lite.passes.analysis.queries import has_own_weights, made_by, typical_size
from lite.passes.layout.channels import operands_for_outputs

# With fewer rows, copying the parts costs less than handing the threads a layer for each.
_FEWEST_ROWS = 32


def _behind(value: Value, kind: type) -> Value:
    found: tuple[object, list[Value]] | None = made_by(value, kind)
    return found[1][0] if found and found[1][0].is_private else value


def _channels(node: Node, perm: tuple[int, ...], result: Value) -> Array | None:
    """The channels of `result` that a slice takes, once that is reshaped and permuted."""
    if not isinstance(node.param, ops.SliceParam):
        return None
    shape, starts, steps, sizes = (
        permuted(each, inverse(perm))
        for each in (node.inputs[0].shape, node.param.starts, node.param.steps, node.param.sizes)
    )
    firsts = (a for a in range(len(shape)) if dims.product(shape[a:]) == result.shape[-1])
    if (first := next(firsts, None)) is None or sizes[:first] != shape[:first]:
        return None
    if any(start != 0 for start in starts[:first]) or set(steps) != {1}:
        return None
    channels = np.arange(dims.typical(result.shape[-1]))
    if dims.symbols_of([*shape[first:], *starts[first:], *sizes[first:]]):
        return None
    cuts = zip(map(dims.typical, starts[first:]), map(dims.typical, sizes[first:]), strict=True)
    parts = channels.reshape([dims.typical(size) for size in shape[first:]])
    taken = parts[tuple(slice(start, start + size) for start, size in cuts)].ravel()
    return taken if taken.size and taken.size % PANEL == 0 else None


def split_dense(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.SliceParam) or (whole := node.inputs[0]).is_output:
        return None
    unturned = _behind(whole, ops.TransposeParam)
    turned = made_by(whole, ops.TransposeParam) if unturned is not whole else None
    perm = turned[0].perm if turned else tuple(range(whole.rank))
    result = _behind(unturned, ops.ReshapeParam)
    if not (layer := result.producer) or not (found := made_by(result, ops.DenseParam)):
        return None
    dense, (x, _, *extras) = found
    if not has_own_weights(layer) or any(e.data is None for e in extras):
        return None
    if typical_size(result) < _FEWEST_ROWS * dense.channels:
        return None
    parts = {user: _channels(user, perm, result) for user in whole.users}
    counts = [len(part) for part in parts.values() if part is not None]
    if (taken := parts[node]) is None or len(counts) < len(parts) or sum(counts) > dense.channels:
        return None
    build.name = layer.name
    part = build.add(replace(dense, channels=len(taken)), x, *operands_for_outputs(layer, taken))
    return build.transpose(build.reshape(part, permuted(node.output.shape, inverse(perm))), perm)
