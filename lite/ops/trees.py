"""Ensembles of decision trees.

A node is three int32s: a column, a bound and a child. It leads to the node `child`, or to the one
after that if the row's key in `column` exceeds the bound, as an unsigned number. A key orders as
its float does. Feature f has columns 2f + 1 and 2f + 2, where a NaN is the least key and the
greatest. Column 0 is always 0, so a leaf reads it, is its own child, and has the index of its
values for a bound.

A tree is three int32s too: its root, its depth, and the first target that its leaves add to.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lite.ir.conditions import require, require_at_most
from lite.ir.op import op
from lite.ir.types import Array, DType, TensorType
from lite.ops.checks import require_float32


@dataclass(frozen=True)
class TreeEnsembleParam:
    """For each row of features, the sums of the leaves that it reaches, in the trees' order.

    The inputs are the rows, the nodes, the trees, and the leaves' values, [leaves, width].
    """

    targets: int


@op("tree_ensemble", TreeEnsembleParam)
def tree_ensemble(
    param: TreeEnsembleParam,
    x: TensorType,
    nodes: TensorType,
    trees: TensorType,
    leaves: TensorType,
) -> TensorType:
    require_float32(x, leaves)
    require(x.rank == leaves.rank == 2, f"the rows {x} and the leaves {leaves} must be matrices")
    for table in (nodes, trees):
        require((table.dtype, table.shape[1:]) == (DType.INT32, (3,)), f"{table} holds no trees")
    require_at_most(leaves.shape[1], param.targets, "the leaves have more values than targets")
    return x.with_shape((x.shape[0], param.targets))


def keys_of(x: Array, nan: int = 0) -> Array:
    """The uint32 key of each float32. The two zeros have the same one."""
    bits = np.ascontiguousarray(x).view(np.uint32)
    size, middle = bits & np.uint32(0x7FFFFFFF), np.uint32(1 << 31)
    keys = np.where(bits >= middle, middle - size, middle + size)
    return np.where(np.isnan(x), np.uint32(nan), keys)
