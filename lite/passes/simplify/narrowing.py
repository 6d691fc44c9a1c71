"""Moves a slice of rows ahead of the ops that treat each row alone, so that they skip the others.

A classifier that reads only its class token then computes only that token in its last block.
"""

from __future__ import annotations

from collections.abc import Sequence

from lite import ops
from lite.ir.dims import Dim
from lite.ir.graph import Node, Value
from lite.ir.types import replaced
from lite.ops.builder import Builder
from lite.passes.analysis.axes import reshape_groups
from lite.passes.analysis.queries import typical_size


def _narrowed_operands(
    build: Builder, operands: Sequence[Value], axis: int, whole: Dim, start: Dim, size: Dim
) -> list[Value] | None:
    """`axis` counts from the end. An operand that is broadcast along it stays as it is."""
    lengths = [x.shape[axis] if x.rank >= -axis else 1 for x in operands]
    if any(length not in (1, whole) for length in lengths):
        return None
    return [
        x if length == 1 else build.narrow(x, x.rank + axis, start, size)
        for x, length in zip(operands, lengths, strict=True)
    ]


def _narrowed(build: Builder, maker: Node, axis: int, start: Dim, size: Dim) -> Value | None:
    """Part of one axis of `maker`'s result, made from parts of its inputs."""
    param, inputs, shape = maker.param, maker.inputs, maker.output.shape
    cut, back = (shape[axis], start, size), axis - len(shape)
    match param:
        case ops.ReshapeParam():
            for old, new in reshape_groups(inputs[0].shape, shape) or ():
                if new == [axis] and len(old) == 1:
                    part = build.narrow(inputs[0], old[0], start, size)
                    return build.reshape(part, replaced(shape, axis, size))
        case ops.TransposeParam(perm):
            return build.add(param, build.narrow(inputs[0], perm[axis], start, size))
        case ops.ElementwiseParam() | ops.LayerNormParam() if back < -1:
            parts = _narrowed_operands(build, inputs, back, *cut)
            return build.add(param, *parts) if parts else None
        case ops.DenseParam() if back < -1:
            parts = _narrowed_operands(build, [inputs[0], *inputs[2:]], back, *cut)
            return build.add(param, parts[0], inputs[1], *parts[1:]) if parts else None
        case ops.AttentionParam(head_axes) if axis == 3 - head_axes[3]:
            if inputs[0].shape[3 - head_axes[0]] != shape[axis]:
                return None
            masks = _narrowed_operands(build, inputs[3:], -2, *cut)
            queries = build.narrow(inputs[0], 3 - head_axes[0], start, size)
            return None if masks is None else build.add(param, queries, *inputs[1:3], *masks)
    return None


def _does_work(value: Value) -> bool:
    """Whether arithmetic makes it for one reader, who may see it through a change of layout."""
    while value.is_private and (maker := value.producer):
        if isinstance(maker.param, ops.ElementwiseParam):
            # The steps that quantize and dequantize must stay next to their layers.
            types = {x.dtype for x in maker.inputs} | {step.dtype for step in maker.param.program}
            return types == {ops.DType.FLOAT32}
        if not isinstance(maker.param, ops.ReshapeParam | ops.TransposeParam):
            return isinstance(maker.param, ops.LayerNormParam | ops.DenseParam | ops.AttentionParam)
        value = maker.inputs[0]
    return False


def narrow_early(build: Builder, node: Node) -> Value | None:
    if not isinstance(param := node.param, ops.SliceParam) or set(param.steps) != {1}:
        return None
    (x,) = node.inputs
    if (
        not x.producer
        or not _does_work(x)
        or not 0 < 2 * typical_size(node.output) <= typical_size(x)
    ):
        return None
    axes = [a for a in range(x.rank) if (param.starts[a], param.sizes[a]) != (0, x.shape[a])]
    if len(axes) != 1 or x.shape[axes[0]] == 1:
        return None
    build.name = x.producer.name
    return _narrowed(build, x.producer, axes[0], param.starts[axes[0]], param.sizes[axes[0]])
