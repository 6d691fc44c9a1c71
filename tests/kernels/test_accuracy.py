"""Error bounds of the float32 functions, over every exponent and across the range that matters."""

import numpy as np
import pytest

from lite import _native, ops
from lite.ops import Fn, Step
from tests.support.op_cases import Case
from tests.support.single_op import expected_of, run_case

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 0.5, 1.5, 2.5, -0.5, 2**23 - 0.5, 88.7, 88.8, -103]
SWEEP = np.concatenate(
    [
        np.arange(0, 2**32, 40009, dtype=np.uint32).view(np.float32),
        np.linspace(-12, 12, 100001, dtype=np.float32),
        np.linspace(-110, 110, 20001, dtype=np.float32),
        np.array(SPECIAL, np.float32),
    ]
)

# The relative error, and an absolute one for where the function vanishes.
BOUNDS = {
    Fn.EXP: (3e-7, 2e-45),
    Fn.SIGMOID: (4e-7, 2e-38),
    Fn.SILU: (5e-7, 2e-36),
    Fn.TANH: (5e-7, 2e-45),
    Fn.ERF: (5e-7, 2e-45),
    Fn.GELU: (5e-7, 2e-7),
    Fn.GELU_TANH: (5e-7, 2e-7),
    Fn.HARD_SWISH: (3e-7, 2e-7),
    Fn.LOG: (2e-7, 0),
    Fn.SOFTPLUS: (3e-7, 2e-38),
    **dict.fromkeys([Fn.FLOOR, Fn.CEIL, Fn.ROUND, Fn.SQRT, Fn.ABS, Fn.NEG, Fn.SIGN], (0, 0)),
}


@pytest.mark.parametrize("fn", BOUNDS, ids=lambda fn: fn.name.lower())
def test_function_is_within_its_bound(fn, monkeypatch):
    case = Case(ops.ElementwiseParam((Step(fn, (0,)),)), [SWEEP])
    with np.errstate(invalid="ignore"):
        expected = expected_of(Case(case.param, [SWEEP.astype(np.float64)]))
    for isa in _native.available_isas():
        monkeypatch.setenv("LITE_ISA", isa)
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(run_case(case), expected, *BOUNDS[fn], err_msg=isa)
