"""Sequences whose length is fixed, and optional values that are tensors."""

from __future__ import annotations

from lite.errors import LiteError
from lite.importers.lowering import shapes
from lite.importers.lowering.indexing import gather
from lite.importers.onnx.op import OnnxOp, TensorList, tensor_only
from lite.importers.onnx.table import rule
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import DType, fixed


def _items(op: OnnxOp) -> list[Value]:
    sequence = op.stored(0)
    if not isinstance(sequence, TensorList):
        raise LiteError("input 0 must be a sequence")
    return list(sequence.items)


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
    items = _items(op)
    items.insert(_position(op, 2, len(items), len(items)), tensor_only(op.stored(1)))
    return TensorList(items)


@rule("SequenceErase")
def sequence_erase(op: OnnxOp) -> Value:
    items = _items(op)
    del items[_position(op, 1, len(items) - 1, len(items))]
    return TensorList(items)


@rule("SequenceAt")
def sequence_at(op: OnnxOp) -> Value:
    b, items, position = op.b, _items(op), op.input(1)
    if b.statics.constant(position) is None:
        return gather(b, shapes.stack(b, items, 0), b.reshape(position, ()))
    return items[_position(op, 1, len(items) - 1, len(items))]


@rule("SequenceLength")
def sequence_length(op: OnnxOp) -> Value:
    return op.b.scalar(len(_items(op)), DType.INT64)


@rule("SplitToSequence")
def split_to_sequence(op: OnnxOp) -> Value:
    b, x, split = op.b, tensor_only(op.stored(0)), op.optional(1)
    axis, keeps_axis = op.axis(0, x.rank), op.flag("keepdims", True)
    if split is not None and split.rank:
        return TensorList(shapes.split(b, x, axis, b.dims(split)))
    (length,), part = (
        fixed([x.shape[axis]]),
        1 if split is None else b.known_ints(split, "split")[0],
    )
    require(part > 0, f"cannot split into parts of {part}")
    parts = shapes.split(b, x, axis, [min(part, length - at) for at in range(0, length, part)])
    return TensorList([p if split or keeps_axis else shapes.squeeze(b, p, [axis]) for p in parts])


@rule("ConcatFromSequence")
def concat_from_sequence(op: OnnxOp) -> Value:
    items, is_stacked = _items(op), op.flag("new_axis")
    require(bool(items), "the sequence is empty")
    axis = op.axis(None, items[0].rank + is_stacked)
    return shapes.stack(op.b, items, axis) if is_stacked else op.b.concat(items, axis)


@rule("OptionalHasElement")
def optional_has_element(op: OnnxOp) -> Value:
    return op.b.scalar(op.optional(0) is not None, DType.BOOL)


@rule("OptionalGetElement")
def optional_get_element(op: OnnxOp) -> Value:
    return op.stored(0)
