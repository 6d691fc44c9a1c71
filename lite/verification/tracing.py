"""Runs a .lite file on `reference`, and shows an observer each op as it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lite._native import ModelFile
from lite.backends import Context
from lite.ir.op import op_of
from lite.ir.types import Array
from lite.kernels.bridge import ScheduledKernel
from lite.runtime.loading import ModelSource, open_file
from lite.runtime.model import LoadedModel
from lite.runtime.predictor import Predictor
from lite.verification.pace import Pace

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Step:
    """One op's run. The outputs are valid only while the observer has them, and it may set them.

    `number` is the op's place in `placement()`.
    """

    name: str
    param: Any
    inputs: list[Array]
    outputs: list[Array]
    constants: list[int]
    number: int = 0

    @property
    def type(self) -> str:
        return op_of(self.param).name


Observer = Callable[[Step], None]
# Gives an op's results in the place of its kernel, or None to leave it to the kernel.
Substitute = Callable[[Step], Sequence[Array] | None]


@dataclass
class _Watched:
    """Stands in for a kernel. Its name is a number, by which `placement` tells its op's name."""

    inner: ScheduledKernel
    name: str
    constants: list[int]
    launch: Callable[[_Watched], None]

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.inner, attribute)

    def clone(self, context: Context) -> _Watched:
        return replace(self, inner=self.inner.clone(context))

    def run(self) -> None:
        self.launch(self)


def trace(
    model: ModelSource | ModelFile,
    feeds: Arrays,
    observe: Observer | None = None,
    substitute: Substitute | None = None,
    pace: Pace | None = None,
) -> dict[str, Array]:
    """The model's outputs."""
    watched: list[_Watched] = []

    def launch(op: _Watched) -> None:
        kernel, (number, name) = op.inner.kernel, places[op.name]
        if pace:
            pace.tick(f"op {number + 1} of {len(placement)}")
        # Copied, since an op may write over its input.
        inputs = [
            tensor.numpy().copy() if observe and index not in op.constants else tensor.numpy()
            for index, tensor in enumerate(kernel.inputs)
        ]
        outputs = [tensor.numpy() for tensor in kernel.outputs]
        step = Step(name, kernel.param, inputs, outputs, op.constants, number)
        if substitute and (results := substitute(step)) is not None:
            for output, result in zip(outputs, results, strict=True):
                output[...] = result
        else:
            kernel.run()
        if observe:
            observe(step)

    class WatchedModel(LoadedModel):
        @staticmethod
        def pick(fixed_registers: Any, *op: Any) -> object:
            inner: Any = LoadedModel.pick(fixed_registers, *op)
            if inner is None:
                return None
            constants = [index for index, (address, _, _) in enumerate(op[3]) if address]
            watched.append(_Watched(inner, str(len(watched)), constants, launch))
            return watched[-1]

    file = model if isinstance(model, ModelFile) else open_file(model)
    predictor = Predictor(WatchedModel(file, "reference", 1))
    predictor.keep_file_types()
    placement = predictor.placement()
    places = {op.kernel: (number, op.name) for number, op in enumerate(placement)}
    return predictor.run(feeds)
