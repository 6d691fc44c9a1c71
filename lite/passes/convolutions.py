"""Simpler forms of convolutions."""

from __future__ import annotations

from dataclasses import replace

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ops.builder import Builder
from lite.ops.panels import pack, unpack
from lite.passes.queries import made_by, scalar_of

# A depthwise kernel's vectors run along the groups, and a product's along one group's outputs.
_FEWEST_GROUPS, _MOST_COPIES = 4, 7


def is_padded(window: ops.Window) -> bool:
    return any(amount != 0 for amount in window.pad_before + window.pad_after)


def absorb_zero_padding(build: Builder, node: Node) -> Value | None:
    """Not for pooling, where a window's own padding does not count as zeros."""
    if not isinstance(node.param, ops.ConvParam | ops.DepthwiseConvParam):
        return None
    found = made_by(node.inputs[0], ops.PadParam)
    if not found:
        return None
    pad, (x, fill) = found
    is_spatial = all(side[axis] == 0 for side in (pad.before, pad.after) for axis in (0, -1))
    if pad.mode != ops.PadMode.CONSTANT or scalar_of(fill) != 0 or not is_spatial:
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


def depthwise_over_repeated_channels(build: Builder, node: Node) -> Value | None:
    """For a depthwise convolution that makes a few channels of each."""
    param = node.param
    if not isinstance(param, ops.ConvParam) or param.groups < _FEWEST_GROUPS:
        return None
    x, weights, *extras = node.inputs
    copies = param.channels // param.groups
    if x.shape[-1] != param.groups or copies > _MOST_COPIES or weights.data is None:
        return None
    filters = unpack(weights.data, copies).transpose(1, 0, 2).reshape(-1, param.channels)
    repeated = build.expand(build.reshape(x, (*x.shape, 1)), (*x.shape, copies))
    return build.add(
        ops.DepthwiseConvParam(param.window, param.channels, param.epilogue),
        build.reshape(repeated, (*x.shape[:-1], param.channels)),
        constant(pack(filters), weights.name),
        *extras,
    )


RULES = (absorb_zero_padding, dense_instead_of_pointwise_conv, depthwise_over_repeated_channels)
