"""Weights as 8 or 16 bits and a scale for each channel. `axes` are those that share a scale."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lite.ir.storage import blocks, computed, release
from lite.ir.types import Array
from lite.kernels.reference import quantized as reference

Axes = tuple[int, ...]

# float16 keeps all its digits for the weights that matter, if a channel's largest is in here.
_FLOAT16_RANGE = (2.0**-8, 2.0**15)
# What float32's roundings leave between a dequantized weight and its point of the grid.
_GRID_TOLERANCE = 2.0**-21
_GRID_PROBE = 24
_ANY_COUNT = np.arange(1.0, 256)


@dataclass(frozen=True)
class QuantizedWeights:
    """Stands for (values + offsets) * scales. Those two keep the rank, or are scalars."""

    values: Array
    scales: Array = field(default_factory=lambda: np.ones((), np.float32))
    offsets: Array | None = None


def _peaks(weights: Array, axes: Axes) -> Array:
    shape = [1 if axis in axes else size for axis, size in enumerate(weights.shape)]
    peaks = np.zeros(shape, np.float32)
    for block in blocks(weights):
        own = peaks[tuple(slice(None) if axis in axes else cut for axis, cut in enumerate(block))]
        np.maximum(own, np.abs(weights[block]).max(axes, keepdims=True), out=own)
    return peaks


def _rounded(weights: Array, scales: Array) -> QuantizedWeights:
    return QuantizedWeights(
        computed(lambda x, y: np.rint(x / y), weights, scales, dtype=np.int8), scales
    )


def to_int8(weights: Array, axes: Axes) -> QuantizedWeights:
    scales = np.maximum(_peaks(weights, axes) / np.float32(127), np.finfo(np.float32).tiny)
    return _rounded(weights, scales)


def to_small_pairs(matrices: Array) -> QuantizedWeights:
    """int8 for [groups, taps, inputs, outputs], where no two neighbours in depth add up past 128.

    That costs about a third of a bit. CPUs without dot products multiply them a quarter faster.
    """
    groups, _, _, outputs = matrices.shape
    flat = matrices.reshape(groups, 1, -1, outputs)
    peaks = _peaks(flat, (2,)).astype(np.float64)
    for block in blocks(flat, (0, 3)):
        pairs = flat[block][:, :, :-1:2].astype(np.float64) + flat[block][:, :, 1::2]
        peaks[block] = np.maximum(peaks[block], np.abs(pairs).max(2, keepdims=True, initial=0))
    scales = np.maximum(peaks / 127, np.finfo(np.float32).tiny).astype(np.float32)
    return _rounded(matrices, scales)


def float16_scales(peaks: Array) -> Array | None:
    """Powers of two that bring channels with these peaks into float16's range, if any is not."""
    if np.all((peaks == 0) | ((peaks >= _FLOAT16_RANGE[0]) & (peaks <= _FLOAT16_RANGE[1]))):
        return None
    return np.asarray(np.ldexp(np.float32(1), np.maximum(np.frexp(peaks)[1] - 1, -126)))


def to_float16(weights: Array, axes: Axes) -> QuantizedWeights:
    if (scales := float16_scales(_peaks(weights, axes))) is None:
        return QuantizedWeights(computed(np.asarray, weights, dtype=np.float16))
    return QuantizedWeights(computed(np.divide, weights, scales, dtype=np.float16), scales)


def to_small_float16(weights: Array, axes: Axes) -> QuantizedWeights:
    """Each channel's largest is from 1/2 to 1, so that float16 can hold sums of its products."""
    exponents = np.clip(np.frexp(_peaks(weights, axes))[1], -126, 127)
    scales = np.asarray(np.ldexp(np.float32(1), exponents))
    return QuantizedWeights(computed(np.divide, weights, scales, dtype=np.float16), scales)


def to_bfloat16(weights: Array) -> QuantizedWeights:
    return QuantizedWeights(computed(reference.to_bfloat16, weights, dtype=np.uint16))


def _on_grid(ratios: Array, levels: Array) -> Array:
    points = ratios * levels
    return np.asarray(
        (np.abs(points - np.rint(points)) <= _GRID_TOLERANCE * np.abs(points)).all(-1)
    )


def _in_steps(weights: Array, steps: Array) -> Array:
    return np.asarray(np.rint(weights / np.where(steps > 0, steps, np.inf).astype(np.float64)))


def _levels(rows: Array, counts: Iterable[Array]) -> Array | None:
    """For each row, the first count of steps from zero to its peak that meets all its weights."""
    ratios = rows / np.maximum(np.abs(rows).max(-1, keepdims=True).astype(np.float64), 1e-300)
    levels, pending = np.zeros(len(rows)), np.arange(len(rows))
    for each in counts:
        count = np.broadcast_to(each, len(rows))[:, None]
        likely = pending[_on_grid(ratios[pending, :_GRID_PROBE], count[pending])]
        found = likely[_on_grid(ratios[likely], count[likely])]
        levels[found] = count[found, 0]
        pending = pending[levels[pending] == 0]
        if not len(pending):
            return levels
    return None


def exact_int8(weights: Array, axes: Axes, steps: Array | None = None) -> QuantizedWeights | None:
    """The integers that these weights were dequantized from, if there are such.

    `steps` are each channel's, from their type. Without them the grid is searched for, since some
    sources round their float weights and do not say so.
    """
    others = [axis for axis in range(weights.ndim) if axis not in axes]
    shape = [1 if axis in axes else size for axis, size in enumerate(weights.shape)]
    values, (scales, offsets) = np.empty(weights.shape, np.int8), np.zeros((2, *shape), np.float32)
    for block in blocks(weights, others):
        part = _exact_channels(weights[block], axes, None if steps is None else steps[block])
        if part is None:
            release(weights)
            return None
        values[block], scales[block], offsets[block] = part
    return QuantizedWeights(values, scales, offsets if offsets.any() else None)


def _exact_channels(
    weights: Array, axes: Axes, steps: Array | None
) -> tuple[Array, Array, Array] | None:
    last = tuple(range(-len(axes), 0))
    moved = np.moveaxis(weights, axes, last)
    # One channel rules out most float weights, at almost no cost.
    first = moved[(0,) * (weights.ndim - len(axes))].reshape(1, -1)
    if not np.isfinite(first).all() or not _could_be_on_grid(first):
        return None
    if not np.isfinite(weights).all():
        return None
    peaks = _peaks(weights, axes)
    counts = _ANY_COUNT if steps is None else [np.maximum(_in_steps(peaks, steps), 1).reshape(-1)]
    levels = _levels(moved.reshape(-1, first.size), counts)
    if levels is None:
        return None
    scales = np.where(peaks > 0, peaks / levels.reshape(peaks.shape), 1)
    integers = np.rint(weights / scales)
    low, high = integers.min(axes, keepdims=True), integers.max(axes, keepdims=True)
    if (high - low).max() > 255 or scales.min() < np.finfo(np.float32).tiny:
        return None
    offsets = int8_offsets(low, high)
    return integers - offsets, scales, offsets


def as_typed(weights: Array, axes: Axes, steps: Array | None) -> QuantizedWeights | None:
    """On the grid of these steps, or with none in float16, if that changes not one bit."""
    with np.errstate(all="ignore"):
        if steps is None:
            halves = weights.astype(np.float16)
            return QuantizedWeights(halves) if np.array_equal(halves, weights) else None
        integers, steps = _in_steps(weights, steps).astype(np.float32), steps.astype(np.float32)
        low, high = integers.min(axes, keepdims=True), integers.max(axes, keepdims=True)
        if not np.array_equal(integers * steps, weights) or not (high - low).max() <= 255:
            return None
    offsets = int8_offsets(low, high)
    values = (integers - offsets).astype(np.int8)
    return QuantizedWeights(values, steps, offsets if offsets.any() else None)


def int8_offsets(low: Array, high: Array) -> Array:
    """The least that must come off integers in this range for them to fit int8."""
    return np.asarray(np.maximum(high - 127, 0) + np.minimum(low + 128, 0))


def _could_be_on_grid(row: Array) -> bool:
    ratios = row[:, :_GRID_PROBE].astype(np.float64) / max(float(np.abs(row).max()), 1e-300)
    return bool(_on_grid(ratios, _ANY_COUNT[:, None]).any())
