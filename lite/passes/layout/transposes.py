"""Moves transposes later until they cancel, so that images stay channels-last throughout."""

from __future__ import annotations

from collections.abc import Sequence

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ops import ReduceKind
from lite.ops.builder import Builder
from lite.passes.analysis.axes import Perm, inverse, moves_data, permuted, reshape_groups, with_rank
from lite.passes.analysis.queries import made_by, typical_size, view_offset

_HOIST_DEPTH = 8
_MANY_TIMES = 16


def _transposed(value: Value) -> tuple[Value, Perm] | None:
    found = made_by(value, ops.TransposeParam)
    return (found[1][0], found[0].perm) if found else None


def _is_free(value: Value, perm: Perm) -> bool:
    """Whether permuting `value` costs nothing when the model runs."""
    found = _transposed(value)
    if value.data is not None or (found and found[1] == inverse(perm)):
        return True
    return not moves_data(with_rank(value.shape, len(perm)), perm)


def _permute(build: Builder, value: Value, perm: Perm) -> Value:
    """`value`, broadcast to the rank of `perm` and permuted. Adds a transpose only if it must."""
    found, shape = _transposed(value), with_rank(value.shape, len(perm))
    if found and found[1] == inverse(perm):
        return found[0]
    if value.data is not None:
        return constant(value.data[(None,) * (len(perm) - value.rank) + (...,)].transpose(perm))
    if not moves_data(shape, perm):
        return build.reshape(value, permuted(shape, perm))
    return build.transpose(build.reshape(value, shape), perm)


def _common_perm(values: Sequence[Value], rank: int) -> Perm | None:
    """A transpose that one of `values` came through, and that all of them can undo for free."""
    found = [(value, t[1]) for value in values if (t := _transposed(value)) and value.rank == rank]
    for _, perm in sorted(found, key=lambda item: -typical_size(item[0])):
        if all(_is_free(value, inverse(perm)) for value in values):
            return perm
    return None


def merge_transposes(build: Builder, node: Node) -> Value | None:
    if isinstance(node.param, ops.TransposeParam) and (inner := _transposed(node.inputs[0])):
        return build.transpose(inner[0], permuted(inner[1], node.param.perm))
    return None


def sink_through_join(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.ElementwiseParam | ops.ConcatParam):
        return None
    perm = _common_perm(node.inputs, node.output.rank)
    if perm is None:
        return None
    param = node.param
    if isinstance(param, ops.ConcatParam):
        param = ops.ConcatParam(perm[param.axis])
    else:
        sources = [value for value in node.inputs if _transposed(value)]
        if len(sources) == 1 and typical_size(sources[0]) < typical_size(node.output):
            return None
    operands = (_permute(build, value, inverse(perm)) for value in node.inputs)
    return build.transpose(build.add(param, *operands), perm)


def _param_before(node: Node, perm: Perm) -> object | None:
    """The param that does the node's work ahead of the transpose that feeds it, if that pays."""
    back, last = inverse(perm), len(perm) - 1
    match node.param:
        case ops.SliceParam(starts, steps, sizes):
            if perm[0] != 0 and view_offset(node) is not None:
                return None  # One transpose and several views beat several of each.
            return ops.SliceParam(
                permuted(starts, back), permuted(steps, back), permuted(sizes, back)
            )
        case ops.PadParam(before, after, mode):
            return ops.PadParam(permuted(before, back), permuted(after, back), mode)
        case ops.SoftmaxParam(axis) if axis != last or perm[axis] == last:
            return ops.SoftmaxParam(perm[axis])
        case ops.ReduceParam(kind, axes):
            moved = sorted(perm[axis] for axis in axes)
            counts_positions = kind in (ReduceKind.ARG_MAX, ReduceKind.ARG_MIN) and len(axes) > 1
            if moved[-1] - moved[0] == len(axes) - 1 and not counts_positions:
                return ops.ReduceParam(kind, tuple(moved))
    return None


def sink_through_axis_op(build: Builder, node: Node) -> Value | None:
    found = _transposed(node.inputs[0]) if node.inputs else None
    param = found and found[1] and _param_before(node, found[1])
    if not found or not param:
        return None
    return build.transpose(build.add(param, found[0], *node.inputs[1:]), found[1])


def meets_transpose(value: Value, depth: int = _HOIST_DEPTH) -> bool:
    """Whether a transpose that has sunk this far would go on to another."""
    passes = (ops.ElementwiseParam, ops.ConcatParam, ops.SliceParam, ops.PadParam, ops.ReshapeParam)
    values = [value]
    for _ in range(depth):
        users = dict.fromkeys(user for x in values for user in x.users)
        if any(isinstance(user.param, ops.TransposeParam) for user in users):
            return True
        values = [user.output for user in users if isinstance(user.param, passes)]
    return False


def sink_through_reshape(build: Builder, node: Node) -> Value | None:
    """The part of the transpose that brings the axes which the reshape joins together stays.

    That pays if they were neighbours before, as in a shuffle of channels, or if the rest cancels.
    """
    if not isinstance(node.param, ops.ReshapeParam) or not (found := _transposed(node.inputs[0])):
        return None
    (x, perm), shape = found, node.output.shape
    if not moves_data(x.shape, perm):
        return build.reshape(x, shape)
    groups = reshape_groups(node.inputs[0].shape, shape)
    if groups is None or not node.inputs[0].is_private:
        return None
    groups.sort(key=lambda group: min(perm[axis] for axis in group[0]))
    sources = [perm[axis] for old, _ in groups for axis in old]
    moved = (axis for _, new in groups for axis in new)
    order = [axis if size == 1 else next(moved) for axis, size in enumerate(shape)]
    if sources != sorted(sources):
        runs = [axis for old, _ in groups for axis in sorted(permuted(perm, old))]
        is_left_behind = not moves_data(shape, tuple(order))
        if is_left_behind or not (runs == sorted(runs) or meets_transpose(node.output)):
            return None
        joined = iter(sources)
        x = build.transpose(x, (a if size == 1 else next(joined) for a, size in enumerate(x.shape)))
    return build.transpose(build.reshape(x, permuted(shape, order)), inverse(order))


def _chain_inputs(value: Value, depth: int) -> list[Value] | None:
    found = made_by(value, ops.ElementwiseParam)
    return found[1] if found and value.is_private and depth else None


def _leaves(value: Value, depth: int) -> list[Value]:
    inputs = _chain_inputs(value, depth)
    if inputs is None:
        return [value]
    return [leaf for x in dict.fromkeys(inputs) for leaf in _leaves(x, depth - 1)]


def hoist_to_cancel(build: Builder, node: Node) -> Value | None:
    """Moves a transpose above a chain with operands in both layouts, if fewer are then left."""
    if not isinstance(node.param, ops.TransposeParam):
        return None
    perm, leaves = node.param.perm, _leaves(node.inputs[0], _HOIST_DEPTH)
    added = sum(not _is_free(leaf, perm) for leaf in leaves)
    cancelled = sum(
        leaf.is_private and found[1] == inverse(perm) and moves_data(leaf.shape, perm)
        for leaf in leaves
        if (found := _transposed(leaf))
    )
    if not 0 < added <= cancelled:
        return None

    def rebuilt(value: Value, depth: int) -> Value:
        inputs = _chain_inputs(value, depth)
        if inputs is None or value.producer is None:
            return _permute(build, value, perm)
        operands = {x: rebuilt(x, depth - 1) for x in dict.fromkeys(inputs)}
        inner = Builder(build.graph, value.producer.name)
        return inner.add(value.producer.param, *(operands[x] for x in inputs))

    return rebuilt(node.inputs[0], _HOIST_DEPTH)


def reshape_instead_of_transpose(build: Builder, node: Node) -> Value | None:
    if isinstance(node.param, ops.TransposeParam) and not moves_data(
        node.inputs[0].shape, node.param.perm
    ):
        return build.reshape(node.inputs[0], node.output.shape)
    return None


def fold_transpose_into_matmul(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.MatMulParam) or not (found := _transposed(node.inputs[1])):
        return None
    b, perm = found
    unswapped = (*perm[:-2], perm[-1], perm[-2])
    if moves_data(b.shape, unswapped):
        return None
    param = ops.MatMulParam(not node.param.transpose_b, node.param.epilogue)
    b = build.reshape(b, permuted(b.shape, unswapped))
    return build.add(param, node.inputs[0], b, *node.inputs[2:])


def enlarge_planes(build: Builder, node: Node) -> Value | None:
    """An image that is enlarged many times and then made channels-first is turned while small."""
    if node.param != ops.TransposeParam((0, 3, 1, 2)) or not node.inputs[0].is_private:
        return None
    found = made_by(node.inputs[0], ops.ResizeParam)
    if not found or typical_size(node.output) < _MANY_TIMES * typical_size(found[1][0]):
        return None
    resize, (x,) = found
    batch, height, width, channels = x.shape
    planes = build.reshape(build.transpose(x, (0, 3, 1, 2)), (batch * channels, height, width, 1))
    return build.reshape(build.add(resize, planes), node.output.shape)


SINKING = (
    merge_transposes,
    sink_through_join,
    sink_through_axis_op,
    sink_through_reshape,
    hoist_to_cancel,
)
# These run afterwards: a transpose that they have absorbed can no longer cancel another.
ABSORBING = (reshape_instead_of_transpose, fold_transpose_into_matmul, enlarge_planes)
