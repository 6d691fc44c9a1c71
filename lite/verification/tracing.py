"""Runs a .lite file on `reference`, and shows an observer each op as it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lite.backends import Context
from lite.ir.op import op_of
from lite.ir.types import Array
from lite.kernels.bridge import ScheduledKernel
from lite.runtime.loading import ModelSource, open_file
from lite.runtime.model import LoadedModel
from lite.runtime.predictor import Predictor


@dataclass(frozen=True)
class Step:
    """One op's run. The outputs are valid only while the observer has them."""

    name: str
    param: Any
    inputs: list[Array]
    outputs: list[Array]
    constants: list[int]

    @property
    def type(self) -> str:
        return op_of(self.param).name


@dataclass
class _Watched:
    """Stands in for a kernel. Its name is a number, by which `placement` tells its op's name."""

    inner: ScheduledKernel
    name: str
    constants: list[int]
    observe: Callable[[Step], None]

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.inner, attribute)

    def clone(self, context: Context) -> _Watched:
        return replace(self, inner=self.inner.clone(context))

    def run(self) -> None:
        kernel = self.inner.kernel
        # Copied, since an op may write over its input.
        inputs = [
            tensor.numpy() if index in self.constants else tensor.numpy().copy()
            for index, tensor in enumerate(kernel.inputs)
        ]
        kernel.run()
        outputs = [tensor.numpy() for tensor in kernel.outputs]
        self.observe(Step(self.name, kernel.param, inputs, outputs, self.constants))


def trace(model: ModelSource, feeds: Mapping[str, Array], observe: Callable[[Step], None]) -> None:
    watched: list[_Watched] = []

    def named(step: Step) -> None:
        observe(replace(step, name=names[step.name]))

    class WatchedModel(LoadedModel):
        @staticmethod
        def pick(fixed_registers: Any, *op: Any) -> object:
            inner: Any = LoadedModel.pick(fixed_registers, *op)
            if inner is None:
                return None
            constants = [index for index, (address, _, _) in enumerate(op[3]) if address]
            watched.append(_Watched(inner, str(len(watched)), constants, named))
            return watched[-1]

    predictor = Predictor(WatchedModel(open_file(model), "reference", 1))
    names = {op.kernel: op.name for op in predictor.placement()}
    predictor.run(feeds)
