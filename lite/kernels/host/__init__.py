"""Python's handle on the native kernels. A predictor calls them directly."""

from __future__ import annotations

from lite import _native
from lite.backends import Context
from lite.errors import LiteError, UnsupportedError
from lite.format.codec import encode
from lite.ir.dims import Dim
from lite.ir.op import op_of
from lite.ir.types import fixed
from lite.kernels.base import Kernel


class NativeKernel(Kernel):
    @property
    def name(self) -> str:
        return self._kernel.name()

    def prepare(self) -> None:
        registers = [0]

        def register_of(dim: Dim) -> int:
            registers.extend(fixed([dim]))
            return len(registers) - 1

        param = encode(self.param, register_of)
        inputs, outputs = self._rows()
        backend, op_type = self.context.backend.native, op_of(self.param).name
        self._kernel = _native.Kernel(
            backend, self.context.native, op_type, param, registers, inputs, outputs
        )
        if not self.name:
            label = self.context.place.label
            raise UnsupportedError(f"no kernel on {label} for {op_type} with these operands")

    def reshape(self) -> int:
        inputs, outputs = self._rows()
        return self._kernel.reshape(inputs + outputs)

    def run(self) -> None:
        addresses = [tensor.address for tensor in self.inputs + self.outputs]
        self._kernel.run(addresses, self.scratch.address)

    def clone(self, context: Context) -> Kernel:
        raise LiteError("a native kernel is cloned with its predictor, not on its own")

    def _rows(self) -> list[list[_native.OperandRow]]:
        groups = self.inputs, self.outputs
        return [[(each.address, each.dtype, each.shape) for each in group] for group in groups]
