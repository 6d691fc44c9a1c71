"""Ensembles of decision trees."""

from __future__ import annotations

import numpy as np

from lite.errors import LiteError
from lite.ir.types import Array
from lite.kernels.reference.table import definition
from lite.ops import TreeEnsembleParam
from lite.ops.trees import keys_of


@definition("tree_ensemble")
def tree_ensemble(
    param: TreeEnsembleParam, x: Array, nodes: Array, trees: Array, leaves: Array
) -> Array:
    keys = np.zeros((len(x), 1 + 2 * x.shape[1]), np.uint32)
    keys[:, 1::2], keys[:, 2::2] = keys_of(x), keys_of(x, nan=2**32 - 1)
    column, bound, child = nodes.view(np.uint32).T
    sums, rows = np.zeros((len(x), param.targets), np.float32), np.arange(len(x))
    try:
        for root, depth, first in trees.view(np.uint32).tolist():
            at = np.full(len(x), root)
            for _ in range(min(depth, len(nodes))):
                at = child[at] + (keys[rows, column[at]] > bound[at])
            sums[:, first + np.arange(leaves.shape[1])] += leaves[bound[at]]
    except IndexError:
        raise LiteError("the trees are damaged") from None
    return sums
