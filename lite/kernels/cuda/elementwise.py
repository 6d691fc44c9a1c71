"""A chain of element-wise steps as one kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lite.kernels import Operand, kernel
from lite.kernels.cuda.base import CudaKernel, Launch, blocks_for, read
from lite.kernels.cuda.indexing import divisor
from lite.kernels.cuda.programs import can_compile, program_fields, program_source
from lite.ops import ElementwiseParam


@kernel("elementwise", "cuda")
class Elementwise(CudaKernel):
    @classmethod
    def supports(
        cls, param: ElementwiseParam, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> bool:
        return can_compile(param.program, inputs)

    def sources(self) -> list[str]:
        program = program_source(self.param.program, self.inputs, is_epilogue=False)
        return [program + read("elementwise.cu")]

    def launches(self) -> Iterator[Launch]:
        (y,) = self.outputs
        fields = {
            "y": y.address,
            "count": y.size,
            "columns": divisor(y.shape[-1] if y.shape else 1),
            "program": program_fields(self.context, self.inputs, y.shape),
        }
        yield Launch("elementwise", (blocks_for(y.size),), fields)
