"""Computes each thing once."""

from __future__ import annotations

from lite.ir.graph import Node, Value
from lite.ops.builder import Builder
from lite.passes.queries import same_tensor


def reuse_duplicate(build: Builder, node: Node) -> Value | None:
    earlier = build.graph.nodes
    variable = next((value for value in node.inputs if value.data is None), None)
    for other in variable.users if variable else earlier:
        if other is node or other.removed or other.param != node.param:
            continue
        alike = len(other.inputs) == len(node.inputs)
        if alike and all(map(same_tensor, other.inputs, node.inputs)) and other in earlier:
            return other.output
    return None
