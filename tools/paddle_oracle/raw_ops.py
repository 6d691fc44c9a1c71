"""Builds protobuf ops one at a time, on any Paddle from 1.8 to 2.6."""

from __future__ import annotations

from typing import Any

from tools.paddle_oracle.record import static

_TYPES = {
    "Indices": "int64",
    "Index": "int32",
    "NmsRoisNum": "int32",
    "Length": "int64",
    "Output": "int64",
}


def op(signature: str, **arguments: Any) -> Any:
    """`signature` is the type and the outputs, with `_` before those that only training reads.

    An argument that is a variable, or a list of them, is an input, and any other an attribute.
    """
    kind, *slots = signature.split()
    block = static.default_main_program().current_block()
    inputs = {name: value for name, value in arguments.items() if _is_input(value)}
    attributes = {name: value for name, value in arguments.items() if name not in inputs}
    outputs = {
        slot: block.create_var(dtype=_TYPES.get(slot, "float32")) for slot in slots or ["Out"]
    }
    named = {slot.lstrip("_"): value for slot, value in outputs.items()}
    block.append_op(type=kind, inputs=inputs, outputs=named, attrs=attributes)
    results = [value for slot, value in outputs.items() if not slot.startswith("_")]
    return results[0] if len(results) == 1 else results


def _is_input(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, static.Variable)


def floats_of(*values: float) -> Any:
    return op("assign_value", shape=[len(values)], dtype=5, fp32_values=[*map(float, values)])


def ints_of(*values: int) -> Any:
    return op("assign_value", shape=[len(values)], dtype=2, int32_values=[*values])
