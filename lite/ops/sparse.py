"""A dense layer that holds only the weights that are not zero."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lite.errors import LiteError
from lite.ir.conditions import require, require_equal
from lite.ir.op import op
from lite.ir.types import Array, DType, TensorType
from lite.ops.checks import require_float32
from lite.ops.elementwise import Step, with_epilogue

STRIP, BLOCK = 64, 128  # Of channels, and of the depth.
MAX_SIZE = 1 << 22


@dataclass(frozen=True)
class SparseDenseParam:
    """`dense`, on a depth x `channels` matrix that is mostly zeros. docs/format.md has its layout.

    The zeros still count, so an infinity or a NaN that meets one gives a NaN.
    """

    channels: int
    depth: int
    epilogue: tuple[Step, ...] = ()

    @property
    def pairs_shape(self) -> tuple[int, int, int]:
        return -(-self.depth // BLOCK), -(-self.channels // 2), 2


@op("sparse_dense", SparseDenseParam)
def sparse_dense(
    param: SparseDenseParam,
    x: TensorType,
    values: TensorType,
    places: TensorType,
    pairs: TensorType,
    *extras: TensorType,
) -> TensorType:
    require_float32(x, values)
    require(x.rank >= 1, "cannot multiply a scalar by a matrix")
    require(
        all(0 < size <= MAX_SIZE for size in (param.channels, param.depth))
        and values.shape[1:] == (2,)
        and places == TensorType(DType.UINT8, values.shape)
        and pairs == TensorType(DType.INT32, param.pairs_shape),
        f"{values}, {places} and {pairs} are not the layer's sparse weights",
    )
    require_equal(x.shape[-1], param.depth, "the input's channels do not match the weights")
    return with_epilogue(x.with_shape((*x.shape[:-1], param.channels)), param.epilogue, extras)


def unpack_sparse(param: SparseDenseParam, values: Array, places: Array, pairs: Array) -> Array:
    """The whole matrix."""
    try:
        firsts, words = pairs.reshape(-1, 2).T
        counts = words >> 16 & 0xFF
        owners = np.repeat(np.arange(counts.size), counts)
        steps = np.arange(owners.size) + (firsts - counts.cumsum() + counts)[owners]
        block, pair = np.divmod(owners[:, None], pairs.shape[1])
        channels = 2 * pair // STRIP * STRIP + (words[owners, None] >> np.array([0, 8]) & 0xFF)
        matrix, kept = np.zeros((param.depth, param.channels), np.float32), values[steps] != 0
        matrix[(block * BLOCK + places[steps])[kept], channels[kept]] = values[steps][kept]
    except (IndexError, TypeError, ValueError):
        raise LiteError("the sparse weights are damaged") from None
    return matrix
