"""A graph's memory plan: which bytes hold each value, and when."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lite.ir.dims import Dim
from lite.ir.graph import Node, Value


@dataclass(eq=False)
class Buffer:
    """Bytes the size of `owner`, in use from step `first` to step `last` of its graph."""

    owner: Value
    first: int
    last: int
    is_output: bool = False


@dataclass(frozen=True)
class Slot:
    """A value lies `offset` bytes into the storage of `owner`."""

    owner: Value
    offset: Dim = 0


@dataclass
class MemoryPlan:
    slots: dict[Value, Slot] = field(default_factory=dict)
    views: set[Node] = field(default_factory=set)
    # In stacking order: each lies on top of the earlier ones whose lives overlap its own.
    buffers: list[Buffer] = field(default_factory=list)

    def slot(self, value: Value) -> Slot:
        return self.slots.get(value) or Slot(value)


class Lifetime(Protocol):
    @property
    def first(self) -> int: ...
    @property
    def last(self) -> int: ...


def stack(buffers: Sequence[Lifetime], sizes: Sequence[int], order: Sequence[int]) -> list[int]:
    """Each buffer's offset, found as the runtime finds it."""
    # The skyline is `heights[i]` high from step `edges[i]` on.
    edges, heights = [0], [0]
    offsets = [0] * len(buffers)
    for index in order:
        first, end = buffers[index].first, buffers[index].last + 1
        left, right = bisect.bisect_left(edges, first), bisect.bisect_right(edges, end)
        offsets[index] = max(
            heights[bisect.bisect_right(edges, first) - 1 : bisect.bisect_left(edges, end)]
        )
        heights[left:right] = offsets[index] + sizes[index], heights[right - 1]
        edges[left:right] = first, end
    return offsets


def height(offsets: Sequence[int], sizes: Sequence[int]) -> int:
    return max((offset + size for offset, size in zip(offsets, sizes, strict=True)), default=0)
