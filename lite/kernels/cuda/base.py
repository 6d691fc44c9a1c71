"""What the CUDA kernels share."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lite.backends import Context, Tensor
from lite.backends.cuda import CudaContext
from lite.backends.cuda.modules import Module, module_of
from lite.errors import LiteError
from lite.ir.op import op_of
from lite.ir.types import DType, TensorType
from lite.kernels import Kernel, Operand
from lite.kernels.cuda.indexing import ceil_div
from lite.kernels.cuda.layout import pack_arguments
from lite.slim import is_slim

THREADS = 256  # In every block.
# Kernels index with 32 bits, and a block or a tile may reach a little past the end.
MAX_ELEMENTS = 2**31 - 2**20
_REMEMBERED_PLANS = 64


@cache
def read(*names: str) -> str:
    """Files of `sources/`, joined. The slim package has that folder as one archive."""
    folder = Path(__file__).with_name("sources")
    root = zipfile.Path(folder.with_suffix(".zip")) if is_slim() else folder
    return "\n".join(root.joinpath(name).read_text() for name in names)


def enum_source(*enums: type[IntEnum]) -> str:
    """Declares them in C++, where ARG_MAX is `kArgMax`."""

    def values(enum: type[IntEnum]) -> str:
        return ", ".join(f"k{each.name.title().replace('_', '')} = {each.value}" for each in enum)

    return "".join(f"enum {enum.__name__} {{ {values(enum)} }};\n" for enum in enums)


def blocks_for(threads: int) -> int:
    return ceil_div(threads, THREADS)


def all_float32(*operands: Operand) -> bool:
    return all(operand.dtype == np.float32 for operand in operands)


class Launch(NamedTuple):
    """`fields` fill the function's struct. `module` numbers the kernel's sources."""

    function: str
    grid: tuple[int, ...]
    fields: dict[str, Any]
    module: int = 0


class CudaKernel(Kernel):
    """A subclass gives its source, and the launches for its operands' shapes and addresses."""

    context: CudaContext

    def __init__(self, param: Any, context: Context) -> None:
        super().__init__(param, context)
        self.modules: list[Module] = []
        self._forget()

    def sources(self) -> Sequence[str]:
        """What follows `common.cuh`. It may depend on params, types and ranks, never on sizes."""
        raise NotImplementedError

    def scratch_bytes(self) -> int:
        return 0

    def launches(self) -> Iterable[Launch]:
        raise NotImplementedError

    def prepare(self) -> None:
        device = self.context.device
        self.modules = [module_of(device, read("common.cuh") + own) for own in self.sources()]

    def finish_preparing(self) -> None:
        for module in self.modules:
            module.loading.result()

    @property
    def only_launches(self) -> bool:
        """Whether a run is just `launches`, so that a recording of them can take its place."""
        return type(self).run is CudaKernel.run and type(self).reshape is CudaKernel.reshape

    def clone(self, context: Context) -> Kernel:
        twin = super().clone(context)
        assert isinstance(twin, CudaKernel)
        twin._forget()
        return twin

    def _forget(self) -> None:
        # Kept for recent shapes, so that inputs of varying length do not pay for planning again.
        self._plans: dict[object, _Plan] = {}
        self._plan = _Plan(0)

    def reshape(self) -> int:
        operands = self.inputs + self.outputs
        key = self.param, *(tensor.shape for tensor in operands)
        plan = self._plans.pop(key, None)
        if plan is None:
            check_operands(self)
            for tensor in operands:
                require_indexable(tensor.size)
            plan = _Plan(self.scratch_bytes())
            if len(self._plans) == _REMEMBERED_PLANS:
                del self._plans[next(iter(self._plans))]
        self._plan = self._plans[key] = plan
        return plan.scratch_bytes

    def run(self) -> None:
        plan = self._plan
        addresses = [tensor.address for tensor in (*self.inputs, *self.outputs, self.scratch)]
        if plan.addresses != addresses:
            plan.packed = [self._packed(launch) for launch in self.launches()]
            plan.addresses = addresses
        for arguments in plan.packed:
            self.context.launch(*arguments)

    def _packed(self, launch: Launch) -> tuple[Any, ...]:
        module = self.modules[launch.module]
        arguments = pack_arguments(module.source, launch.function, launch.fields)
        return module, launch.function, launch.grid, (THREADS,), arguments


class _Plan:
    def __init__(self, scratch_bytes: int) -> None:
        self.scratch_bytes = scratch_bytes
        self.addresses: list[int] = []
        self.packed: list[tuple[Any, ...]] = []


_dtype_of = cache(DType.of)


def check_operands(of: Kernel) -> None:
    """A damaged file could otherwise send a kernel outside its tensors."""

    def types(tensors: list[Tensor]) -> tuple[TensorType, ...]:
        return tuple(TensorType(_dtype_of(each.dtype), each.shape) for each in tensors)

    if op_of(of.param).infer(of.param, *types(of.inputs)) != types(of.outputs):
        raise LiteError("the operands do not fit the op")


def require_indexable(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise LiteError(
            f"{count:,} elements are too many for a CUDA kernel ({MAX_ELEMENTS:,} at most):"
            " use a smaller batch"
        )
