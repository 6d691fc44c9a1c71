"""The table of NumPy definitions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from lite.ir.op import op_of
from lite.ir.types import Array

Definition = Callable[..., Any]
Function = TypeVar("Function", bound=Definition)

DEFINITIONS: dict[str, Definition] = {}


def definition(op_name: str) -> Callable[[Function], Function]:
    """Registers `function(param, *inputs)`, which returns an array or a tuple of them."""

    def register(function: Function) -> Function:
        DEFINITIONS[op_name] = function
        return function

    return register


def evaluate(param: object, *inputs: Array) -> tuple[Array, ...]:
    with np.errstate(all="ignore"):
        result = DEFINITIONS[op_of(param).name](param, *inputs)
    return tuple(map(np.asarray, result if isinstance(result, tuple) else (result,)))
