"""Reads the PIR dialect, Paddle 3's `.json`, and restates it in protobuf's terms."""

from __future__ import annotations

import itertools
import json
import math
from typing import Any

from lite.errors import LiteError
from lite.importers.paddle.pir_ops import signature_of
from lite.importers.paddle.source import (
    MAX_NESTING,
    Declaration,
    Program,
    Slots,
    SourceOp,
    assignment,
)

Json = Any

_ELEMENTS = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "ui8": "uint8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
}
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan}
_BOOKKEEPING = {
    "struct_name", "place", "stop_gradient", "persistable", "is_test", "op_role", "chunk_id",
    "op_device", "op_callstack", "op_namescope", "is_inplace",
}  # fmt: skip


def read_pir(content: bytes) -> Program:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise LiteError(f"it is cut off or damaged: {error}") from error
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise LiteError("it is JSON, but not a Paddle graph")
    try:
        return _Reader().read(document["program"])
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise LiteError(f"it is damaged ({type(error).__name__}: {error})") from error


class _Reader:
    def __init__(self) -> None:
        self._program = Program(version=(3, 0), is_pir=True)
        # A value's variable, or for a vector its elements'. Value 0 is an omitted operand.
        self._variables: dict[int, list[str]] = {0: []}
        self._fetches: dict[int, tuple[str, str]] = {}
        self._numbers = itertools.count()

    def read(self, program: Json) -> Program:
        ((block,),) = (region["blocks"] for region in program["regions"])
        self._program.ops = self._block(block, [], 0)
        self._program.outputs = [self._fetches[column] for column in sorted(self._fetches)]
        return self._program

    def _block(self, block: Json, results: list[str], depth: int) -> list[SourceOp]:
        """What the block yields is assigned to `results`."""
        if depth > MAX_NESTING:
            raise LiteError(f"its blocks nest more than {MAX_NESTING} deep")
        ops: list[SourceOp] = []
        for op in block["ops"]:
            kind = op["#"].partition(".")[2]
            operands = [self._variables[each["%"]] for each in op.get("I", ())]
            flat = [name for names in operands for name in names]
            if op["#"] == "p":
                self._parameter(op)
            elif kind == "yield":
                ops.append(assignment(results, flat))
            elif kind in ("if", "while"):
                ops += self._control(op, kind, flat, depth)
            elif op["#"] == "0.combine":
                self._variables[op["O"][0]["%"]] = flat
            elif op["#"] == "0.split":
                for result, name in zip(op["O"], flat, strict=True):
                    self._variables[result["%"]] = [name]
            elif op["#"] == "0.slice":
                self._variables[op["O"][0]["%"]] = [flat[_attributes(op)["index"]]]
            elif kind in ("data", "feed"):
                name = _name(_attributes(op)["name"])
                self._program.inputs[name] = _declaration(op["O"][0])
                self._variables[op["O"][0]["%"]] = [name]
            elif kind == "fetch":
                attributes, (variable,) = _attributes(op), flat
                self._fetches[attributes["col"]] = (_name(attributes["name"]), variable)
            else:
                ops.append(self._op(op, kind, operands))
        return ops

    def _parameter(self, op: Json) -> None:
        name = _name(op["A"][3])
        is_stored = op["OA"][0] if "OA" in op else not name.endswith("__non_persistable")
        if is_stored:
            self._program.parameters[name] = _declaration(op["O"])
        self._variables[op["O"]["%"]] = [name] if is_stored else []

    def _new(self, value: Json) -> list[str]:
        number, kind = value["%"] if "%" in value else value["#"], value["TT"]
        count = len(kind["D"]) if kind["#"] == "0.t_vec" else 1
        self._variables[number] = [f"%{next(self._numbers)}" for _ in range(count)]
        return self._variables[number]

    def _control(self, op: Json, kind: str, operands: list[str], depth: int) -> list[SourceOp]:
        blocks = [block for region in op["regions"] for block in region["blocks"]]
        results = [name for value in op["O"] for name in self._new(value)]
        name = f"{kind}_{next(self._numbers)}"
        if kind == "if":
            bodies = [self._block(block, results, depth + 1) for block in blocks]
            return [SourceOp("if", {"Cond": operands}, {}, {}, bodies, name, kind)]
        (block,) = blocks
        carried = [f"%{name}", *(each for value in block["args"] for each in self._new(value))]
        body = self._block(block, carried, depth + 1)
        loop = SourceOp("while", {"Condition": carried[:1]}, {}, {}, [body], name, kind)
        return [assignment(carried, operands), loop, assignment(results, carried[1:])]

    def _op(self, op: Json, kind: str, operands: list[list[str]]) -> SourceOp:
        signature, attributes = signature_of(kind), _attributes(op)
        results = [self._new(value) for value in op["O"]]
        if kind.endswith("_") and signature.overwrites is not None:
            # Later ops may read the result through either value.
            results[0][:] = operands[signature.overwrites]
        renamed = {
            signature.renames.get(name, name): value
            for name, value in attributes.items()
            if name not in _BOOKKEEPING
        }
        return SourceOp(
            signature.type,
            _slots(signature.inputs, operands, "operand"),
            _slots(signature.outputs, results, "result"),
            renamed,
            name=f"{attributes.get('struct_name', '')}{kind.rstrip('_')}_{next(self._numbers)}",
            kind=kind,
        )


def _slots(names: list[str], values: list[list[str]], role: str) -> Slots:
    every_name = itertools.chain(names, (f"{role} {i}" for i in itertools.count(len(names))))
    return {
        name: value
        for name, value in zip(every_name, values, strict=False)
        if value and name != "_"
    }


def _name(text: Json) -> str:
    # Encoding refuses a lone surrogate, which JSON can spell and no file can hold.
    return str(text.encode().decode())


def _declaration(value: Json) -> Declaration:
    element, shape = value["TT"]["D"][:2]
    if not all(type(size) is int for size in shape):
        raise ValueError(f"{shape} is not a shape")
    tag = element["#"].removeprefix("0.t_")
    return Declaration(_ELEMENTS.get(tag, tag), tuple(shape))


def _attributes(op: Json) -> dict[str, Any]:
    return {_name(each["N"]): _attribute(each["AT"]) for each in op["A"]}


def _attribute(tagged: Json) -> Any:
    if "VD" in tagged:
        return _NOT_FINITE[tagged["VD"]]
    if tagged["#"] == "0.a_array":
        return [_attribute(each) for each in tagged["D"]]
    if tagged["#"] == "0.a_str":
        return _name(tagged["D"])
    return tagged["D"][1] if tagged["#"] == "1.a_scalar" else tagged.get("D")
