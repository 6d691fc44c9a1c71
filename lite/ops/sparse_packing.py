"""Lays a matrix out for `sparse_dense`. Only the converter needs this."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lite.ir.types import Array
from lite.ops.sparse import BLOCK, STRIP, SparseDenseParam


class SparseWeights(NamedTuple):
    """In the order of the op's inputs."""

    values: Array
    places: Array
    pairs: Array


def _pack_block(block: Array) -> tuple[Array, Array, Array, Array]:
    """The values and places of one strip's block, and each pair's steps and channels."""
    by_channel = np.pad(block.T, [(0, block.shape[1] % 2), (0, 0)])
    counts = np.count_nonzero(by_channel, axis=1)
    # Neighbours in this order need little padding, and a CPU can guess where their loops end.
    channels = np.argsort(-counts, kind="stable").reshape(-1, 2)
    steps = counts[channels[:, 0]]
    places = np.argsort(by_channel == 0, axis=1, kind="stable")
    values = np.take_along_axis(by_channel, places, 1)
    is_stored = np.arange(len(block)) < steps[:, None]
    values, places = (each[channels].swapaxes(1, 2)[is_stored] for each in (values, places))
    return values, places, steps, channels


def pack_sparse(matrix: Array) -> SparseWeights:
    """From [depth, channels]. A strip's steps lie together, in the order in which they are read."""
    depth, width = matrix.shape
    pairs = np.empty(SparseDenseParam(width, depth).pairs_shape, np.int32)
    all_values, all_places, total = [], [], 0
    for column in range(0, width, STRIP):
        for index, row in enumerate(range(0, depth, BLOCK)):
            block = matrix[row : row + BLOCK, column : column + STRIP].astype(np.float32)
            values, places, steps, channels = _pack_block(block)
            own = pairs[index, column // 2 : (column + STRIP) // 2]
            own[:, 0] = total + steps.cumsum() - steps
            own[:, 1] = channels[:, 0] | channels[:, 1] << 8 | steps << 16
            total += len(values)
            all_values.append(values)
            all_places.append(places.astype(np.uint8))
    return SparseWeights(np.concatenate(all_values), np.concatenate(all_places), pairs)
