"""Element-wise programs: one op for any chain, and the epilogue of the ops that take one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from lite.ir.conditions import broadcast_shapes, require, require_stretches
from lite.ir.op import op
from lite.ir.types import DType, TensorType

MAX_OPERANDS = 16
MAX_STEPS = 32


class Fn(IntEnum):
    CAST = 0
    NEG = 1
    ABS = 2
    SIGN = 3
    FLOOR = 4
    CEIL = 5
    ROUND = 6
    SQRT = 7
    EXP = 8
    LOG = 9
    SIN = 10
    COS = 11
    TANH = 12
    ERF = 13
    SIGMOID = 14
    SOFTPLUS = 15
    SILU = 16
    HARD_SWISH = 17
    GELU = 18
    GELU_TANH = 19
    NOT = 20
    ADD = 21
    SUB = 22
    MUL = 23
    DIV = 24
    MOD = 25
    FMOD = 26
    POW = 27
    MIN = 28
    MAX = 29
    PRELU = 30
    EQUAL = 31
    LESS = 32
    LESS_EQUAL = 33
    AND = 34
    OR = 35
    CLIP = 36
    WHERE = 37


_FLOAT_ONLY = {Fn(number) for number in range(Fn.FLOOR, Fn.GELU_TANH + 1)} | {Fn.PRELU}
_BOOL_ONLY = {Fn.NOT, Fn.AND, Fn.OR}
_ANY_TYPE = {Fn.CAST, Fn.EQUAL, Fn.WHERE}
_COMPARISONS = {Fn.EQUAL, Fn.LESS, Fn.LESS_EQUAL}


def arity(fn: Fn) -> int:
    return 1 if fn < Fn.ADD else 2 if fn < Fn.CLIP else 3


@dataclass(frozen=True)
class Step:
    """`dtype` is the result's. `args` count the operands first, then the earlier steps."""

    fn: Fn
    args: tuple[int, ...]
    dtype: DType = DType.FLOAT32


Program = tuple[Step, ...]


def result_dtype(fn: Fn, dtypes: Sequence[DType]) -> DType:
    """The type of `fn` on such arguments. A cast names its own."""
    name = fn.name.lower()
    require(len(dtypes) == arity(fn), f"{name} takes {arity(fn)} operands, got {len(dtypes)}")
    if fn == Fn.WHERE:
        require(dtypes[0] == DType.BOOL, f"the condition must be bool, got {dtypes[0]}")
        dtypes = dtypes[1:]
    dtype = dtypes[0]
    require(len(set(dtypes)) == 1, f"{name} mixes {' and '.join(map(str, dtypes))}")
    fits = dtype.is_float if fn in _FLOAT_ONLY else (dtype == DType.BOOL) == (fn in _BOOL_ONLY)
    require(fits or fn in _ANY_TYPE, f"{name} does not take {dtype}")
    return DType.BOOL if fn in _COMPARISONS else dtype


def _check_program(program: Program, operands: Sequence[TensorType]) -> DType:
    require(0 < len(program) <= MAX_STEPS, f"a program has 1 to {MAX_STEPS} steps")
    require(0 < len(operands) <= MAX_OPERANDS, f"a program has 1 to {MAX_OPERANDS} operands")
    dtypes = [operand.dtype for operand in operands]
    for step in program:
        require(all(0 <= arg < len(dtypes) for arg in step.args), "a step reads an unset value")
        dtype = result_dtype(step.fn, [dtypes[arg] for arg in step.args])
        require(step.fn == Fn.CAST or dtype == step.dtype, f"a step gives {dtype}, not {step.dtype}")
        dtypes.append(step.dtype)
    return dtypes[-1]


def with_epilogue(
    result: TensorType, epilogue: Program, extras: Sequence[TensorType]
) -> TensorType:
    """An epilogue's operand 0 is the op's own result, whose type it must keep."""
    if epilogue or extras:
        dtype = _check_program(epilogue, [result, *extras])
        require(dtype == result.dtype, "an epilogue cannot change the type")
    for extra in extras:
        require(extra.rank <= result.rank, "an epilogue cannot change the rank")
        for size, whole in zip(reversed(extra.shape), reversed(result.shape), strict=False):
            require_stretches(size, whole, "the operands' sizes do not broadcast")
    return result


@dataclass(frozen=True)
class ElementwiseParam:
    """The operands broadcast together, and the last step is the result."""

    program: tuple[Step, ...]


@op("elementwise", ElementwiseParam, in_place=True)
def elementwise(param: ElementwiseParam, *operands: TensorType) -> TensorType:
    dtype = _check_program(param.program, operands)
    return TensorType(dtype, broadcast_shapes(*(operand.shape for operand in operands)))
