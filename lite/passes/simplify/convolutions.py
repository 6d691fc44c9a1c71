"""Simpler forms of convolutions and matrix multiplications."""

from __future__ import annotations

import math
import operator
from dataclasses import replace

import numpy as np

from lite import ops
from lite.ir import dims
from lite.ir.graph import Node, Value, constant, moved_constant
from lite.ir.types import Array, DType
from lite.ops.builder import Builder
from lite.ops.panels import pack, unpack
from lite.ops.quantized import Operands, QuantizedParam
from lite.passes.analysis.float16 import float16_source
from lite.passes.analysis.queries import is_padded, made_by, scalar_of

# A depthwise kernel's vectors run along the groups, and a GEMM's along one group's outputs.
_FEWEST_GROUPS, _MOST_COPIES = 4, 7
_LONG_FILTER = 12
_MOST_PHASES = 64  # Of every so many products, all but one are with a zero.


def absorb_zero_padding(build: Builder, node: Node) -> Value | None:
    """Not for pooling, where a window's own padding does not count as zeros."""
    zero: float | None = 0
    if isinstance(node.param, QuantizedParam):
        zero_point = Operands.of(node.param, node.inputs).zero
        zero = scalar_of(zero_point) if zero_point and node.param.window.kernel else None
    elif not isinstance(node.param, ops.ConvParam | ops.DepthwiseConvParam):
        return None
    found = made_by(node.inputs[0], ops.PadParam)
    if not found or zero is None:
        return None
    pad, (x, fill) = found
    is_spatial = all(side[axis] == 0 for side in (pad.before, pad.after) for axis in (0, -1))
    if pad.mode != ops.PadMode.CONSTANT or scalar_of(fill) != zero or not is_spatial:
        return None
    window = node.param.window
    before = tuple(a + b for a, b in zip(window.pad_before, pad.before[1:-1], strict=True))
    after = tuple(a + b for a, b in zip(window.pad_after, pad.after[1:-1], strict=True))
    window = replace(window, pad_before=before, pad_after=after)
    return build.add(replace(node.param, window=window), x, *node.inputs[1:])


def dense_instead_of_pointwise_conv(build: Builder, node: Node) -> Value | None:
    param = node.param
    if not isinstance(param, ops.ConvParam) or param.groups != 1 or is_padded(param.window):
        return None
    if set(param.window.kernel + param.window.strides) != {1}:
        return None
    x, weights, *extras = node.inputs
    matrix = build.reshape(weights, weights.shape[1:])
    return build.add(ops.DenseParam(param.channels, param.epilogue), x, matrix, *extras)


def dense_instead_of_matmul(build: Builder, node: Node) -> Value | None:
    """For weights that were not yet known to be constant at import, such as a loop's."""
    if not isinstance(param := node.param, ops.MatMulParam) or node.output.dtype != DType.FLOAT32:
        return None
    x, weights, *extras = node.inputs
    weights = float16_source(weights) or weights
    if weights.data is None or weights.rank != 2 or not weights.data.size:
        return None
    order = (1, 0) if param.transpose_b else (0, 1)
    panels = moved_constant(weights, lambda matrix: pack(matrix.transpose(order)), weights.name)
    dense = ops.DenseParam(weights.data.shape[order[1]], param.epilogue)
    return build.add(dense, x, build.cast(panels, x.dtype), *extras)


def conv_instead_of_lone_filter(build: Builder, node: Node) -> Value | None:
    """One channel fills no vector, but a long row of taps does."""
    param = node.param
    if not isinstance(param, ops.DepthwiseConvParam) or param.channels != 1:
        return None
    if param.window.kernel[-1] < _LONG_FILTER:
        return None
    x, weights, *extras = node.inputs
    matrices = build.reshape(weights, (1, *weights.shape))
    return build.add(ops.ConvParam(param.window, 1, 1, param.epilogue), x, matrices, *extras)


def depthwise_over_repeated_channels(build: Builder, node: Node) -> Value | None:
    """For a depthwise convolution that makes a few channels of each."""
    param = node.param
    if not isinstance(param, ops.ConvParam) or param.groups < _FEWEST_GROUPS:
        return None
    x, weights, *extras = node.inputs
    weights = float16_source(weights) or weights
    copies = param.channels // param.groups
    if x.shape[-1] != param.groups or copies > _MOST_COPIES or weights.data is None:
        return None

    def by_channel(panels: Array) -> Array:
        return pack(unpack(panels, copies).transpose(1, 0, 2).reshape(-1, param.channels))

    repeated = build.expand(build.reshape(x, (*x.shape, 1)), (*x.shape, copies))
    return build.add(
        ops.DepthwiseConvParam(param.window, param.channels, param.epilogue),
        build.reshape(repeated, (*x.shape[:-1], param.channels)),
        build.cast(moved_constant(weights, by_channel, weights.name), x.dtype),
        *extras,
    )


def depthwise_instead_of_transposed(build: Builder, node: Node) -> Value | None:
    """With one channel to a group a GEMM idles. This filters the pixels with zeros between them."""
    param = node.param
    if not isinstance(param, ops.ConvTransposeParam) or param.groups < _FEWEST_GROUPS:
        return None
    (x, weights, *extras), window = node.inputs, param.window
    weights = float16_source(weights) or weights
    if not param.groups == param.channels == x.shape[-1] or weights.data is None:
        return None
    axes = range(len(window.kernel))
    before = tuple(window.extent(i) - 1 - window.pad_before[i] for i in axes)
    after = tuple(window.extent(i) - window.strides[i] - window.pad_after[i] for i in axes)
    if min(map(dims.lower, before + after)) < 0 or math.prod(window.strides) > _MOST_PHASES:
        return None

    def flipped(panels: Array) -> Array:
        return pack(unpack(panels, window.kernel[-1]).reshape(param.channels, -1).T[::-1])

    batch, *sizes, channels = x.shape
    apart = build.reshape(x, (batch, *(n for size in sizes for n in (size, 1)), channels))
    gaps = (0, *(n for stride in window.strides for n in (0, stride - 1)), 0)
    spread = build.add(ops.PadParam((0,) * len(gaps), gaps), apart, constant(np.zeros((), "f")))
    slide = replace(window, strides=(1,) * len(sizes), pad_before=before, pad_after=after)
    return build.add(
        ops.DepthwiseConvParam(slide, param.channels, param.epilogue),
        build.reshape(spread, (batch, *map(operator.mul, sizes, window.strides), channels)),
        build.cast(moved_constant(weights, flipped, weights.name), x.dtype),
        *extras,
    )


RULES = (
    absorb_zero_padding,
    dense_instead_of_pointwise_conv,
    dense_instead_of_matmul,
    conv_instead_of_lone_filter,
    depthwise_over_repeated_channels,
    depthwise_instead_of_transposed,
)
