"""Where a rewrite may change a result's last bit, and where it may not."""

from __future__ import annotations

import numpy as np

from lite import ops
from lite.ir.graph import Value
from lite.ir.types import Array, DType
from lite.ops import Fn, Step

_JUMPS = {Fn.FLOOR, Fn.CEIL, Fn.ROUND, Fn.SIGN, Fn.MOD, Fn.FMOD}
_PASSES_VALUES_ON = (
    ops.ElementwiseParam,
    ops.ReshapeParam,
    ops.TransposeParam,
    ops.SliceParam,
    ops.ExpandParam,
    ops.ConcatParam,
)
_REACH = 6


def _jumps(step: Step) -> bool:
    """A code jumps too, but only by an error that its model is made to bear."""
    return step.fn in _JUMPS or not (step.dtype.is_float or step.fn == Fn.QUANTIZE)


def must_be_exact(value: Value, reach: int = _REACH) -> bool:
    """Whether it is about to be rounded or compared: floor(41 * (1 / 41)) is 0."""
    for user in value.users:
        if isinstance(user.param, ops.ElementwiseParam) and any(map(_jumps, user.param.program)):
            return True
        if (
            reach
            and isinstance(user.param, _PASSES_VALUES_ON)
            and must_be_exact(user.output, reach - 1)
        ):
            return True
    return False


def representable(exact: Array, dtype: DType) -> Array | None:
    """`exact` as `dtype`, unless it is not finite there or loses digits to underflow."""
    limits, magnitude = np.finfo(dtype.numpy), np.abs(exact)
    if np.all((magnitude <= limits.max) & ((magnitude >= limits.tiny) | (exact == 0))):
        return np.asarray(exact, dtype.numpy)
    return None
