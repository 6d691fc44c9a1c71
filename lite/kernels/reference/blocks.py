"""Layers with weights in blocks. They sum in float64."""

from __future__ import annotations

import numpy as np

from lite.ir.types import Array
from lite.kernels.reference.elementwise import apply_epilogue
from lite.kernels.reference.movement import checked_indices
from lite.kernels.reference.quantized import LEAST_STEP
from lite.kernels.reference.table import definition
from lite.ops import BlockDenseParam, BlockGatherParam, WeightOnlyDenseParam
from lite.ops.block_panels import unpack_blocks
from lite.ops.panels import PANEL
from lite.ops.weight_only import WORD_BITS


def rounded_in_blocks(x: Array, block: int) -> Array:
    """What int8 with a scale for each block makes of `x`."""
    depth = x.shape[-1]
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -depth % block)])
    blocks = padded.reshape(*x.shape[:-1], padded.shape[-1] // block, block)
    scales = np.maximum(np.abs(blocks).max(-1, keepdims=True) / np.float32(127), LEAST_STEP)
    codes = np.rint(blocks * (np.float32(1) / scales)).astype(np.float64)
    return np.asarray(codes * scales).reshape(padded.shape)[..., :depth]


@definition("block_dense")
def block_dense(param: BlockDenseParam, x: Array, weights: Array, *extras: Array) -> Array:
    matrix = unpack_blocks(param.format, weights, param.channels, param.depth).values()
    sums = rounded_in_blocks(x, param.format.block) @ matrix.T.astype(np.float64)
    return apply_epilogue(sums, param.epilogue, extras)


@definition("block_gather")
def block_gather(param: BlockGatherParam, weights: Array, indices: Array) -> Array:
    panels, lanes = np.divmod(
        checked_indices(indices, param.channels).ravel() % param.channels, PANEL
    )
    read, places = np.unique(panels, return_inverse=True)
    rows = unpack_blocks(param.format, weights[read], len(read) * PANEL, param.depth).values()
    return rows[places * PANEL + lanes].reshape(*indices.shape, param.depth)


@definition("weight_only_dense")
def weight_only_dense(
    param: WeightOnlyDenseParam, x: Array, weights: Array, *extras: Array
) -> Array:
    panels, blocks = weights.shape[:2]
    words = np.moveaxis(weights, 3, 1)  # [panel, channel, block, line]
    numbers = words[..., :2].view(np.float32)
    zero = numbers[..., 1:] if param.has_zero_points else np.float32(1 << param.bits - 1)
    shifted = words[..., 1 + param.has_zero_points :, None] >> np.arange(0, WORD_BITS, param.bits)
    codes = (shifted & (1 << param.bits) - 1).reshape(panels, PANEL, blocks, param.block)
    values = (codes.astype(np.float32) - zero) * numbers[..., :1]
    matrix = values.reshape(panels * PANEL, blocks * param.block)[: param.channels, : param.depth]
    return apply_epilogue(x @ matrix.T.astype(np.float64), param.epilogue, extras)
