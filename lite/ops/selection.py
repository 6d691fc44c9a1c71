"""Ops that find elements, and give their indices."""

from __future__ import annotations

from dataclasses import dataclass

from lite.ir.conditions import require, require_at_most, require_equal
from lite.ir.dims import Dim
from lite.ir.op import op
from lite.ir.types import DType, TensorType
from lite.ops.checks import require_axis, require_float32, require_numbers


@dataclass(frozen=True)
class TopKParam:
    """The indices of the `count` largest, or smallest, elements along the last axis, in order.

    Ties go to the first index, and NaN is larger than any number.
    """

    count: Dim
    largest: bool = True


@op("top_k", TopKParam)
def top_k(param: TopKParam, x: TensorType) -> TensorType:
    require_numbers(x)
    require_axis(x.rank - 1, x)
    require_at_most(param.count, x.shape[-1], "k is more than the axis holds")
    return TensorType(DType.INT64, (*x.shape[:-1], param.count))


@dataclass(frozen=True)
class NonZeroParam:
    """The row-major positions of the true elements, of which there must be `count`."""

    count: Dim


@op("nonzero", NonZeroParam)
def nonzero(param: NonZeroParam, flags: TensorType) -> TensorType:
    require(flags.dtype == DType.BOOL, f"the flags must be bool, got {flags.dtype}")
    return TensorType(DType.INT64, (param.count,))


@dataclass(frozen=True)
class NmsParam:
    """Non-maximum suppression: for each image and class, `count` indices of boxes, padded with -1.

    The inputs are boxes [images, N, 4] as two lows and two highs, scores [images, classes, N],
    the most that two kept boxes may overlap, and the score that a box must exceed. Only the best
    `candidates` are considered. `margin` is added to each side's length, for boxes that include
    their last pixel. After each kept box, an overlap limit above 0.5 is multiplied by `decay`.
    """

    count: Dim
    candidates: Dim
    margin: float = 0
    decay: float = 1


@op("nms", NmsParam)
def nms(param: NmsParam, boxes: TensorType, scores: TensorType, *limits: TensorType) -> TensorType:
    require_float32(boxes, scores, *limits)
    require(boxes.rank == scores.rank == 3, f"the boxes {boxes} do not fit the scores {scores}")
    require([limit.size for limit in limits] == [1, 1], "each threshold must be one number")
    for size, wanted in zip(boxes.shape, (scores.shape[0], scores.shape[2], 4), strict=True):
        require_equal(size, wanted, "the boxes do not fit the scores")
    return TensorType(DType.INT64, (*scores.shape[:2], param.count))
