"""The structs of `common.cuh` with which kernels turn indices into offsets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

Divisor = tuple[int, int, int]
Walk = tuple[int, int, tuple[tuple[Divisor, int], ...]]


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


@lru_cache(4096)
def divisor(value: int) -> Divisor:
    """Exact for every dividend below 2**31 (Granlund and Montgomery). Zero divides as one does."""
    shift = max(value - 1, 0).bit_length()
    return value, (2**32 * (2**shift - value) // value if value else 0) + 1, shift


def strides_of(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


def merged_axes(shape: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """The fewest (size, stride) pairs that visit the same offsets in the same order."""
    axes: list[tuple[int, int]] = []
    for size, stride in zip(shape, strides, strict=True):
        if axes and size != 1 and axes[-1][1] == size * stride:
            axes[-1] = axes[-1][0] * size, stride
        elif size != 1:
            axes.append((size, stride))
    return axes


def walk(shape: Sequence[int], strides: Sequence[int]) -> Walk:
    (_, outer_stride), *inner = merged_axes(shape, strides) or [(1, 0)]
    return outer_stride, len(inner), tuple((divisor(size), stride) for size, stride in inner[::-1])


def broadcast_strides(own: Sequence[int], shape: Sequence[int], unit: int = 1) -> list[int]:
    """Those of a tensor of shape `own` stretched to `shape`, whose items are `unit` long."""
    strides = [0 if n == 1 else unit * s for n, s in zip(own, strides_of(own), strict=True)]
    return [0] * (len(shape) - len(own)) + strides
