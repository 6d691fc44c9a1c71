"""Reads the protobuf dialect: `__model__` and `.pdmodel`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from google.protobuf.message import DecodeError

from lite.errors import LiteError
from lite.importers.paddle.conditionals import with_ifs
from lite.importers.paddle.schema import VALUE_FIELDS, ProgramMessage
from lite.importers.paddle.source import (
    MAX_NESTING,
    Declaration,
    Program,
    Slots,
    SourceOp,
    element_name,
)

_DENSE_TENSOR, _TENSOR_ARRAY = 7, 13
# Training updates these in place. Inference leaves them as they are.
_TRAINING_OUTPUTS = {"MeanOut", "VarianceOut", "DropoutState"}
_PICKED_KERNEL = "__@kernel_type_attr@__"


def read_protobuf(content: bytes) -> Program:
    try:
        message = ProgramMessage.FromString(content)
    except DecodeError:
        message = ProgramMessage()
    if not message.blocks:
        raise LiteError("it is cut off or damaged, or is not a Paddle graph")
    return _Reader(message.blocks, divmod(message.version.number // 1000, 1000)).read()


def declaration(tensor: Any, lod_levels: int = 0) -> Declaration:
    return Declaration(element_name(tensor.element), tuple(tensor.dims), lod_levels)


class _Reader:
    def __init__(self, blocks: Iterable[Any], version: tuple[int, int]) -> None:
        self._unread_blocks = dict(enumerate(blocks))
        self._declarations: dict[str, Declaration] = {}
        self._program = Program(version)

    def read(self) -> Program:
        program, ops = self._program, self._block(0, {}, 0)
        program.ops = [op for op in ops if op.type not in ("feed", "fetch")]
        for name in _by_column([op for op in ops if op.type == "feed"], "Out"):
            if name not in self._declarations:
                raise LiteError(f"input {name!r} is not declared as a tensor")
            program.inputs[name] = self._declarations[name]
        fetched = _by_column([op for op in ops if op.type == "fetch"], "X")
        program.outputs = [(name, name) for name in fetched]
        return program

    def _block(self, index: int, outer: Mapping[str, str], depth: int) -> list[SourceOp]:
        """`outer` gives the variable that each name stands for in the enclosing block."""
        if index not in self._unread_blocks or depth > MAX_NESTING:
            raise LiteError(f"block {index} is missing, used twice or over {MAX_NESTING} deep")
        block, names = self._unread_blocks.pop(index), dict(outer)
        ops = []
        for variable in block.variables:
            name = _text(variable.name)
            hides = name in outer and not variable.persistable
            names[name] = name = f"{name}@block{index}" if hides else name
            if variable.type.kind == _DENSE_TENSOR:
                dense = variable.type.dense
                self._declarations[name] = declared = declaration(dense.tensor, dense.lod_levels)
                if variable.persistable:
                    self._program.parameters.setdefault(name, declared)
                if declared.shape == (1,):
                    self._program.boxed_scalars.add(name)
            elif variable.type.kind == _TENSOR_ARRAY:
                ops.append(SourceOp("create_array", {}, {"Out": [name]}))
        return with_ifs(ops + [self._op(op, names, depth) for op in block.ops])

    def _op(self, message: Any, names: Mapping[str, str], depth: int) -> SourceOp:
        def variables(spellings: Iterable[bytes]) -> list[str]:
            return [names.get(name, name) for name in map(_text, spellings)]

        def slots(messages: Iterable[Any]) -> Slots:
            filled = {_text(each.name): variables(each.variables) for each in messages}
            return {k: v for k, v in filled.items() if v and k not in _TRAINING_OUTPUTS}

        op = SourceOp(_text(message.type), slots(message.inputs), slots(message.outputs))
        for attribute in message.attributes:
            name, field = _text(attribute.name), VALUE_FIELDS.get(attribute.type)
            if field == "variable":
                op.inputs[name] = variables([attribute.variable])
            elif field == "variables":
                op.inputs[name] = variables(attribute.variables)
            elif field == "block":
                op.blocks.append(self._block(attribute.block, names, depth + 1))
            elif field and name != "op_callstack":
                op.attributes[name] = _plain(getattr(attribute, field))
        if op.blocks:
            # What it says of its block's reads and writes is incomplete, so they are worked out.
            op.inputs.pop("X" if op.type == "while" else "Input", None)
            op.outputs = {}
        if _PICKED_KERNEL in op.attributes:
            raise LiteError(
                "Paddle-Lite has optimized it, into ops that only Paddle-Lite knows;"
                " convert the Paddle model that it was made from"
            )
        self._note_steps(op)
        if op.type == "write_to_array":
            op.inputs["Array"] = op.writes
        op.name = next(
            iter(op.outputs.get("Y") or op.outputs.get("Out") or op.writes or op.reads), op.type
        )
        op.kind = op.type
        return op

    def _note_steps(self, op: SourceOp) -> None:
        """PaddleSlim's weight quantizer leaves them on the op that reads the weight."""
        parameters = self._program.parameters
        for name in op.reads:
            steps = op.attributes.get(f"{name}_quant_scale")
            if op.type == "dequantize_linear" and op.inputs.get("X") == [name]:
                steps = [1.0]  # It is declared as float32 all the same, and the op scales it.
            if name in parameters and isinstance(steps, list) and steps:
                if not all(isinstance(step, float) for step in steps):
                    raise LiteError(f"the scales of {name!r} are not numbers")
                axis = 0 if "conv" in op.type else -1
                parameters[name] = replace(parameters[name], steps=tuple(steps), step_axis=axis)


def _by_column(ops: list[SourceOp], slot: str) -> list[str]:
    found = {}
    for op in ops:
        column, names = op.attributes.get("col"), (op.inputs | op.outputs).get(slot, [])
        if not isinstance(column, int) or column in found or len(names) != 1:
            raise LiteError(f"a {op.type} op lacks its variable or a column of its own")
        found[column] = names[0]
    return [found[column] for column in sorted(found)]


def _text(spelling: bytes) -> str:
    return spelling.decode(errors="backslashreplace")


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return _text(value)
    if isinstance(value, int | float):
        return value
    if hasattr(value, "ListFields"):
        return next((number for _, number in value.ListFields()), None)
    return [_plain(each) for each in value]
