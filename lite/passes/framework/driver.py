"""Applies rewrite rules until none fits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lite.ir.graph import Graph, Node, Value
from lite.ops.builder import Builder
from lite.passes.analysis.exactness import Exactness
from lite.passes.framework.check import check_graph
from lite.passes.framework.origins import hand_on

# Builds a value equal to the node's result, or declines with None. It edits nothing that exists.
Rule = Callable[[Builder, Node], Value | None]
# Changes a node that has branches in place, and says whether it did.
Edit = Callable[[Graph, Node], bool]


@dataclass(frozen=True)
class Patch:
    rule: str
    op: str

    def __repr__(self) -> str:
        return f"{self.rule} at {self.op!r}"


@dataclass
class Driver:
    """To find a faulty patch, turn on `check`, or bisect on `limit` and read `applied`."""

    limit: int | None = None
    check: bool = False
    applied: list[Patch] = field(default_factory=list)
    # For a branch of a block that has been run, the results that must be exact in that block.
    _exact_outputs: dict[Graph, list[int]] = field(default_factory=dict, init=False, repr=False)

    def run(self, graph: Graph, rules: Sequence[Rule]) -> None:
        """Rewrites one block, ahead of its branches. A patch takes its node's place."""
        # The source's conditions all stay, and imply whatever an equivalent patch demands.
        conditions, graph.conditions = graph.conditions, {}
        count = -1
        while count != len(self.applied):
            count = len(self.applied)
            self._sweep(graph, rules)
        graph.conditions = conditions
        branches = [branch for node in graph.nodes for branch in node.branches]
        if branches:
            exactness = self._exactness(graph).with_branches()
            for branch in branches:
                found = map(exactness.must_be_exact, branch.outputs)
                self._exact_outputs[branch] = [i for i, is_exact in enumerate(found) if is_exact]

    def edit(self, graph: Graph, edits: Sequence[Edit]) -> None:
        for node in [node for node in graph.nodes if node.branches]:
            for edit in edits:
                if len(self.applied) == self.limit or not edit(graph, node):
                    continue
                self.applied.append(Patch(edit.__name__, node.name))
                for block in (graph, *node.branches) if self.check else ():
                    check_graph(block, block.nodes, f"after {self.applied[-1]}")

    def _exactness(self, graph: Graph) -> Exactness:
        return Exactness(graph, self._exact_outputs.get(graph, ()))

    def _sweep(self, graph: Graph, rules: Sequence[Rule]) -> None:
        graph.memo[Exactness] = self._exactness(graph)
        pending, graph.nodes = graph.nodes[::-1], []
        while pending:
            node = pending.pop()
            if node.removed:
                continue
            patch = self._patch(graph, node, rules)
            if patch is None:
                graph.append(node)
                continue
            pending += reversed(patch)
            if self.check:
                nodes = [node for node in graph.nodes + pending[::-1] if not node.removed]
                check_graph(graph, nodes, f"after {self.applied[-1]}")
        graph.memo.clear()
        graph.remove_dead_nodes()

    def _patch(self, graph: Graph, node: Node, rules: Sequence[Rule]) -> list[Node] | None:
        """The new nodes, if a rule has replaced `node`."""
        if len(self.applied) == self.limit or not node.op.is_pure or len(node.outputs) != 1:
            return None
        start, build = len(graph.nodes), Builder(graph)
        for rule in rules:
            build.name = node.name
            result = rule(build, node)
            if result is None and len(graph.nodes) == start:
                continue
            added = graph.nodes[start:]
            del graph.nodes[start:]
            # A result of another type has lost or gained a broadcast.
            accepted = result is not None and result.type == node.output.type
            if result is not None and accepted:
                graph.replace(node.output, result)
            removed = [
                each for unused in (*reversed(added), node) for each in graph.release(unused)
            ]
            if result is not None and accepted:
                hand_on(
                    sorted(removed, key=lambda each: (each is node, each.position)), added, result
                )
                self.applied.append(Patch(rule.__name__, node.name))
                return added
        return None
