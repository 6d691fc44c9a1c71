"""Convolution and pooling of channels-first tensors."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.products import in_panels
from lite.ir import dims
from lite.ir.conditions import require, require_equal
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import fixed
from lite.ops import (
    ConvParam,
    ConvTransposeParam,
    DepthwiseConvParam,
    Fn,
    PoolKind,
    PoolParam,
    ReduceKind,
    Window,
)


def with_total_padding(window: Window, totals: Sequence[Dim], extra_at_end: bool) -> Window:
    """Shares each axis's padding between its ends."""
    less = tuple(total // 2 for total in totals)
    more = tuple(dims.ceil_div(total, 2) for total in totals)
    before, after = (less, more) if extra_at_end else (more, less)
    return dataclasses.replace(window, pad_before=before, pad_after=after)


def with_same_padding(window: Window, x: Value, extra_at_end: bool) -> Window:
    """Pads so that the output's size is the input's over the stride, rounded up."""
    totals = []
    for axis, (size, stride) in enumerate(zip(x.shape[2:], window.strides, strict=True)):
        covered = (dims.ceil_div(size, stride) - 1) * stride + window.extent(axis)
        totals.append(dims.maximum(covered - size, 0))
    return with_total_padding(window, totals, extra_at_end)


def conv(
    b: SourceBuilder, x: Value, weights: Value, bias: Value | None, window: Window, groups: int
) -> Value:
    """`weights` are [outputs, inputs / groups, *kernel]."""
    outputs, inputs, *kernel = fixed(weights.shape)
    require(groups > 0 and outputs % groups == 0, f"{groups} groups do not divide {outputs}")
    require_equal(x.shape[1], inputs * groups, "the input's channels do not match the weights")
    require(tuple(kernel) == window.kernel, "the kernel's shape differs from the weights'")
    param: object
    if groups == outputs and inputs == 1:
        param = DepthwiseConvParam(window, outputs)
        matrices = b.transpose(b.reshape(weights, (outputs, window.taps)), (1, 0))
    else:
        param = ConvParam(window, outputs, groups)
        grouped = b.reshape(weights, (groups, outputs // groups, inputs, window.taps))
        matrices = b.transpose(grouped, (0, 3, 2, 1))
        matrices = b.reshape(matrices, (groups, window.taps * inputs, outputs // groups))
    return _biased(b, b.add(param, b.channels_last(x), in_panels(b, matrices)), bias)


def conv_transpose(
    b: SourceBuilder, x: Value, weights: Value, bias: Value | None, window: Window, groups: int
) -> Value:
    """`weights` are [inputs, outputs / groups, *kernel]."""
    inputs, outputs, *kernel = fixed(weights.shape)
    require(groups > 0 and inputs % groups == 0, f"{groups} groups do not divide {inputs}")
    require_equal(x.shape[1], inputs, "the input's channels do not match the weights")
    require(tuple(kernel) == window.kernel, "the kernel's shape differs from the weights'")
    rows, columns = window.taps // kernel[-1], kernel[-1]
    grouped = b.reshape(weights, (groups, inputs // groups, outputs, rows, columns))
    matrices = b.transpose(grouped, (0, 3, 1, 4, 2))
    matrices = b.reshape(matrices, (groups, rows * inputs // groups, columns * outputs))
    param = ConvTransposeParam(window, outputs * groups, groups)
    return _biased(b, b.add(param, b.channels_last(x), in_panels(b, matrices)), bias)


def _biased(b: SourceBuilder, result: Value, bias: Value | None) -> Value:
    if bias is not None:
        require(bias.rank == 1, f"the bias must be a vector, got {bias.type}")
        require_equal(bias.shape[0], result.shape[-1], "the bias does not match the channels")
        result = b.apply(Fn.ADD, result, b.folded(bias))
    return b.channels_first(result)


def pool(b: SourceBuilder, x: Value, kind: PoolKind, window: Window, ceil_mode: bool) -> Value:
    return b.channels_first(b.add(PoolParam(kind, window, ceil_mode), b.channels_last(x)))


def global_pool(b: SourceBuilder, x: Value, kind: ReduceKind) -> Value:
    require(x.rank >= 2, f"pooling needs a batch and channels, got {x.type}")
    return b.channels_first(b.reduce(kind, b.channels_last(x), range(1, x.rank - 1)))
