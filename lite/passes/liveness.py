"""Which values are still needed before and after each op."""

from __future__ import annotations

from dataclasses import dataclass

from lite.ir.graph import Graph, Value


@dataclass(frozen=True)
class Liveness:
    live_in: frozenset[Value]
    live_out: frozenset[Value]


def liveness(graph: Graph) -> list[Liveness]:
    """One entry per node. Constants are left out: they are always there."""
    live = frozenset(value for value in graph.outputs if value.data is None)
    result = []
    for node in reversed(graph.nodes):
        read = (value for value in node.inputs if value.data is None)
        before = live.difference(node.outputs).union(read)
        result.append(Liveness(before, live))
        live = before
    return result[::-1]
