"""Ops that make a tensor from their params."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.op import op
from lite.ir.types import DType, TensorType


@dataclass(frozen=True)
class AssignValueParam:
    """A literal tensor. `values` holds its elements in row-major order."""

    shape: tuple[int, ...]
    dtype: DType
    values: tuple[int | float, ...]


@op("assign_value", AssignValueParam)
def assign_value(param: AssignValueParam) -> TensorType:
    count = math.prod(param.shape)
    require(len(param.values) == count, f"{len(param.values)} values for {count} elements")
    if not param.dtype.is_float:
        limits = None if param.dtype == DType.BOOL else np.iinfo(param.dtype.numpy)
        low, high = (limits.min, limits.max) if limits else (0, 1)
        for value in param.values:
            require(low <= value <= high and value % 1 == 0, f"{value} is not a {param.dtype}")
    return TensorType(param.dtype, tuple(param.shape))


@dataclass(frozen=True)
class DimsValueParam:
    """An int64 tensor whose elements come from the shape program."""

    shape: tuple[int, ...]
    values: tuple[Dim, ...]


@op("dims_value", DimsValueParam)
def dims_value(param: DimsValueParam) -> TensorType:
    require(len(param.values) == math.prod(param.shape), "the values do not fill the shape")
    return TensorType(DType.INT64, param.shape)


@dataclass(frozen=True)
class RangeParam:
    """The int64 vector 0, 1, ..., count - 1."""

    count: Dim


@op("range", RangeParam)
def range_(param: RangeParam) -> TensorType:
    return TensorType(DType.INT64, (param.count,))


@dataclass(frozen=True)
class RandomParam:
    """float32 numbers in [0, 1). Each launch continues the stream that `seed` starts."""

    shape: tuple[Dim, ...]
    seed: int


@op("random", RandomParam, is_pure=False)
def random(param: RandomParam) -> TensorType:
    return TensorType(DType.FLOAT32, param.shape)
