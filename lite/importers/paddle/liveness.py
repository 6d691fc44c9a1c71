"""Drops what the outputs do not need. Exporters leave such ops, and their types often clash."""

from __future__ import annotations

from collections.abc import Iterable

from lite.errors import LiteError
from lite.importers.paddle.source import SourceOp, written_in

# Each loop's body is gone over a few times, here and in lowering it.
MAX_LOOP_NESTING = 6


def prune(ops: list[SourceOp], needed: Iterable[str]) -> None:
    """Edits `ops` in place. An op with blocks gets one output slot: what it must hand on."""
    _live_before(ops, set(needed), edits=True, loops=0)


def _live_before(ops: list[SourceOp], after: set[str], edits: bool, loops: int) -> set[str]:
    live, kept = set(after), []
    for op in reversed(ops):
        if live.isdisjoint(written_in([op])):
            continue
        kept.append(op)
        inputs, outputs = op.inputs, op.outputs
        if op.blocks:
            if op.type == "while":
                live = _live_in_loop(op, live, loops + 1)
            outputs = {"Out": sorted(live & written_in([op]))}
            starts = [
                _live_before(each, live, edits, loops + (op.type == "while")) for each in op.blocks
            ]
            live = live if op.type == "while" else set().union(*starts)
        else:
            if op.type == "assign" and len(op.reads) == len(op.writes):
                pairs = {
                    to: source for to, source in zip(op.writes, op.reads, strict=True) if to in live
                }
                inputs, outputs = {"X": [*pairs.values()]}, {"Out": [*pairs]}
            outputs = {slot: names for slot, names in outputs.items() if live.intersection(names)}
            live.difference_update(op.writes)
        live.update(*inputs.values())
        if edits:
            op.inputs, op.outputs = inputs, outputs
    if edits:
        ops[:] = reversed(kept)
    return live


def _live_in_loop(op: SourceOp, after: set[str], loops: int) -> set[str]:
    """What is needed whenever the condition is tested."""
    if loops > MAX_LOOP_NESTING:
        raise LiteError(f"loops nest more than {MAX_LOOP_NESTING} deep")
    live = after | {*op.reads}
    while not (needed := _live_before(op.blocks[0], live, False, loops)) <= live:
        live |= needed
    return live
