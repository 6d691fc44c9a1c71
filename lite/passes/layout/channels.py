"""Gives a layer some of its output channels, or all in another order."""

from __future__ import annotations

from lite.ir.graph import Node, Value, moved_constant
from lite.ir.types import Array
from lite.ops.panels import pack, unpack


def operands_for_outputs(layer: Node, channels: Array) -> list[Value]:
    """The weights and the epilogue's constants with which a layer makes just these channels."""
    (weights, *extras), count = layer.inputs[1:], layer.param.channels

    def taken(values: Array) -> Array:
        return values.take(channels, -1) if values.shape[-1:] == (count,) else values

    panels = moved_constant(weights, lambda w: pack(taken(unpack(w, count))), weights.name)
    return [panels, *(moved_constant(extra, taken) for extra in extras)]
