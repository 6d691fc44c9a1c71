"""The ops that the executor runs itself. They alone can bind symbols."""

from dataclasses import dataclass

from lite.ir.conditions import require
from lite.ir.op import op
from lite.ir.types import DType, TensorType


@dataclass(frozen=True)
class IfParam:
    """Runs the first branch if input 0 is true, else the second. Other inputs are captured."""


@op("if", IfParam, is_pure=False)
def if_(param: IfParam, condition: TensorType, *captured: TensorType) -> tuple[TensorType, ...]:
    """The output types come from the branches: see `Builder.branch`."""
    require(condition.dtype == DType.BOOL, f"the condition must be bool, got {condition.dtype}")
    return ()


@dataclass(frozen=True)
class ReadDimsParam:
    """Binds a symbol to each element of an int64 tensor, so that later sizes can depend on data."""


@op("read_dims", ReadDimsParam, is_pure=False)
def read_dims(param: ReadDimsParam, x: TensorType) -> tuple[TensorType, ...]:
    require(x.dtype == DType.INT64, f"sizes must be int64, got {x.dtype}")
    return ()
