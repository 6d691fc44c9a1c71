"""Ops that make a tensor from their params."""

import math

import numpy as np

from lite.ir.types import Array, fixed
from lite.kernels.reference.table import NumpyKernel, definition
from lite.kernels.registry import kernel
from lite.ops import AssignValueParam, DimsValueParam, RandomParam, RangeParam


@definition("assign_value")
def assign_value(param: AssignValueParam) -> Array:
    return np.array(param.values, param.dtype.numpy).reshape(param.shape)


@definition("dims_value")
def dims_value(param: DimsValueParam) -> Array:
    return np.array(param.values, np.int64).reshape(param.shape)


@definition("range")
def range_(param: RangeParam) -> Array:
    return np.arange(*fixed([param.count]), dtype=np.int64)


@definition("random")
def random(param: RandomParam, drawn: int = 0) -> Array:
    """The top 24 bits of SplitMix64's numbers, after the first `drawn`."""
    shape = fixed(param.shape)
    steps = np.arange(drawn + 1, drawn + 1 + math.prod(shape), dtype=np.uint64)
    state = steps * np.uint64(0x9E3779B97F4A7C15) + np.uint64(param.seed % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray((state >> np.uint64(40)) / 2**24, np.float32).reshape(shape)


@kernel("random", "reference")
class RandomKernel(NumpyKernel):
    _drawn = 0

    def run(self) -> None:
        numbers = random(self.param, self._drawn)
        self.outputs[0].numpy()[...] = numbers
        self._drawn += numbers.size
