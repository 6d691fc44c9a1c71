"""Sequences, and optional values that are tensors."""

from __future__ import annotations

from lite.errors import LiteError, UnsupportedError
from lite.importers.lowering import shapes
from lite.importers.lowering.indexing import gather
from lite.importers.onnx.lists import TensorList, tensor_only
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import DType, fixed, replaced


def _sequence(op: OnnxOp, is_read: bool = True) -> TensorList:
    sequence = op.stored(0)
    if not isinstance(sequence, TensorList):
        raise LiteError("input 0 must be a sequence")
    if is_read and sequence.earlier:
        raise UnsupportedError("a sequence that a loop both carries and reads")
    return sequence


def _items(op: OnnxOp) -> list[Value]:
    sequence = _sequence(op)
    if sequence.is_stacked:
        raise UnsupportedError("a sequence whose length is not fixed")
    return list(sequence.parts)


def _position(op: OnnxOp, index: int, default: int, count: int) -> int:
    given = op.optional(index)
    (position,) = [default] if given is None else op.b.known_ints(given, "a position")
    require(-count <= position <= default or given is None, f"position {position} is out of range")
    return position


@rule("SequenceEmpty")
def sequence_empty(op: OnnxOp) -> Value:
    op.ignore("dtype")
    return TensorList([])


@rule("SequenceConstruct")
def sequence_construct(op: OnnxOp) -> Value:
    return TensorList([tensor_only(op.stored(index)) for index in range(op.input_count)])


@rule("SequenceInsert")
def sequence_insert(op: OnnxOp) -> Value:
    sequence, item = _sequence(op, is_read=False), tensor_only(op.stored(1))
    if sequence.is_stacked and op.optional(2) is None:
        return sequence.with_stack(op.b, shapes.unsqueeze(op.b, item, [0]))
    items = _items(op)
    items.insert(_position(op, 2, len(items), len(items)), item)
    return TensorList(items)


@rule("SequenceErase")
def sequence_erase(op: OnnxOp) -> Value:
    items = _items(op)
    del items[_position(op, 1, len(items) - 1, len(items))]
    return TensorList(items)


@rule("SequenceAt")
def sequence_at(op: OnnxOp) -> Value:
    b, sequence, position = op.b, _sequence(op), op.input(1)
    if sequence.is_stacked or b.statics.constant(position) is None:
        return gather(b, b.concat(sequence.stacks(b), 0), b.reshape(position, ()))
    items = sequence.parts
    return items[_position(op, 1, len(items) - 1, len(items))]


@rule("SequenceLength")
def sequence_length(op: OnnxOp) -> Value:
    return op.b.scalar(sum(x.shape[0] for x in _sequence(op).stacks(op.b)), DType.INT64)


@rule("SplitToSequence")
def split_to_sequence(op: OnnxOp) -> Value:
    b, x, split = op.b, tensor_only(op.stored(0)), op.optional(1)
    axis, keeps_axis = op.axis(0, x.rank), op.flag("keepdims", True)
    if split is not None and split.rank:
        return TensorList(shapes.split(b, x, axis, b.dims(split)))
    part = 1 if split is None else b.known_ints(split, "split")[0]
    require(part > 0, f"cannot split into parts of {part}")
    if part == 1 and not isinstance(x.shape[axis], int):
        stack = shapes.move_axis(b, x, axis, 0)
        stack = shapes.unsqueeze(b, stack, [axis + 1]) if split or keeps_axis else stack
        return TensorList([stack], is_stacked=True)
    (length,) = fixed([x.shape[axis]])
    parts = shapes.split(b, x, axis, [min(part, length - at) for at in range(0, length, part)])
    return TensorList([p if split or keeps_axis else shapes.squeeze(b, p, [axis]) for p in parts])


@rule("ConcatFromSequence")
def concat_from_sequence(op: OnnxOp) -> Value:
    b, sequence, new_axis = op.b, _sequence(op), op.flag("new_axis")
    parts = sequence.parts
    require(bool(parts), "the sequence is empty")
    axis = op.axis(None, parts[0].rank - sequence.is_stacked + new_axis)
    if not sequence.is_stacked:
        return shapes.stack(b, parts, axis) if new_axis else b.concat(parts, axis)

    def joined(stack: Value) -> Value:
        (count, *item), moved = stack.shape, shapes.move_axis(b, stack, 0, axis)
        return moved if new_axis else b.reshape(moved, replaced(item, axis, count * item[axis]))

    return b.concat(list(map(joined, parts)), axis)


@rule("OptionalHasElement")
def optional_has_element(op: OnnxOp) -> Value:
    return op.b.scalar(op.optional(0) is not None, DType.BOOL)


@rule("OptionalGetElement")
def optional_get_element(op: OnnxOp) -> Value:
    return op.stored(0)
