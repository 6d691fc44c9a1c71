"""Reading regions and points of an image."""

from __future__ import annotations

import math

import numpy as np

from lite.errors import LiteError
from lite.ir.types import Array
from lite.kernels.reference.movement import checked_indices
from lite.kernels.reference.table import definition
from lite.ops import GridSampleParam, RoiAlignParam

_MAX_SAMPLES = 4096


def _taps(start: float, length: float, bins: int, samples: int, size: int) -> tuple[Array, Array]:
    """Along one axis, the pixels that each bin reads and their weights, as [bins, 2 * samples]."""
    step = length / bins
    if not (math.isfinite(start) and abs(samples or step) <= _MAX_SAMPLES and math.isfinite(step)):
        raise LiteError(f"a region is not finite, or needs over {_MAX_SAMPLES} samples a bin side")
    samples = samples or max(math.ceil(step), 0)
    at = start + (np.arange(bins)[:, None] + (np.arange(samples) + 0.5) / samples) * step
    is_inside, at = (at >= -1) & (at <= size), at.clip(0, size - 1)
    low = np.floor(at)
    pixels = np.hstack([low, np.minimum(low + 1, size - 1)]).astype(np.int64)
    return pixels, np.hstack([(1 - (at - low)) * is_inside, (at - low) * is_inside])


@definition("roi_align")
def roi_align(param: RoiAlignParam, x: Array, regions: Array, images: Array) -> Array:
    result = np.zeros((len(regions), param.height, param.width, x.shape[3]), np.float32)
    for index, image in enumerate(checked_indices(images, len(x))):
        left, top, width, height = regions[index].tolist()
        rows, row_weights = _taps(top, height, param.height, param.samples, x.shape[1])
        columns, column_weights = _taps(left, width, param.width, param.samples, x.shape[2])
        if rows.size and columns.size:
            weights = np.multiply.outer(row_weights, column_weights)[..., None]
            terms = x[image][rows][:, :, columns] * weights
            result[index] = terms.max((1, 3)) if param.takes_max else 4 * terms.mean((1, 3))
    return result


@definition("grid_sample")
def grid_sample(param: GridSampleParam, x: Array, rows: Array, columns: Array) -> Array:
    framed = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))

    def taps(at: Array, size: int) -> list[tuple[Array, Array]]:
        low = np.floor(at)
        pixels = (np.nan_to_num(low + step).clip(-1, size).astype(np.int64) for step in (0, 1))
        return list(zip(pixels, (1 - (at - low), at - low), strict=True))

    result = np.zeros((*rows.shape, x.shape[3]), np.float32)
    for row, height in taps(rows, x.shape[1]):
        for column, width in taps(columns, x.shape[2]):
            pixels = framed[np.arange(len(x))[:, None], row + 1, column + 1]
            result += pixels * (height * width)[..., None]
    return result
