"""Checks that several shape rules share."""

from lite.errors import UnsupportedError
from lite.ir.conditions import require
from lite.ir.types import DType, TensorType


def require_float32(*operands: TensorType) -> None:
    for operand in operands:
        if operand.dtype != DType.FLOAT32:
            raise UnsupportedError(f"{operand.dtype} operands")


def require_axis(axis: int, x: TensorType) -> None:
    require(0 <= axis < x.rank, f"axis {axis} is out of range for rank {x.rank}")


def require_numbers(x: TensorType) -> None:
    require(x.dtype == x.dtype.widened != DType.BOOL, f"cannot compute on {x.dtype}")


def require_indices(indices: TensorType) -> None:
    require(indices.dtype in (DType.INT32, DType.INT64), f"indices cannot be {indices.dtype}")
