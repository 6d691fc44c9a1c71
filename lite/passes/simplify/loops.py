"""Takes out of a loop whatever is the same in every round."""

from __future__ import annotations

from lite import ops
from lite.ir.conditions import Condition, collecting
from lite.ir.dims import Symbol, symbols_of
from lite.ir.graph import Graph, Node, Value, constant
from lite.ir.op import symbolic_dims

# A loop may run no round at all, so only ops that no data can make fail are moved ahead of it.
_HARMLESS = (
    ops.DenseParam,
    ops.BlockDenseParam,
    ops.WeightOnlyDenseParam,
    ops.MatMulParam,
    ops.LayerNormParam,
    ops.ElementwiseParam,
    ops.ReshapeParam,
    ops.TransposeParam,
)


def _stand_in(loop: Node, outer: Value) -> Value:
    """What the loop's body reads for a value from outside."""
    if outer.data is not None:
        return constant(outer.data, outer.name)
    inner = Value(outer.type, outer.name)
    loop.inputs.append(outer)
    loop.branches[0].inputs.append(inner)
    outer.users[loop] = None
    return inner


def capture_unchanged_values(graph: Graph, loop: Node) -> bool:
    """Some exporters carry everything that a loop reads, weights included."""
    if not isinstance(loop.param, ops.LoopParam):
        return False
    (body,), count = loop.branches, loop.param.carried
    carry = next((node for node in body.nodes if isinstance(node.param, ops.CarryParam)), None)
    if carry is None:
        return False
    unchanged = [
        index
        for index, inner in enumerate(carry.outputs)
        if body.outputs[1 + index] is inner
        and inner.type == loop.inputs[1 + index].type == loop.outputs[index].type
    ][: count - 1]  # The body starts with its `carry`, which needs a value.
    for index in reversed(unchanged):
        inner, outer = carry.outputs.pop(index), loop.inputs.pop(1 + index)
        del body.inputs[index], body.outputs[1 + index], body.output_names[1 + index]
        inner.is_output = inner in body.outputs
        if outer not in loop.inputs:
            del outer.users[loop]
        body.replace(inner, _stand_in(loop, outer))
        graph.replace(loop.outputs.pop(index), outer)
    loop.param = ops.LoopParam(count - len(unchanged))
    return bool(unchanged)


def _can_precede(graph: Graph, node: Node, inner_symbols: set[Symbol]) -> bool:
    if not isinstance(node.param, _HARMLESS) or node.output.is_output:
        return False
    steps = getattr(node.param, "program", ()) or getattr(node.param, "epilogue", ())
    sizes = [*symbolic_dims(node.param), *node.output.shape]
    if inner_symbols & symbols_of(sizes) or not all(step.dtype.is_float for step in steps):
        return False
    demands: dict[Condition, None] = {}
    with collecting(demands, node.name):
        node.op.infer(node.param, *(value.type for value in node.inputs))
    return all(demand in graph.conditions for demand in demands)


def hoist_invariant_ops(graph: Graph, loop: Node) -> bool:
    if not isinstance(loop.param, ops.LoopParam):
        return False
    (body,), carried = loop.branches, loop.param.carried
    outside = dict(zip(body.inputs[carried:], loop.inputs[1 + carried :], strict=True))
    inner_symbols = {symbol for node in body.nodes for symbol in node.binds}
    start = len(graph.nodes)
    for node in body.nodes:
        computed = [value for value in node.inputs if value.data is None]
        is_invariant = computed and all(value in outside for value in computed)
        if is_invariant and _can_precede(graph, node, inner_symbols):
            inputs = [outside.get(value, value) for value in node.inputs]
            moved = graph.add_typed(node.param, inputs, [node.output.type], node.name)
            outer, moved.origins = moved.output, node.origins
            outer.name, inner = node.output.name, _stand_in(loop, outer)
            outside[inner] = outer
            body.replace(node.output, inner)
    hoisted, position = graph.nodes[start:], graph.nodes.index(loop)
    graph.nodes = [*graph.nodes[:position], *hoisted, *graph.nodes[position:start]]
    body.remove_dead_nodes()
    return bool(hoisted)


EDITS = (capture_unchanged_values, hoist_invariant_ops)
