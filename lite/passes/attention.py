"""Recognises attention, and lets it read and write heads where they lie."""

from __future__ import annotations

from dataclasses import replace

from lite import ops
from lite.ir.graph import Node, Value
from lite.ops import Fn
from lite.ops.builder import Builder
from lite.passes.queries import made_by, scalar_of

_SWAP_HEADS = (0, 2, 1, 3)


def _without_nan_guard(weights: Value) -> Value | None:
    """x, if `weights` is x with its NaNs made zero."""
    found = made_by(weights, ops.ElementwiseParam)
    if not found or not weights.is_private:
        return None
    program, operands = found[0].program, found[1]
    test, *negation, choice = program if len(program) > 1 else (*program, *program)
    count = len(operands)
    if test.fn != Fn.EQUAL or len(set(test.args)) != 1 or choice.fn != Fn.WHERE:
        return None
    if [(step.fn, step.args) for step in negation] not in ([], [(Fn.NOT, (count,))]):
        return None
    condition, *options = choice.args
    kept, fill = options[::-1] if negation else options
    if condition != count + len(negation) or kept != test.args[0] or fill >= count:
        return None
    return operands[kept] if scalar_of(operands[fill]) == 0 else None


def recognise_attention(build: Builder, node: Node) -> Value | None:
    if node.param != ops.MatMulParam() or node.output.rank > 4:
        return None
    guarded, values = node.inputs
    weights = _without_nan_guard(guarded) or guarded
    softmax = made_by(weights, ops.SoftmaxParam)
    if not softmax or softmax[0].axis != weights.rank - 1 or not weights.is_private:
        return None
    (scores,) = softmax[1]
    found = made_by(scores, ops.MatMulParam)
    if not found or not scores.is_private or values is guarded:
        return None
    product, (queries, keys, *extras) = found
    if not queries.shape[:-2] == keys.shape[:-2] == values.shape[:-2]:
        return None
    queries, keys, values = (build.with_rank(x, 4) for x in (queries, keys, values))
    if not product.transpose_b:
        keys = build.transpose(keys, (0, 1, 3, 2))
    param = ops.AttentionParam((1, 1, 1, 1), product.epilogue, weights is not guarded)
    return build.reshape(build.add(param, queries, keys, values, *extras), node.output.shape)


def _turned(param: ops.AttentionParam, index: int) -> ops.AttentionParam:
    head_axes = tuple(3 - axis if i == index else axis for i, axis in enumerate(param.head_axes))
    return replace(param, head_axes=head_axes)


def read_heads_in_place(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.AttentionParam):
        return None
    for index, operand in enumerate(node.inputs[:3]):
        found = made_by(operand, ops.TransposeParam)
        if found and found[0].perm == _SWAP_HEADS:
            inputs = (*node.inputs[:index], found[1][0], *node.inputs[index + 1 :])
            return build.add(_turned(node.param, index), *inputs)
    return None


def write_heads_in_place(build: Builder, node: Node) -> Value | None:
    if node.param != ops.TransposeParam(_SWAP_HEADS) or not node.inputs[0].is_private:
        return None
    found = made_by(node.inputs[0], ops.AttentionParam)
    return build.add(_turned(found[0], 3), *found[1]) if found else None


RULES = (recognise_attention, read_heads_in_place, write_heads_in_place)
