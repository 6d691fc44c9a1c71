"""Normalizes channels-last images where they lie, as instance and group norms would not."""

from __future__ import annotations

from lite import ops
from lite.ir import dims
from lite.ir.graph import Node, Value, constant
from lite.ops import Fn, ReduceKind, Step
from lite.ops.builder import Builder
from lite.passes.analysis.axes import moves_data
from lite.passes.analysis.queries import made_by
from lite.passes.analysis.rounding import is_noisy
from lite.passes.layout.transposes import meets_transpose

_SQUARED_DIFFERENCE = ops.ElementwiseParam((Step(Fn.SUB, (0, 1)), Step(Fn.MUL, (2, 2))))


def _channels_last(value: Value) -> Value | None:
    """The image that `value` is the channels-first form of."""
    found = made_by(value, ops.TransposeParam)
    if not found or found[0].perm != (0, value.rank - 1, *range(1, value.rank - 1)):
        return None
    return found[1][0] if moves_data(found[1][0].shape, found[0].perm) else None


def _normalized(build: Builder, norm: ops.LayerNormParam, x: Value, groups: int) -> Value | None:
    """Each of `groups` runs of channels is normalized over all the pixels."""
    batch, *sizes, channels = x.shape
    if groups == 1:
        return build.reshape(
            build.add(norm, build.reshape(x, (batch, 1, dims.product(x.shape[1:])))), x.shape
        )
    # The kernel corrects the rounding of a mean that lies far from zero, as raw data's may.
    if not norm.centres or not is_noisy(build.graph, x):
        return None
    grouped = (batch, groups, channels // groups)

    def mean(values: Value) -> Value:
        each = build.reduce(ReduceKind.MEAN, values, range(1, x.rank - 1))
        shared = build.reduce(ReduceKind.MEAN, build.reshape(each, grouped), [2])
        return build.reshape(build.expand(shared, grouped), (batch, *[1] * len(sizes), channels))

    # The differences are taken twice, which costs less than to store them.
    centre = mean(x)
    variance = mean(build.add(_SQUARED_DIFFERENCE, x, centre))
    deviation = build.apply(Fn.SQRT, build.apply(Fn.ADD, variance, norm.epsilon))
    return build.apply(Fn.MUL, build.apply(Fn.SUB, x, centre), build.apply(Fn.DIV, 1, deviation))


def instance_norm_in_place(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.LayerNormParam) or node.param.epilogue:
        return None
    x = _channels_last(node.inputs[0]) if node.output.rank == 3 else None
    if not x or not isinstance(x.shape[-1], int) or not meets_transpose(node.output):
        return None
    result = _normalized(build, node.param, x, x.shape[-1])
    return result and build.channels_first(result)


def group_norm_in_place(build: Builder, node: Node) -> Value | None:
    """Exporters reshape an image to a row for each group, norm those, and reshape them back."""
    if not isinstance(node.param, ops.ReshapeParam):
        return None
    value, steps = node.inputs[0], []
    while (found := made_by(value, ops.ElementwiseParam)) and value.is_private:
        value, *others = found[1]
        numbers = [x.data.ravel() for x in others if x.data is not None and x.data.size]
        if len(numbers) < len(others) or any((each != each[0]).any() for each in numbers):
            return None
        steps.append((found[0], [constant(each[:1].reshape(())) for each in numbers]))
    norm = made_by(value, ops.LayerNormParam) if value.is_private else None
    rows = made_by(norm[1][0], ops.ReshapeParam) if norm and not norm[0].epilogue else None
    if not norm or not rows or rows[1][0].shape != node.output.shape:
        return None
    if not (x := _channels_last(rows[1][0])) or value.rank != 3 or value.shape[0] != x.shape[0]:
        return None
    groups, channels = value.shape[1], x.shape[-1]
    if not isinstance(groups, int) or not isinstance(channels, int) or channels % groups:
        return None
    if groups > 1 and not meets_transpose(node.output):
        return None
    if not (result := _normalized(build, norm[0], x, groups)):
        return None
    for param, scalars in reversed(steps):
        result = build.add(param, result, *scalars)
    return build.channels_first(result)


RULES = (instance_norm_in_place, group_norm_in_place)
