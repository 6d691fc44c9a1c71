"""Protobuf spells an if as two `conditional_block`s and a `select_input` for each result."""

from __future__ import annotations

from lite.importers.paddle.source import SourceOp, assignment, walk, written_in

_BETWEEN = {"logical_not", "cast", "fill_constant", "assign", "assign_value"}


def with_ifs(ops: list[SourceOp]) -> list[SourceOp]:
    """`ops` with each such group, and each lone part of one, as an `if`."""
    result: list[SourceOp] = []
    pending = ops[::-1]
    while pending:
        op = pending.pop()
        if _is_conditional(op):
            op = SourceOp("if", op.inputs, {}, {}, [op.blocks[0], []], op.name, op.kind)
            result += _absorb(op, pending)
        elif _is_selection(op):
            selection = op
            op = SourceOp("if", {"Cond": op.inputs["Mask"]}, {}, {}, [[], []], op.name, op.kind)
            _select(op, selection)
        result.append(op)
    return result


def _is_conditional(op: SourceOp) -> bool:
    is_scalar = op.attributes.get("is_scalar_condition")
    return op.type.startswith("conditional_block") and bool(is_scalar) and len(op.blocks) == 1


def _is_selection(op: SourceOp) -> bool:
    counts = {slot: len(names) for slot, names in (op.inputs | op.outputs).items()}
    return op.type == "select_input" and counts == {"X": 2, "Mask": 1, "Out": 1}


def _select(whole: SourceOp, selection: SourceOp) -> None:
    for block, source in zip(whole.blocks, reversed(selection.inputs["X"]), strict=True):
        block.append(assignment(selection.writes, [source]))


def _absorb(whole: SourceOp, pending: list[SourceOp]) -> list[SourceOp]:
    """Takes the rest of the group off `pending`. Returns the ops between, to run before it."""
    before = []
    same = [whole.reads]
    opposite: list[list[str]] = []
    while pending:
        op = pending[-1]
        if _is_conditional(op) and op.reads in opposite and not whole.blocks[1]:
            whole.blocks[1] = op.blocks[0]
        elif _is_selection(op) and op.inputs["Mask"] in same:
            _select(whole, op)
        elif op.type in _BETWEEN and _commutes(op, whole):
            before.append(op)
            if op.reads == whole.reads:
                {"cast": same, "logical_not": opposite}.get(op.type, []).append(op.writes)
        else:
            break
        pending.pop()
    return before


def _commutes(op: SourceOp, whole: SourceOp) -> bool:
    read = {name for inner in walk([whole]) for name in inner.reads}
    return written_in([whole]).isdisjoint(op.reads + op.writes) and read.isdisjoint(op.writes)
