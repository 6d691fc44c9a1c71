"""An op's params as text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from lite.ops import ElementwiseParam, Fn, FusedLayer, Step

_MOST_ITEMS = 16


def param_rows(param: Any, inputs: int, prefix: str = "") -> Iterator[tuple[str, str]]:
    """A program calls the op's `inputs` x0, x1 and so on, and an epilogue its bare result y."""
    for field in fields(param):
        key, value = prefix + field.name, getattr(param, field.name)
        first = value[0] if isinstance(value, tuple) and value else None
        if isinstance(first, Step):
            yield from _step_rows(key, value, inputs, isinstance(param, ElementwiseParam))
        elif isinstance(first, FusedLayer):
            for number, layer in enumerate(value, 1):
                yield f"layer {number}", f"{layer.type} to {_text(layer.shape)}"
                yield from param_rows(layer.param, len(layer.args), f"{number}: ")
        elif is_dataclass(value):
            yield from param_rows(value, inputs, prefix)
        elif value != ():
            yield key, _text(value)


def _step_rows(
    key: str, steps: tuple[Step, ...], inputs: int, is_whole: bool
) -> Iterator[tuple[str, str]]:
    names = [f"x{index}" for index in range(inputs)]
    if not is_whole:
        # Its operands are the result and the op's last inputs. Every step is read but the last.
        count = max(arg for step in steps for arg in step.args) + 2 - len(steps)
        names = ["y", *names[max(inputs - count + 1, 0) :]]
    names += [f"t{index}" for index in range(len(steps))]
    for index, step in enumerate(steps):
        function = str(step.dtype) if step.fn == Fn.CAST else _text(step.fn)
        arguments = ", ".join(names[arg] if 0 <= arg < len(names) else "?" for arg in step.args)
        yield f"{key} t{index}", f"{function}({arguments})"


def _text(value: Any) -> str:
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, tuple):
        rest = [f"and {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
        return f"[{', '.join([*map(_text, value[:_MOST_ITEMS]), *rest])}]"
    if is_dataclass(value):
        return " ".join(_text(getattr(value, field.name)) for field in fields(value))
    return f"{value:g}" if isinstance(value, float) else str(value).lower()
