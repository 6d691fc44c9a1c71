"""Reasoning about permutations and reshapes of axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from lite.ir import dims
from lite.ir.dims import Dim
from lite.ir.types import Shape

Item = TypeVar("Item")
Perm = tuple[int, ...]


def permuted(items: Sequence[Item], perm: Sequence[int]) -> tuple[Item, ...]:
    return tuple(items[axis] for axis in perm)


def inverse(perm: Sequence[int]) -> Perm:
    return tuple(perm.index(axis) for axis in range(len(perm)))


def with_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def moves_data(shape: Shape, perm: Perm) -> bool:
    """False where only axes of size 1 change places."""
    order = [axis for axis in perm if shape[axis] != 1]
    return order != sorted(order)


def _boundaries(shape: Shape) -> tuple[list[int], list[Dim]]:
    """The axes that are not of size 1, and the element count up to each but the last."""
    axes = [axis for axis, size in enumerate(shape) if size != 1]
    counts: list[Dim] = []
    for axis in axes[:-1]:
        counts.append(shape[axis] * (counts[-1] if counts else 1))
    return axes, counts


def reshape_groups(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]] | None:
    """The runs of old axes that a reshape turns into runs of new ones, without axes of size 1."""
    (old_axes, old_counts), (new_axes, new_counts) = _boundaries(old), _boundaries(new)
    if 0 in old or 0 in new or not old_axes or not new_axes:
        return None
    groups, i, j = [], 0, 0
    for old_end, count in enumerate(old_counts, 1):
        if count in new_counts:
            new_end = new_counts.index(count) + 1
            groups.append((old_axes[i:old_end], new_axes[j:new_end]))
            i, j = old_end, new_end
    return [*groups, (old_axes[i:], new_axes[j:])]


def broadcast_shape(operand: Shape, old: Shape, new: Shape) -> Shape | None:
    """The shape in which `operand` broadcasts against `new` as it does against `old`."""
    operand = with_rank(operand, len(old))
    if operand == old:
        return new
    if dims.product(operand) == 1:
        return ()
    groups = reshape_groups(old, new)
    if groups is None or any(
        size not in (1, whole) for size, whole in zip(operand, old, strict=True)
    ):
        return None
    shape = list(with_rank((), len(new)))
    for old_axes, new_axes in groups:
        varies = {operand[axis] != 1 for axis in old_axes}
        if len(varies) > 1:
            return None
        for axis in new_axes if True in varies else ():
            shape[axis] = new[axis]
    return tuple(shape)
