"""Makes one transpose of two that have a reshape between them, as in folding images to patches."""

from __future__ import annotations

import itertools
import math
import operator

from lite import ops
from lite.ir import dims
from lite.ir.dims import Dim
from lite.ir.graph import Node, Value
from lite.ir.types import MAX_RANK, Shape
from lite.ops.builder import Builder
from lite.passes.analysis.axes import inverse, moves_data, reshape_groups
from lite.passes.analysis.queries import made_by

# The size of a finer axis, and the axes that it is part of before a reshape and after.
Factor = tuple[Dim, int, int]


def _fixed_factors(old: dict[int, int], new: dict[int, int]) -> list[Factor] | None:
    """Each side gives sizes by axis. One such as 2x3 to 3x2 has no common factors."""
    ends = [
        dict(zip(side, itertools.accumulate(side.values(), operator.mul), strict=True))
        for side in (old, new)
    ]
    cuts = sorted({1, *ends[0].values(), *ends[1].values()})
    if any(end % start for start, end in itertools.pairwise(cuts)):
        return None

    def axis(side: int, cut: int) -> int:
        return next(each for each, end in ends[side].items() if end >= cut)

    return [(end // start, axis(0, end), axis(1, end)) for start, end in itertools.pairwise(cuts)]


def _common_factors(old: Shape, new: Shape) -> list[Factor] | None:
    """The axes that both shapes are made of, in order."""
    factors: list[Factor] = []
    for before, after in reshape_groups(old, new) or ():
        if len(after) == 1:
            factors += ((old[axis], axis, after[0]) for axis in before)
        elif len(before) == 1:
            factors += ((new[axis], before[0], axis) for axis in after)
        else:
            sides = [
                {axis: size for axis in axes if isinstance(size := shape[axis], int)}
                for shape, axes in ((old, before), (new, after))
            ]
            is_fixed = len(sides[0]) + len(sides[1]) == len(before) + len(after)
            if not is_fixed or math.prod(sides[0].values()) != math.prod(sides[1].values()):
                return None
            if (found := _fixed_factors(*sides)) is None:
                return None
            factors += found
    return factors


def merge_across_reshape(build: Builder, node: Node) -> Value | None:
    if not isinstance(node.param, ops.TransposeParam) or not node.inputs[0].is_private:
        return None
    reshape = made_by(node.inputs[0], ops.ReshapeParam)
    turned = reshape[1][0] if reshape else node.inputs[0]
    inner = made_by(turned, ops.TransposeParam)
    if not inner or not turned.is_private:
        return None
    if not (factors := _common_factors(turned.shape, node.inputs[0].shape)):
        return None
    place = inverse(node.param.perm)
    before = sorted(range(len(factors)), key=lambda i: inner[0].perm[factors[i][1]])
    after = sorted(range(len(factors)), key=lambda i: place[factors[i][2]])
    # Factors that stay neighbours are one axis.
    runs = [[before[0]]]
    for previous, factor in itertools.pairwise(before):
        if after.index(factor) != after.index(previous) + 1:
            runs.append([])
        runs[-1].append(factor)
    if len(runs) > MAX_RANK:
        return None
    shape = tuple(dims.product([factors[i][0] for i in run]) for run in runs)
    perm = tuple(sorted(range(len(runs)), key=lambda axis: after.index(runs[axis][0])))
    x = build.reshape(inner[1][0], shape)
    x = build.transpose(x, perm) if moves_data(shape, perm) else x
    return build.reshape(x, node.output.shape)
