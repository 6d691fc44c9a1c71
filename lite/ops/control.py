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
class LoopParam:
    """Runs its one branch for as long as a condition holds.

    The inputs are the first condition, the first `carried` values, and whatever is captured. The
    branch gives the next condition, the next carried values, and then values to be stacked along
    a new first axis. The outputs are the last carried values and the stacks.
    """

    carried: int


@op("loop", LoopParam, is_pure=False)
def loop(param: LoopParam, condition: TensorType, *others: TensorType) -> tuple[TensorType, ...]:
    """The output types come from the branch: see `Builder.loop`."""
    require(condition.dtype == DType.BOOL, f"the condition must be bool, got {condition.dtype}")
    return ()


@dataclass(frozen=True)
class CarryParam:
    """The first op of a loop's branch. It gives the carried values, and binds sizes that vary."""


@op("carry", CarryParam, is_pure=False)
def carry(param: CarryParam) -> tuple[TensorType, ...]:
    """The output types come from the loop: see `Builder.carry`."""
    return ()


@dataclass(frozen=True)
class ReadDimsParam:
    """Binds a symbol to each element of an int64 tensor, so that later sizes can depend on data."""


@op("read_dims", ReadDimsParam, is_pure=False)
def read_dims(param: ReadDimsParam, x: TensorType) -> tuple[TensorType, ...]:
    require(x.dtype == DType.INT64, f"sizes must be int64, got {x.dtype}")
    return ()


CONTROL_OPS = frozenset({"if", "loop", "carry", "read_dims"})
