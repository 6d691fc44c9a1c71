"""Ops that find elements, and give their indices."""

from __future__ import annotations

import numpy as np

from lite.errors import LiteError
from lite.ir.types import Array, fixed
from lite.kernels.reference.table import definition
from lite.ops import NmsParam, NonZeroParam, TopKParam


def _largest_first(x: Array) -> Array:
    return np.asarray(x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1])


@definition("top_k")
def top_k(param: TopKParam, x: Array) -> Array:
    (count,) = fixed([param.count])
    order = _largest_first(x) if param.largest else np.argsort(x, kind="stable")
    return order[..., :count].astype(np.int64)


@definition("nonzero")
def nonzero(param: NonZeroParam, flags: Array) -> Array:
    positions = np.flatnonzero(flags).astype(np.int64)
    if len(positions) != param.count:
        raise LiteError(f"{len(positions)} elements are true, not {param.count}")
    return positions


def _overlaps(box: Array, others: Array, margin: np.float32) -> Array:
    """Intersection over union."""

    def area(low: Array, high: Array) -> Array:
        return np.asarray(np.where(high >= low, high - low + margin, 0).prod(-1), np.float32)

    shared = area(np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:]))
    both = area(box[:2], box[2:]) + area(others[:, :2], others[:, 2:])
    return np.asarray(shared / (both - shared))


@definition("nms")
def nms(param: NmsParam, boxes: Array, scores: Array, most_overlap: Array, floor: Array) -> Array:
    count, candidates = fixed([param.count, param.candidates])
    result = np.full((*scores.shape[:2], count), -1, np.int64)
    for image, label in np.ndindex(*scores.shape[:2]):
        kept: list[int] = []
        limit, order = most_overlap.reshape(()), _largest_first(scores[image, label])
        for index in order[scores[image, label, order] > floor.reshape(())][:candidates]:
            if len(kept) == count:
                break
            overlaps = _overlaps(boxes[image, index], boxes[image, kept], np.float32(param.margin))
            if not (overlaps > limit).any():
                kept.append(index)
                limit = limit * np.float32(param.decay if limit > 0.5 else 1)
        result[image, label, : len(kept)] = kept
    return result
