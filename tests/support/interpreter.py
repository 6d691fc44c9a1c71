"""Runs an IR graph on the reference kernels, checking each result against its declared type."""

import numpy as np

from lite.errors import LiteError
from lite.ir import dims
from lite.ir.conditions import Relation
from lite.ir.op import map_dims
from lite.kernels.reference import evaluate
from lite.ops import IfParam, ReadDimsParam

HOLDS = {
    Relation.EQUAL: lambda left, right: left == right,
    Relation.AT_MOST: lambda left, right: left <= right,
    Relation.ONE_OR_EQUAL: lambda left, right: left in (1, right),
}


class Sizes(dict):
    """The values of the symbols bound so far."""

    def of(self, dim):
        return dims.substitute(dim, self.__getitem__)

    def bind(self, shape, actual):
        for dim, size in zip(shape, actual, strict=True):
            for symbol in dims.symbols_of([dim]):
                if symbol not in self and symbol.dim == dim:
                    self[symbol] = int(size)

    def fit(self, value, array):
        expected = (value.dtype.numpy, tuple(map(self.of, value.shape)))
        return (array.dtype, array.shape) == expected

    def check(self, conditions):
        """Checks the conditions that can be decided, and returns the others."""
        waiting = []
        for condition in conditions:
            if not dims.symbols_of([condition.left, condition.right]) <= self.keys():
                waiting.append(condition)
            elif not HOLDS[condition.relation](self.of(condition.left), self.of(condition.right)):
                raise LiteError(condition.problem)
        return waiting


def interpret(graph, feeds):
    """The graph's outputs by name. Inputs that do not fit raise `LiteError`."""
    sizes = Sizes()
    arrays = [np.asarray(feeds[value.name]) for value in graph.inputs]
    for value, array in zip(graph.inputs, arrays, strict=True):
        if array.ndim == value.rank:
            sizes.bind(value.shape, array.shape)
        if array.ndim != value.rank or not sizes.fit(value, array):
            raise LiteError(f"input {value}: got {array.dtype}{list(array.shape)}")
    return dict(zip(graph.output_names, _run(graph, arrays, sizes), strict=True))


def _run(graph, inputs, sizes):
    arrays = dict(zip(graph.inputs, inputs, strict=True))

    def read(values):
        return [arrays[value] if value.data is None else value.data for value in values]

    waiting = sizes.check(graph.conditions)
    for node in graph.nodes:
        results = _run_node(node, read(node.inputs), sizes)
        if node.binds:
            waiting = sizes.check(waiting)
        for value, array in zip(node.outputs, results, strict=True):
            assert sizes.fit(value, array), f"{node} gave {array.dtype}{list(array.shape)}"
            arrays[value] = array
    assert not waiting, f"a condition names a symbol that is never bound: {waiting[0]}"
    return read(graph.outputs)


def _run_node(node, inputs, sizes):
    if isinstance(node.param, ReadDimsParam):
        sizes.update(zip(node.binds, inputs[0].reshape(-1).tolist(), strict=True))
        return []
    if isinstance(node.param, IfParam):
        results = _run(node.branches[0 if inputs[0].item() else 1], inputs[1:], Sizes(sizes))
        for value, array in zip(node.outputs, results, strict=True):
            sizes.bind(value.shape, array.shape)
        return results
    return evaluate(map_dims(node.param, sizes.of), *inputs)
