"""Which values must keep every bit, because a later op would magnify a change in the last one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from lite import ops
from lite.ir.graph import Graph, Node, Value
from lite.ir.types import DType
from lite.ops import Fn, Step
from lite.ops.fn_traits import Curve
from lite.passes.analysis.noise import (
    CARRIERS,
    LINEAR_OPS,
    NOISY_OPS,
    Noise,
    NoiseLevels,
    own_inputs,
    steps_of,
    weights_of,
)
from lite.passes.analysis.queries import has_twin_args, sums_squares


class Exactness:
    """Follows a value forward until it meets a jump, or is lost in the noise of a sum of products.

    Answers are kept, and stay valid for the values that a sweep has yet to rewrite. For a branch,
    `exact_outputs` are the positions of the results that must be exact outside it. With
    `tolerates_quantizing`, a quantize step or a cast to a shorter float is no jump.
    """

    def __init__(
        self,
        graph: Graph,
        exact_outputs: Collection[int] = (),
        *,
        tolerates_quantizing: bool = False,
    ) -> None:
        self.noise = NoiseLevels()
        self._graph, self._exact_outputs = graph, exact_outputs
        self._tolerates_quantizing = tolerates_quantizing
        self._known: dict[Value, bool] = {}
        # What each result of a branch becomes: its node's output, and a loop's next value.
        self._crossings: defaultdict[Value, list[Value]] = defaultdict(list)
        self._entered: set[Node] = set()

    def with_branches(self) -> Exactness:
        """Itself, ready for questions about the values in every branch too."""
        for block in self._graph.walk():
            for node in block.nodes:
                self._enter(node)
        return self

    def tolerating_quantizing(self) -> Exactness:
        return Exactness(self._graph, self._exact_outputs, tolerates_quantizing=True)

    def must_be_exact(self, target: Value) -> bool:
        if target in self._known:
            return self._known[target]
        sources: dict[Value, list[Value]] = {target: []}
        pending, exact = [target], []
        for value in pending:
            successors = () if value in self._known else list(self._successors(value))
            if None in successors or self._known.get(value):
                exact.append(value)
                continue
            for successor in filter(None, successors):
                if successor not in sources:
                    pending.append(successor)
                sources.setdefault(successor, []).append(value)
        self._known.update(dict.fromkeys(sources, False))
        for value in exact:
            self._known[value] = True
            exact += sources.pop(value, ())
        return self._known[target]

    def must_be_exact_in(self, node: Node, operand: Value) -> bool:
        """For one use of a constant, which other ops may read too."""
        return any(x is None or self.must_be_exact(x) for x in self._through(node, operand))

    def _successors(self, value: Value) -> Iterator[Value | None]:
        """The values that a change in this one goes on to. None stands for a jump."""
        if self.noise.of(value) == Noise.FULL:
            return
        if value.is_output and any(self._graph.outputs[i] is value for i in self._exact_outputs):
            yield None
        for user in value.users:
            if user.branches:
                self._enter(user)
                yield from _stand_ins(user, value)
            else:
                yield from self._through(user, value)
        yield from self._crossings.get(value, ())

    def _through(self, node: Node, value: Value) -> Iterator[Value | None]:
        steps, operands = steps_of(node)
        changed = {slot for slot, operand in enumerate(operands) if operand is value}
        levels = self.noise.of_slots(node)
        if value in own_inputs(node):
            if _jumps_on(node, value):
                yield None
            elif levels[0] != Noise.FULL and not _sums_products(node):
                changed.add(0)
        for slot, step in enumerate(steps, len(operands)):
            if changed.intersection(self._touchy_args(step, operands)):
                yield None
            if (
                changed.intersection(step.args)
                and step.dtype.is_float
                and levels[slot] < Noise.FULL
            ):
                changed.add(slot)
        if len(levels) - 1 in changed:
            yield from (output for output in node.outputs if output.dtype.is_float)

    def _touchy_args(self, step: Step, operands: Sequence[Value]) -> Sequence[int]:
        """Those whose last bit can decide the step's result."""
        if step.fn == Fn.EQUAL and has_twin_args(step, operands):
            return ()  # A test for NaN.
        if step.fn.traits.curve in (Curve.JUMPS, Curve.EDGED):
            return step.args
        if _narrows(step, operands):
            return () if self._tolerates_quantizing else step.args
        if step.fn == Fn.DIV:
            return step.args[1:]
        if step.fn == Fn.POW:
            exponent = operands[step.args[1]].data if step.args[1] < len(operands) else None
            is_polynomial = exponent is not None and np.all(exponent == np.abs(np.rint(exponent)))
            return () if is_polynomial else step.args
        is_continuous = step.fn == Fn.CAST or step.fn.traits.curve == Curve.CONTINUOUS
        return () if is_continuous and step.dtype.is_float else step.args

    def _enter(self, node: Node) -> None:
        if not node.branches or node in self._entered:
            return
        self._entered.add(node)
        for branch in node.branches:
            results = (
                branch.outputs[1:] if isinstance(node.param, ops.LoopParam) else branch.outputs
            )
            for targets in (node.outputs, _carried(branch)):
                for result, target in zip(results, targets, strict=False):
                    self._crossings[result].append(target)


def _carried(branch: Graph) -> list[Value]:
    """What a loop's body starts each round with."""
    carries = (node for node in branch.nodes if isinstance(node.param, ops.CarryParam))
    return next((carry.outputs for carry in carries), [])


def _stand_ins(node: Node, value: Value) -> Iterator[Value]:
    """What an input becomes within a node's branches. A sweep may have just replaced the input."""
    for branch in node.branches:
        carried = _carried(branch)
        for index in (index for index, x in enumerate(node.inputs[1:]) if x is value):
            if index < len(carried):
                # A loop that runs no round gives back what it was given.
                yield from (carried[index], node.outputs[index])
            else:
                yield branch.inputs[index]


def _narrows(step: Step, operands: Sequence[Value]) -> bool:
    if step.fn != Fn.CAST:
        return step.fn == Fn.QUANTIZE
    is_double = step.args[0] < len(operands) and operands[step.args[0]].dtype == DType.FLOAT64
    return step.dtype == DType.FLOAT16 or (step.dtype == DType.FLOAT32 and is_double)


def _jumps_on(node: Node, value: Value) -> bool:
    """Ops that give indices do. So may a plug-in's, for all that is known of it."""
    param = node.param
    if isinstance(param, ops.RoiAlignParam):
        return value in node.inputs[1:]
    if isinstance(param, ops.GridSampleParam):  # It is continuous in its points too.
        return False
    if isinstance(param, (*CARRIERS, ops.SoftmaxParam)):
        return not node.output.dtype.is_float
    return not isinstance(param, (*LINEAR_OPS, *NOISY_OPS))


def _sums_products(node: Node) -> bool:
    """Of two tensors, or of one with itself, as in a variance. Either may still be exact."""
    return weights_of(node) is None if isinstance(node.param, LINEAR_OPS) else sums_squares(node)
