"""Ops that make a tensor from their params."""

import numpy as np

from lite.ir.types import Array, fixed
from lite.kernels.reference.table import definition
from lite.ops import AssignValueParam, DimsValueParam, RangeParam


@definition("assign_value")
def assign_value(param: AssignValueParam) -> Array:
    return np.array(param.values, param.dtype.numpy).reshape(param.shape)


@definition("dims_value")
def dims_value(param: DimsValueParam) -> Array:
    return np.array(param.values, np.int64).reshape(param.shape)


@definition("range")
def range_(param: RangeParam) -> Array:
    return np.arange(*fixed([param.count]), dtype=np.int64)
