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
    Fn.EXPM1: (3e-7, 0),
    Fn.SIGMOID: (4e-7, 2e-38),
    Fn.SILU: (5e-7, 2e-36),
    Fn.TANH: (5e-7, 2e-45),
    Fn.ERF: (5e-7, 2e-45),
    Fn.GELU: (5e-7, 2e-7),
    Fn.GELU_TANH: (5e-7, 2e-7),
    Fn.HARD_SWISH: (3e-7, 2e-7),
    Fn.LOG: (2e-7, 0),
    Fn.SIN: (2e-7, 1e-13),
    Fn.COS: (2e-7, 1e-13),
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


def test_a_logarithm_is_the_nearest_float(monkeypatch):
    x = np.concatenate([SWEEP[SWEEP > 0], np.arange(1, 5000, dtype="f")])
    case = Case(ops.ElementwiseParam((Step(Fn.LOG, (0,)),)), [x])
    for isa in _native.available_isas():
        monkeypatch.setenv("LITE_ISA", isa)
        np.testing.assert_array_equal(run_case(case), np.log(x, dtype="d").astype("f"), isa)


def test_float16_casts_are_exact():
    float16 = np.arange(2**16, dtype=np.uint16).view(np.float16)
    ordered = float16[:0x7C01].astype(np.float32)
    ties = (ordered[1:] + ordered[:-1]) / 2
    edge = np.array([65519, 65520], "f")
    singles = np.concatenate([SWEEP, ordered, ties, -ties, np.nextafter(ties, 0), edge])
    for x, dtype in ((float16, ops.DType.FLOAT32), (singles, ops.DType.FLOAT16)):
        case = Case(ops.ElementwiseParam((Step(Fn.CAST, (0,), dtype),)), [x])
        np.testing.assert_array_equal(run_case(case), expected_of(case), strict=True)


@pytest.mark.parametrize(
    "fn", [Fn.DIV, Fn.MOD, Fn.POW, Fn.MAX, Fn.SHIFT_LEFT, Fn.SHIFT_RIGHT], ids=lambda fn: fn.name
)
@pytest.mark.parametrize("dtype", [ops.DType.INT8, ops.DType.INT64, ops.DType.UINT64], ids=str)
def test_integers_are_right_to_their_last_bit(fn, dtype):
    x = np.array([1, 2, 7, 8, 63, 64, 65, -1, -3, 2**63 - 1, 1 - 2**63]).astype(dtype.numpy)
    case = Case(ops.ElementwiseParam((Step(fn, (0, 1), dtype),)), [x[:, None], x])
    np.testing.assert_array_equal(run_case(case), expected_of(case), strict=True)
