"""A chain of image ops, run link by link: a GPU needs whole images to keep busy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lite.backends import Context, Place, Tensor
from lite.kernels import Kernel, Operand, kernel
from lite.kernels.cuda.base import check_operands
from lite.kernels.cuda.indexing import ceil_div
from lite.kernels.registry import pick_kernel
from lite.ops import ConvChainParam

_ALIGNMENT = 256


@dataclass
class _Span:
    """Part of the scratch, in use until the link numbered `last` has run."""

    start: int
    end: int
    last: int


def _pick_links(
    param: ConvChainParam, inputs: Sequence[Operand], place: Place
) -> Iterator[type[Kernel] | None]:
    values = list(inputs)
    for link in param.links:
        if not all(0 <= arg < len(values) for arg in link.args):
            yield None
            return
        operands = [values[arg] for arg in link.args]
        values.append(Operand(link.dtype.numpy, len(link.shape), False))
        yield pick_kernel(link.type, place, link.param, operands, values[-1:])


@kernel("conv_chain", "cuda")
class ConvChain(Kernel):
    """The values between the links lie in the scratch, and share it once they are dead."""

    @classmethod
    def supports(
        cls, param: ConvChainParam, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> bool:
        return all(_pick_links(param, inputs, Place("cuda")))

    def prepare(self) -> None:
        inputs = [Operand(x.dtype, len(x.shape), bool(x.address)) for x in self.inputs]
        picked = _pick_links(self.param, inputs, self.context.place)
        values, self._kernels = list(self.inputs), []
        for link, kernel_type in zip(self.param.links, picked, strict=True):
            assert kernel_type
            own = kernel_type(link.param, self.context)
            values.append(Tensor(self.context, 0, link.dtype.numpy, (0,) * len(link.shape)))
            own.inputs, own.outputs = [values[arg] for arg in link.args], values[-1:]
            own.prepare()
            self._kernels.append(own)

    def clone(self, context: Context) -> Kernel:
        twin = super().clone(context)
        assert isinstance(twin, ConvChain)
        twin._kernels = [own.clone(context) for own in self._kernels]
        return twin

    def reshape(self) -> int:
        check_operands(self)
        links, count = self.param.links, len(self.inputs)
        self._values = [Tensor(self.context, 0, x.dtype, x.shape) for x in self.inputs]
        self._values += [Tensor(self.context, 0, link.dtype.numpy, link.shape) for link in links]
        self._offsets: list[tuple[Tensor, int]] = []
        self._due: list[Kernel] = []
        last_reader = {arg: i for i, link in enumerate(links) for arg in link.args}
        spans: list[_Span] = []

        def reserve(tensor: Tensor, first: int, last: int) -> None:
            start, size = 0, ceil_div(tensor.nbytes, _ALIGNMENT) * _ALIGNMENT
            for span in sorted(spans, key=lambda span: span.start):
                if span.last >= first and span.start < start + size:
                    start = max(start, span.end)
            spans.append(_Span(start, start + size, last))
            self._offsets.append((tensor, start))

        for i, (link, own) in enumerate(zip(links, self._kernels, strict=True)):
            result = self._values[count + i]
            if i < len(links) - 1:
                reserve(result, i, last_reader.get(count + i, i))
            if result.size:
                own.param, own.outputs = link.param, [result]
                own.inputs = [self._values[arg] for arg in link.args]
                own.scratch = Tensor(self.context, 0, np.dtype(np.uint8), (own.reshape(),))
                reserve(own.scratch, i, i)
                self._due.append(own)
        return max(span.end for span in spans)

    def run(self) -> None:
        for own, given in zip(self._values, self.inputs, strict=False):
            own.address = given.address
        self._values[-1].address = self.outputs[0].address
        for tensor, offset in self._offsets:
            tensor.address = self.scratch.address + offset
        for link in self._due:
            link.run()
