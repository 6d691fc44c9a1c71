"""Sparse weights are made whole at load, since a GPU is faster at multiplying their zeros."""

from __future__ import annotations

from collections.abc import Sequence

from lite.backends import Context
from lite.kernels import Kernel, Operand, kernel
from lite.kernels.cuda.base import check_operands
from lite.kernels.cuda.gemm import Dense
from lite.kernels.registry import pick_kernel
from lite.ops import DenseParam, SparseDenseParam
from lite.ops.panels import pack
from lite.ops.sparse import unpack_sparse


@kernel("sparse_dense", "cuda")
class SparseDense(Kernel):
    @classmethod
    def supports(
        cls, param: SparseDenseParam, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> bool:
        is_constant = len(inputs) > 3 and all(each.is_constant for each in inputs[1:4])
        return is_constant and Dense.supports(param, [*inputs[:2], *inputs[4:]], outputs)

    def prepare(self) -> None:
        matrix = unpack_sparse(self.param, *(each.to_numpy() for each in self.inputs[1:4]))
        self._panels = self.context.upload(pack(matrix))
        param = DenseParam(self.param.channels, self.param.epilogue)
        inputs = [Operand(x.dtype, len(x.shape), True) for x in self.inputs[:2] + self.inputs[4:]]
        picked = pick_kernel("dense", self.context.place, param, inputs, inputs[:1]) or Dense
        self._dense = picked(param, self.context)
        self._connected().prepare()

    def _connected(self) -> Kernel:
        dense = self._dense
        dense.inputs = [self.inputs[0], self._panels, *self.inputs[4:]]
        dense.outputs, dense.scratch = self.outputs, self.scratch
        return dense

    def finish_preparing(self) -> None:
        self._dense.finish_preparing()

    @property
    def only_launches(self) -> bool:
        return bool(self.context.records(self._dense))

    def clone(self, context: Context) -> Kernel:
        twin = super().clone(context)
        assert isinstance(twin, SparseDense)
        twin._dense = self._dense.clone(context)
        return twin

    def reshape(self) -> int:
        check_operands(self)
        return self._connected().reshape()

    def run(self) -> None:
        self._connected().run()
