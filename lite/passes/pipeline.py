"""The passes, in order."""

from __future__ import annotations

from lite.ir.graph import Graph


def run_passes(graph: Graph, *, optimize: bool = True) -> None:
    for block in graph.walk():
        block.remove_dead_nodes()
