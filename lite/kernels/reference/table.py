"""The table of NumPy definitions, each of which is a kernel of the `reference` target."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from lite.errors import LiteError
from lite.ir.op import op_of
from lite.ir.types import Array
from lite.kernels.base import Kernel
from lite.kernels.registry import kernel, register_backend

Definition = Callable[..., Any]
Function = TypeVar("Function", bound=Definition)

DEFINITIONS: dict[str, Definition] = {}


def definition(op_name: str) -> Callable[[Function], Function]:
    """Registers `function(param, *inputs)`, which returns an array or a tuple of them."""

    def register(function: Function) -> Function:
        DEFINITIONS[op_name] = function
        kernel(op_name, "reference")(NumpyKernel)
        return function

    return register


def evaluate(param: object, *inputs: Array) -> tuple[Array, ...]:
    op_name = op_of(param).name
    if op_name not in DEFINITIONS:
        raise LiteError(f"{op_name} has no reference definition")
    with np.errstate(all="ignore"):
        result = DEFINITIONS[op_name](param, *inputs)
    return tuple(map(np.asarray, result if isinstance(result, tuple) else (result,)))


class NumpyKernel(Kernel):
    """Runs an op's definition. It serves any target that uses host memory."""

    @property
    def name(self) -> str:
        return "numpy"

    def run(self) -> None:
        arrays = [tensor.numpy() for tensor in self.inputs]
        for array in arrays:
            array.flags.writeable = False
        for tensor, result in zip(self.outputs, evaluate(self.param, *arrays), strict=True):
            if (result.dtype, result.shape) != (tensor.dtype, tensor.shape):
                raise LiteError(
                    f"its definition gave {result.dtype}{list(result.shape)},"
                    f" but its shape rule {tensor.dtype}{list(tensor.shape)}"
                )
            tensor.numpy()[...] = result


register_backend("reference")
