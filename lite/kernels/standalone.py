"""One kernel, driven by hand outside any model."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lite.backends import Context, Tensor
from lite.errors import LiteError, UnsupportedError
from lite.ir.op import op_of
from lite.ir.types import DType, TensorType, fixed
from lite.kernels.base import Kernel, Operand
from lite.kernels.registry import Target, kernels_of, open_backend, pick_kernel, require_op
from lite.ops import OPS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def make_kernel(
    op_type: str, target: Target = "host", *, threads: int | None = None
) -> StandaloneKernel:
    """The target's kernel for an op, with a context of its own."""
    backend = open_backend(target, threads)
    if not kernels_of(op_type, backend.place.target):
        require_op(op_type)
        raise LiteError(f"no kernel on {backend.place.label} for {op_type}")
    return StandaloneKernel(op_type, backend.make_context())


class StandaloneKernel:
    """Made by `make_kernel`. It owns its outputs and scratch. For one thread at a time."""

    def __init__(self, op_type: str, context: Context) -> None:
        self.op_type = op_type
        self._context = context
        self._param: object = None
        self._inputs: list[Tensor] = []
        self._constants: Collection[int] = ()
        self._kernel: Kernel | None = None
        self._is_shaped = self._has_work = False

    @property
    def context(self) -> Context:
        return self._context

    @property
    def name(self) -> str:
        return self._prepared().name

    @property
    def outputs(self) -> list[Tensor]:
        """The tensors that every run at the same shapes writes to."""
        return list(self._shaped().outputs)

    def set_context(self, context: Context) -> None:
        """Replaces the kernel's own context with another of the same place."""
        if context.place != self._context.place:
            raise LiteError(f"the context is on {context.place}, not {self._context.place}")
        self._context, self._kernel = context, None

    def set_param(self, param: object) -> None:
        """Sets the op's parameters, such as a `SoftmaxParam` from `lite.ops`."""
        wanted = OPS[self.op_type].param_type
        if not isinstance(param, wanted):
            raise LiteError(f"{self.op_type} takes {wanted.__name__}, got {type(param).__name__}")
        self._param, self._kernel = param, None

    def set_inputs(self, *inputs: Tensor | ArrayLike, constants: Collection[int] = ()) -> None:
        """Takes tensors of the kernel's place, or arrays, which are copied there.

        `constants` holds the positions of the inputs that are weights.
        """
        tensors = list(map(self._placed, inputs))

        def signature(tensors: Sequence[Tensor], constants: Collection[int]) -> list[object]:
            return [t if i in constants else (t.dtype, len(t.shape)) for i, t in enumerate(tensors)]

        if signature(tensors, constants) != signature(self._inputs, self._constants):
            self._kernel = None
        if [each.shape for each in tensors] != [each.shape for each in self._inputs]:
            self._is_shaped = False
        self._inputs, self._constants = tensors, tuple(constants)
        if self._kernel:
            self._kernel.inputs = tensors

    def prepare(self) -> None:
        """Picks the kernel, and does what a predictor does once."""
        types, context = self._output_types(), self._context

        def unshaped(dtype: DType, rank: int) -> Tensor:
            return Tensor(context, 0, dtype.numpy, (0,) * rank)

        inputs = [
            tensor if i in self._constants else unshaped(DType.of(tensor.dtype), len(tensor.shape))
            for i, tensor in enumerate(self._inputs)
        ]
        outputs = [unshaped(each.dtype, each.rank) for each in types]
        operands = (
            [Operand(each.dtype, len(each.shape), bool(each.address)) for each in group]
            for group in (inputs, outputs)
        )
        picked = pick_kernel(self.op_type, context.place, self._param, *operands)
        if picked is None:
            raise UnsupportedError(
                f"no kernel on {context.place.label} for {self.op_type} with these params and types"
            )
        kernel = picked(self._param, context)
        kernel.inputs, kernel.outputs = inputs, outputs
        kernel.prepare()
        kernel.inputs = self._inputs
        if self._kernel and self._is_shaped:
            kernel.outputs = self._kernel.outputs
        self._kernel, self._is_shaped = kernel, False

    def reshape(self) -> None:
        """Checks the inputs against the op's shape rule, and sizes the outputs and the scratch."""
        kernel, self._is_shaped = self._prepared(), False
        for i, each in enumerate(self._output_types()):
            if not kernel.outputs[i].address or kernel.outputs[i].shape != each.shape:
                kernel.outputs[i] = self._context.empty(fixed(each.shape), each.dtype.numpy)
        self._has_work = any(tensor.size for tensor in kernel.outputs)
        size = kernel.reshape() if self._has_work else 0
        kernel.scratch = self._context.temporary((size,), np.uint8)
        self._is_shaped = True

    def run(self) -> None:
        """Does the work of a prepared kernel, or on an asynchronous place queues it."""
        kernel = self._shaped()
        if self._has_work:
            kernel.run()

    def launch(self) -> None:
        """Does whichever of `prepare`, `reshape` and `run` are due."""
        if self._kernel is None:
            self.prepare()
        self.run()

    def _placed(self, value: Tensor | ArrayLike) -> Tensor:
        if not isinstance(value, Tensor):
            return self._context.upload(value)
        ours, theirs = self._context, value.context
        on_host = ours.backend.uses_host_memory and theirs.backend.uses_host_memory
        if not on_host and theirs.place.label != ours.place.label:
            raise LiteError(f"an input is on {theirs.place.label}, not {ours.place.label}")
        return value

    def _output_types(self) -> tuple[TensorType, ...]:
        if self._param is None:
            raise LiteError(f"the {self.op_type} kernel has no param: call set_param")
        types = [TensorType(DType.of(tensor.dtype), tensor.shape) for tensor in self._inputs]
        try:
            return op_of(self._param).infer(self._param, *types)
        except TypeError as error:
            raise LiteError(
                f"{self.op_type} cannot take these {len(types)} inputs: {error}"
            ) from error

    def _prepared(self) -> Kernel:
        if self._kernel is None:
            raise LiteError(f"the {self.op_type} kernel is not prepared: call prepare or launch")
        return self._kernel

    def _shaped(self) -> Kernel:
        kernel = self._prepared()
        if not self._is_shaped:
            self.reshape()
        return kernel
