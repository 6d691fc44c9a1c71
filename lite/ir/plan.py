"""A graph's memory plan: which bytes hold each value, and when."""

from __future__ import annotations

from dataclasses import dataclass, field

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
