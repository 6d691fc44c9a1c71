"""The arithmetic and the memory traffic that an op cannot do without."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lite.ir.op import op_of
from lite.ir.types import TensorType, fixed
from lite.ops import AttentionParam, CachedAttentionParam, CacheWriteParam, ConvChainParam

Shapes = Sequence[tuple[int, ...]]


class Cost(NamedTuple):
    """`flops` is two for each multiply-add of a direct GEMM or convolution, and 0 for other ops."""

    flops: int
    bytes: int


def _attention(param: AttentionParam, inputs: Shapes, outputs: Shapes) -> int:
    keys = inputs[1][3 - param.head_axes[1]]
    return keys * (math.prod(inputs[0]) + math.prod(outputs[0]))


def _chain(param: ConvChainParam, inputs: Shapes, outputs: Shapes) -> int:
    shapes = [*inputs, *(fixed(layer.shape) for layer in param.layers)]
    return sum(
        _multiply_adds(layer.param, [shapes[arg] for arg in layer.args], [result])
        for layer, result in zip(param.layers, shapes[len(inputs) :], strict=True)
    )


# By op type, from the param and the shapes of the inputs and the outputs.
MULTIPLY_ADDS: dict[str, Callable[[Any, Shapes, Shapes], int]] = {
    "attention": _attention,
    "block_dense": lambda p, xs, ys: math.prod(ys[0]) * p.depth,
    # Shapes do not tell how long a sequence is, so this is what a run from its start takes.
    "cached_attention": lambda p, xs, ys: math.prod(xs[0]) * (xs[0][0] + 1),
    "conv": lambda p, xs, ys: math.prod(ys[0]) * p.window.taps * xs[0][-1] // p.groups,
    "conv_chain": _chain,
    "conv_transpose": lambda p, xs, ys: math.prod(xs[0]) * p.window.taps * p.channels // p.groups,
    "dense": lambda p, xs, ys: math.prod(ys[0]) * xs[0][-1],
    "depthwise_conv": lambda p, xs, ys: math.prod(ys[0]) * p.window.taps,
    "matmul": lambda p, xs, ys: math.prod(ys[0]) * xs[0][-1],
    "quantized_conv": lambda p, xs, ys: math.prod(ys[0]) * p.window.taps * xs[0][-1] // p.groups,
    "quantized_depthwise_conv": lambda p, xs, ys: math.prod(ys[0]) * p.window.taps,
    "recurrent": lambda p, xs, ys: math.prod(xs[0]) * p.hidden,
    "sparse_dense": lambda p, xs, ys: math.prod(xs[0][:-1]) * math.prod(xs[1]),
    "weight_only_dense": lambda p, xs, ys: math.prod(ys[0]) * p.depth,
}

# These read no more of their first input than they write.
_SELECTING = {"block_gather", "gather", "slice"}


def _multiply_adds(param: object, inputs: Shapes, outputs: Shapes) -> int:
    count = MULTIPLY_ADDS.get(op_of(param).name)
    return count(param, inputs, outputs) if count else 0


def _cached_bytes(cache: TensorType, x: TensorType) -> int:
    """What the rows of `x` take up in a cache."""
    planes, rows, head_size = fixed([cache.shape[0], x.shape[0], x.shape[2]])
    return planes * rows * head_size * cache.dtype.numpy.itemsize


def cost_of(param: object, inputs: Sequence[TensorType], outputs: Sequence[TensorType]) -> Cost:
    read, written = (list(fixed(each.nbytes for each in group)) for group in (inputs, outputs))
    if op_of(param).name in _SELECTING:
        read[0] = min(read[0], written[0])
    if isinstance(param, CacheWriteParam):
        read[0], written[0] = 0, _cached_bytes(inputs[0], inputs[1])
    if isinstance(param, CachedAttentionParam):
        read[1] = _cached_bytes(inputs[1], inputs[0])
    shapes = ([fixed(each.shape) for each in group] for group in (inputs, outputs))
    return Cost(2 * _multiply_adds(param, *shapes), sum(read) + sum(written))
