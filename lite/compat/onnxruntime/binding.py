"""`IOBinding`. Inputs are read where they lie, and each result is copied to its bound buffer."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Protocol

import numpy as np

from lite.compat.onnxruntime.errors import InvalidArgument
from lite.compat.onnxruntime.interface import NodeArg
from lite.compat.onnxruntime.options import RunOptions
from lite.compat.onnxruntime.values import OrtValue, dtype_of, require_host
from lite.errors import unknown_name
from lite.ir.types import Array


class Session(Protocol):
    def get_inputs(self) -> list[NodeArg]: ...
    def get_outputs(self) -> list[NodeArg]: ...
    def run_with_ort_values(
        self, names: Sequence[str], feeds: Mapping[str, OrtValue], options: RunOptions | None, /
    ) -> list[OrtValue]: ...


def _buffer(address: int, element_type: Any, shape: Sequence[int]) -> OrtValue:
    """The caller keeps the memory alive, as with onnxruntime."""
    dtype = dtype_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    if dtype.hasobject or min(shape, default=0) < 0 or (size and not address):
        raise InvalidArgument(f"cannot bind {dtype}{list(shape)} at the address {address}")
    memory: Any = (ctypes.c_char * size).from_address(address) if size else bytearray()
    return OrtValue(np.frombuffer(memory, dtype).reshape(shape))


class IOBinding:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._known = {
            "input": [arg.name for arg in session.get_inputs()],
            "output": [arg.name for arg in session.get_outputs()],
        }
        self._inputs: dict[str, OrtValue] = {}
        # An output with no buffer gets new memory in each run.
        self._buffers: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def _checked(self, role: str, name: str) -> str:
        if name not in self._known[role]:
            raise InvalidArgument(unknown_name(role, name, self._known[role]))
        return name

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[self._checked("input", name)] = ortvalue

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_host(device_type)
        self.bind_ortvalue_input(name, _buffer(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[self._checked("output", name)] = self._results[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        require_host(device_type)
        if buffer_ptr is None:
            self._buffers[self._checked("output", name)] = None
            self._results.pop(name, None)
        elif element_type is None or shape is None:
            raise InvalidArgument("a buffer needs its element_type and its shape")
        else:
            self.bind_ortvalue_output(name, _buffer(buffer_ptr, element_type, shape))

    def _run(self, session: Session, options: RunOptions | None) -> None:
        if session is not self._session or not self._buffers:
            raise InvalidArgument("the binding must be this session's, and must bind an output")
        results = session.run_with_ort_values(list(self._buffers), self._inputs, options)
        pairs = list(zip(self._buffers.items(), results, strict=True))
        for (name, buffer), result in pairs:
            if buffer and (own := _described(buffer)) != _described(result):
                raise InvalidArgument(
                    f"output {name!r} is {_described(result)}, not {own} as bound"
                )
        for (name, buffer), result in pairs:
            if buffer:
                buffer.update_inplace(result)
            self._results[name] = buffer or result

    def get_outputs(self) -> list[OrtValue]:
        return [self._results.get(name, OrtValue(None)) for name in self._buffers]

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [deepcopy(value._value) for value in self.get_outputs()]

    def synchronize_inputs(self) -> None:
        """Host memory is always up to date."""

    def synchronize_outputs(self) -> None:
        """Host memory is always up to date."""

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()


def _described(value: OrtValue) -> str:
    return f"{value.data_type()}{value.shape()}"
