"""Small questions that many rules ask of a node or a value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from lite import ops
from lite.ir import dims
from lite.ir.dims import Dim
from lite.ir.graph import Node, Value
from lite.ir.types import Array
from lite.ops import Fn, ReduceKind, Step
from lite.ops.quantized import QuantizedParam
from lite.passes.analysis.axes import with_rank

Param = TypeVar("Param")

# Fewer weights than this take too little room to be worth compressing or sharing.
FEW_WEIGHTS = 4096
# The ops whose weights lie in panels.
IN_PANELS = (ops.DenseParam, ops.ConvParam, ops.DepthwiseConvParam, ops.ConvTransposeParam)


def made_by(value: Value, kind: type[Param]) -> tuple[Param, list[Value]] | None:
    """The param and the inputs of the op that makes `value`, if it is of this kind."""
    node = value.producer
    return (node.param, node.inputs) if node and isinstance(node.param, kind) else None


def same_rows(value: Value) -> Value:
    """What `value` alone is a view of, if that has the same channels."""
    found = made_by(value, ops.ReshapeParam) if value.is_private else None
    return found[1][0] if found and found[1][0].shape[-1:] == value.shape[-1:] else value


def function_of(node: Node | None) -> Fn | None:
    """The function of an element-wise op that has a single step."""
    if node and isinstance(node.param, ops.ElementwiseParam) and len(node.param.program) == 1:
        return node.param.program[0].fn
    return None


def arguments(node: Node | None, fn: Fn) -> list[Value]:
    """The arguments of a node that computes just `fn`; none for any other node."""
    if node is None or function_of(node) != fn:
        return []
    return [node.inputs[arg] for arg in node.param.program[0].args]


def with_constant(node: Node | None, fn: Fn) -> tuple[Value, Array] | None:
    """x and c, for a node that computes `fn(x, c)` with a constant c."""
    if function_of(node) != fn:
        return None
    match arguments(node, fn):
        case [x, c] if c.data is not None:
            return x, c.data
    return None


def scalar_of(value: Value) -> float | None:
    """The number in a constant that has one element."""
    if value.data is None or value.data.size != 1:
        return None
    number: float = value.data.item()
    return number


def has_twin_args(step: Step, operands: Sequence[Value]) -> bool:
    return len({operands[arg] if arg < len(operands) else arg for arg in step.args}) == 1


def squares(step: Step, operands: Sequence[Value]) -> bool:
    """Whether it is x * x, or x to the power of 2."""
    if step.fn == Fn.POW:
        return step.args[1] < len(operands) and scalar_of(operands[step.args[1]]) == 2
    return step.fn == Fn.MUL and has_twin_args(step, operands)


def is_square(value: Value) -> bool:
    found = made_by(value, ops.ElementwiseParam)
    return found is not None and squares(found[0].program[-1], found[1])


def sums_squares(node: Node) -> bool:
    kind = node.param.kind if isinstance(node.param, ops.ReduceParam) else None
    return kind in (ReduceKind.SUM, ReduceKind.MEAN) and is_square(node.inputs[0])


def same_tensor(a: Value, b: Value) -> bool:
    if a is b or a.data is None or b.data is None:
        return a is b
    return a.type == b.type and a.data.tobytes() == b.data.tobytes()


def typical_size(value: Value) -> int:
    return dims.typical(value.type.size)


def is_broadcast(operand: Value, result: Value) -> bool:
    """Whether an axis of `result` is missing from `operand`, or is fixed at 1 there."""
    sizes = zip(with_rank(operand.shape, result.rank)[::-1], result.shape[::-1], strict=False)
    return any(size == 1 and whole != 1 for size, whole in sizes)


def takes_epilogue(node: Node | None) -> bool:
    """A quantized op is made with its epilogue whole."""
    param = node and node.param
    return hasattr(param, "epilogue") and not isinstance(param, QuantizedParam)


def is_padded(window: ops.Window) -> bool:
    return any(amount != 0 for amount in window.pad_before + window.pad_after)


def view_offset(node: Node) -> Dim | None:
    """How many bytes into its input the node's result already lies, if it does."""
    if isinstance(node.param, ops.ReshapeParam):
        return 0
    if not isinstance(node.param, ops.SliceParam):
        return None
    x, param = node.inputs[0], node.param
    if any(step != 1 and size != 1 for step, size in zip(param.steps, param.sizes, strict=True)):
        return None
    outer = next((axis for axis, size in enumerate(param.sizes) if size != 1), x.rank)
    if param.sizes[outer + 1 :] != x.shape[outer + 1 :]:
        return None
    elements: Dim = 0
    for axis, start in enumerate(param.starts):
        elements = elements + start * dims.product(x.shape[axis + 1 :])
    return elements * x.dtype.numpy.itemsize


def is_linear(node: Node | None) -> bool:
    """Whether it is a dense layer or a convolution with constant weights and no epilogue yet."""
    if node is None or not isinstance(node.param, IN_PANELS) or node.param.epilogue:
        return False
    weights = node.inputs[1].data
    return weights is not None and weights.size > 0 and isinstance(node.inputs[0].shape[-1], int)


def mixes_all_channels(node: Node) -> bool:
    """Whether it is a dense layer, or a convolution with one group."""
    is_conv = isinstance(node.param, ops.ConvParam) and node.param.groups == 1
    return is_conv or isinstance(node.param, ops.DenseParam)


def has_own_weights(layer: Node) -> bool:
    """Whether they are constant and nothing else reads them, so that a rule may change them."""
    return layer.inputs[1].data is not None and layer.inputs[1].is_private
