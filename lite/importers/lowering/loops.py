"""Loops, whose carried values may change size from one round to the next."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from lite.errors import UnsupportedError
from lite.ir.conditions import require
from lite.ir.graph import Graph, Value
from lite.ops.builder import Builder, OutputAxis

# Given a loop's body and its carried values, adds one round's ops and outputs to the body, as
# `LoopParam` orders them. Returns the outer values that it reads, and what stands for each.
Tracer = Callable[[Graph, list[Value]], Mapping[Value, Value]]


def loop(b: Builder, condition: Value, initial: Sequence[Value], trace: Tracer) -> list[Value]:
    """The last carried values, then the stacks. The body is traced until its sizes settle."""
    name = b.name
    varying: set[OutputAxis] = set()
    while True:
        body = Graph(b.graph)
        carried = Builder(body, name).carry([value.type for value in initial], varying)
        captured = trace(body, carried)
        changed = set()
        for index, (old, new) in enumerate(zip(carried, body.outputs[1:], strict=False)):
            require(old.dtype == new.dtype, f"a carried {old.dtype} becomes {new.dtype}")
            if old.rank != new.rank:
                raise UnsupportedError("a carried value whose rank changes")
            changed |= {(index, a) for a in range(old.rank) if old.shape[a] != new.shape[a]}
        if changed <= varying:
            break
        varying |= changed
    body.inputs = [*(Value(value.type) for value in initial), *captured.values()]
    b.name = name
    return b.loop(condition, initial, list(captured), body)
