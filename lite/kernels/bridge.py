"""Python kernels, as the native executor calls them (see native/python/adapters.cc)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lite.backends import Context, Tensor
from lite.errors import LiteError
from lite.format.codec import decode
from lite.kernels.base import Kernel, Operand
from lite.kernels.host import NativeKernel
from lite.kernels.registry import kernels_of, pick_kernel
from lite.ops import OPS

if TYPE_CHECKING:
    from lite._native import OperandRow

    Rows = Sequence[OperandRow]


def decode_param(op_type: str, encoded: bytes, registers: Sequence[Any]) -> Any:
    try:
        return decode(OPS[op_type].param_type, encoded, registers)
    except Exception as error:  # The flatbuffers package raises many kinds.
        raise LiteError(f"its params cannot be read: {error!r}") from error


def pick(
    context: Context,
    op_type: str,
    encoded: bytes,
    inputs: Rows,
    outputs: Rows,
    fixed_registers: Sequence[int | None],
) -> ScheduledKernel | None:
    if not kernels_of(op_type, context.place.target):
        return None

    def operands(rows: Rows) -> list[Operand]:
        return [Operand(dtype, len(shape), bool(address)) for address, dtype, shape in rows]

    param = decode_param(op_type, encoded, fixed_registers)
    picked = pick_kernel(op_type, context.place, param, operands(inputs), operands(outputs))
    if picked is None or picked is NativeKernel:  # The executor has asked the native backend.
        return None
    zeroed = [register or 0 for register in fixed_registers]
    param_varies = param != decode_param(op_type, encoded, zeroed)
    return ScheduledKernel(picked(param, context), op_type, encoded if param_varies else None)


class ScheduledKernel:
    """`encoded` is given for a param that must be read again when the shapes change."""

    def __init__(self, kernel: Kernel, op_type: str, encoded: bytes | None) -> None:
        self.kernel, self._op_type, self._encoded = kernel, op_type, encoded
        self._scratch_bytes = 0
        self.run = kernel.run

    @property
    def name(self) -> str:
        return self.kernel.name

    def prepare(self, inputs: Rows, outputs: Rows) -> None:
        self.move(inputs, outputs, 0)
        self.kernel.prepare()

    def can_be_recorded(self) -> bool:
        return bool(self.kernel.context.records(self.kernel))

    def clone(self, context: Context) -> ScheduledKernel:
        return ScheduledKernel(self.kernel.clone(context), self._op_type, self._encoded)

    def reshape(self, inputs: Rows, outputs: Rows, registers: Sequence[int]) -> int:
        if self._encoded is not None:
            self.kernel.param = decode_param(self._op_type, self._encoded, registers)
        self.move(inputs, outputs, 0)
        self._scratch_bytes = int(self.kernel.reshape())
        return self._scratch_bytes

    def move(self, inputs: Rows, outputs: Rows, scratch: int) -> None:
        kernel, context = self.kernel, self.kernel.context
        kernel.inputs = [Tensor(context, *row) for row in inputs]
        kernel.outputs = [Tensor(context, *row) for row in outputs]
        kernel.scratch = Tensor(context, scratch, kernel.scratch.dtype, (self._scratch_bytes,))
