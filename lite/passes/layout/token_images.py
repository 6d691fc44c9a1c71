"""Gives the dense layers on either side of a convolution its rank, so that they can be chained.

A hybrid transformer reshapes its tokens to an image and back around a depthwise layer.
"""

from __future__ import annotations

from lite import ops
from lite.ir.graph import Node, Value
from lite.ir.types import Shape
from lite.ops.builder import Builder
from lite.passes.analysis.axes import broadcast_shape
from lite.passes.analysis.queries import same_rows

_CONVOLUTIONS = (ops.ConvParam, ops.DepthwiseConvParam)


def _maker_behind_view(value: Value) -> Node | None:
    """The op whose result `value` alone is a reshape of, with the same channels at another rank."""
    source = same_rows(value)
    is_regrouped = source.rank != value.rank and source.shape[-1:] != (0,)
    return source.producer if is_regrouped and source.is_private else None


def _on_pixels(build: Builder, dense: Node, pixels: Shape) -> Value | None:
    x, weights, *extras = dense.inputs
    tokens = dense.output.shape
    operands = []
    for extra in extras:
        shape = broadcast_shape(extra.shape, tokens, (*pixels, tokens[-1]))
        if shape is None:
            return None
        operands.append(extra if extra.rank <= 1 else build.reshape(extra, shape))
    return build.add(dense.param, build.reshape(x, (*pixels, x.shape[-1])), weights, *operands)


def image_before_convolution(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, _CONVOLUTIONS) or node.output.rank != 4:
        return None
    image, *others = node.inputs
    dense = _maker_behind_view(image)
    if not dense or not isinstance(dense.param, ops.DenseParam):
        return None
    build.name = dense.name
    made = _on_pixels(build, dense, image.shape[:3])
    build.name = node.name
    return made and build.add(node.param, made, *(made if x is image else x for x in others))


def image_after_convolution(build: Builder, node: Node) -> Value | None:
    maker = _maker_behind_view(node.inputs[0]) if isinstance(node.param, ops.DenseParam) else None
    if not maker or not isinstance(maker.param, _CONVOLUTIONS) or maker.output.rank != 4:
        return None
    made = _on_pixels(build, node, maker.output.shape[:3])
    return made and build.reshape(made, node.output.shape)


RULES = (image_before_convolution, image_after_convolution)
