"""Free input sizes that a model only runs with when they equal others.

Each free axis starts as a symbol of its own, since names lie. But a cache's batch size that must
equal the tokens' hides from the passes that the two are one. So the model is imported again, and
reads such an input through a view that has the other size.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from lite.ir import dims
from lite.ir.conditions import Condition, Relation, by_label
from lite.ir.dims import Dim, Expr, Symbol
from lite.ir.graph import Graph, Value
from lite.ops.builder import Builder

# Adds the model's ops and outputs to a graph, given what stands for each of its inputs.
Importer = Callable[[Graph, Sequence[Value]], None]


class _Ties:
    def __init__(self, inputs: Sequence[Value]) -> None:
        self._free = dims.symbols_of(size for value in inputs for size in value.shape)
        self._sizes: dict[Symbol, Dim] = {}
        self.reasons: dict[Condition, None] = {}

    def resolved(self, size: Dim) -> Dim:
        def replacement(symbol: Symbol) -> Dim:
            return self.resolved(self._sizes[symbol]) if symbol in self._sizes else symbol.dim

        return dims.substitute(size, replacement)

    def learn(self, conditions: Iterable[Condition]) -> bool:
        """Whether they tie any more sizes."""
        equalities = {
            each: (each.left, each.right)
            for each in conditions
            if each.relation == Relation.EQUAL
            and dims.symbols_of([each.left, each.right]) <= self._free
        }
        # A slice that must leave a size whole, as of a mask to the keys' length.
        uncapped = {
            capped: size
            for sides in equalities.values()
            for capped, size in (sides, sides[::-1])
            if size in dims.arguments_of(capped, "min")
        }
        count = len(self._sizes)
        for condition, sides in equalities.items():
            self._solve(condition, *_unstretched(*(uncapped.get(side, side) for side in sides)))
        return len(self._sizes) > count

    def _solve(self, condition: Condition, left: Dim, right: Dim) -> None:
        gap = self.resolved(left - right)
        for symbol in sorted(dims.symbols_of([gap]), key=lambda each: -each.index):
            for other in (symbol.dim - gap, symbol.dim + gap):
                if isinstance(other, Expr) and symbol not in other.symbols and _is_sum(other):
                    self._sizes[symbol] = other
                    self.reasons[replace(condition, left=left, right=right)] = None
                    return


def _is_sum(size: Expr) -> bool:
    """total = past + length makes sizes simpler, and past = total - length does not."""
    is_plain = all(isinstance(atom, Symbol) for atom in dims.atoms_of(size))
    return is_plain and all(factor > 0 for factor in size.terms.values())


def _unstretched(left: Dim, right: Dim) -> tuple[Dim, Dim]:
    """As in broadcasting, a size is not taken for a 1 that stretches to its namesake."""
    for whole, other in ((left, right), (right, left)):
        for part in dims.arguments_of(whole, "stretch"):
            if by_label(part) == by_label(other):
                return part, other
    return left, right


def import_with_ties(declared: Graph, import_into: Importer) -> Graph:
    """`declared` has the model's inputs and nothing else."""
    ties = _Ties(declared.inputs)
    while True:
        graph, views = Graph(declared), []
        graph.conditions = dict(ties.reasons)
        for value in declared.inputs:
            given = graph.add_input(value.name, value.type)
            shape = (dims.as_size(ties.resolved(size)) for size in value.shape)
            views.append(Builder(graph, value.name).reshape(given, shape))
            views[-1].name = views[-1].name or f"{value.name}/tied"
        import_into(graph, views)
        if not ties.learn(graph.conditions):
            return graph
        del graph, views, given
        gc.collect()  # Its weights may fill much of the memory.
