"""Ops that move elements. They also work on arrays of symbolic dimensions."""

from __future__ import annotations

from typing import Any

import numpy as np

from lite import ops
from lite.errors import LiteError
from lite.ir.types import Array, fixed
from lite.kernels.reference.table import definition


@definition("reshape")
def reshape(param: ops.ReshapeParam, x: Array) -> Array:
    return x.reshape(fixed(param.shape))


@definition("transpose")
def transpose(param: ops.TransposeParam, x: Array) -> Array:
    return x.transpose(param.perm)


@definition("slice")
def slice_(param: ops.SliceParam, x: Array) -> Array:
    sizes = fixed(param.sizes)
    if 0 in sizes:
        return np.empty(sizes, x.dtype)
    for axis, (start, step) in enumerate(zip(fixed(param.starts), param.steps, strict=True)):
        last = start + step * (sizes[axis] - 1)
        if min(start, last) < 0 or max(start, last) >= x.shape[axis]:
            raise LiteError(f"the slice leaves axis {axis}, of size {x.shape[axis]}")
        x = x[(slice(None),) * axis + (slice(start, None, step),)]
    index: Any = (*map(slice, sizes), ...)
    return np.asarray(x[index])


@definition("expand")
def expand(param: ops.ExpandParam, x: Array) -> Array:
    return np.broadcast_to(x, fixed(param.shape))


@definition("concat")
def concat(param: ops.ConcatParam, *parts: Array) -> Array:
    return np.concatenate(parts, param.axis)


@definition("pad")
def pad(param: ops.PadParam, x: Array, fill: Array) -> Array:
    if x.ndim == 0:
        return x
    widths = list(zip(fixed(param.before), fixed(param.after), strict=True))
    if param.mode == ops.PadMode.CONSTANT:
        return np.pad(x, widths, constant_values=fill.reshape(()))
    mode: Any = param.mode.name.lower()
    return np.asarray(np.pad(x, widths, mode))


def checked_indices(indices: Array, size: int) -> Array:
    outside = indices[(indices < -size) | (indices >= size)]
    if outside.size:
        raise LiteError(f"index {outside[0]} is out of range for an axis of size {size}")
    return indices


@definition("gather")
def gather(param: ops.GatherParam, x: Array, indices: Array) -> Array:
    return np.take(x, checked_indices(indices, x.shape[param.axis]), param.axis)


_COMBINE: dict[ops.ScatterKind, np.ufunc] = {
    ops.ScatterKind.ADD: np.add,
    ops.ScatterKind.MUL: np.multiply,
    ops.ScatterKind.MAX: np.maximum,
    ops.ScatterKind.MIN: np.minimum,
}


@definition("scatter")
def scatter(param: ops.ScatterParam, x: Array, indices: Array, updates: Array) -> Array:
    result, rows = x.copy(), checked_indices(indices, len(x))
    if param.kind == ops.ScatterKind.REPLACE:
        result[rows] = updates
    else:
        _COMBINE[param.kind].at(result, rows, updates)
    return result


@definition("bit_cast")
def bit_cast(param: ops.BitCastParam, x: Array) -> Array:
    return x.view(param.dtype.numpy)
