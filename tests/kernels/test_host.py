import itertools
import math
import os

import numpy as np
import pytest

from lite import LiteError, _native, ops
from lite.ops import Fn, Step
from tests.support.op_cases import Case, cases, floats
from tests.support.single_op import assert_matches, compile_case, expected_of, run_case

ISAS = _native.available_isas()
CASE_COUNTS = {"elementwise": 500, "conv": 120, "assign_value": 30, "dims_value": 5, "range": 5}
SHARE = 0.1 if "LITE_SANITIZE" in os.environ else 1  # A sanitized kernel is very slow.


def test_host_has_every_op():
    assert set(_native.host_op_types()) == set(ops.OPS) - ops.control.CONTROL_OPS


@pytest.mark.parametrize("op_name", _native.host_op_types())
def test_kernel_matches_reference_whatever_the_threads(op_name, monkeypatch):
    for case in cases(op_name, math.ceil(SHARE * CASE_COUNTS.get(op_name, 80))):
        model, expected = compile_case(case), expected_of(case)
        for isa in ISAS:
            monkeypatch.setenv("LITE_ISA", isa)
            alone = run_case(case, model, threads=1)
            assert_matches(alone, expected, case)
            np.testing.assert_equal(run_case(case, model, threads=3), alone)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize(
    "param",
    [
        ops.SoftmaxParam(1),
        ops.SoftmaxParam(3),
        ops.LayerNormParam(1e-5),
        ops.ReduceParam(ops.ReduceKind.MAX, (1, 2)),
        ops.ReduceParam(ops.ReduceKind.MIN, (3,)),
        ops.ReduceParam(ops.ReduceKind.ARG_MAX, (3,)),
        ops.PoolParam(ops.PoolKind.MAX, ops.Window((3, 3), (2, 2), (1, 1), (1, 1), (1, 1))),
    ],
    ids=lambda param: type(param).__name__,
)
def test_nan_and_infinity_are_passed_on(param, isa, monkeypatch):
    monkeypatch.setenv("LITE_ISA", isa)
    x = floats(np.random.default_rng(0), 2, 5, 6, 37)
    x.flat[::211], x.flat[5::307], x.flat[9::53] = np.nan, np.inf, -np.inf
    case = Case(param, [x])
    assert_matches(run_case(case), expected_of(case), case)


@pytest.mark.parametrize(
    "sizes", list(itertools.product((1, 2), (1, 3), (1, 30), (1, 21))), ids=str
)
def test_attention_adds_a_mask_of_any_shape(sizes):
    rng = np.random.default_rng(0)
    q, k, v = (floats(rng, 2, 3, tokens, 8) for tokens in (30, 21, 21))
    param = ops.AttentionParam((1,) * 4, (Step(Fn.ADD, (0, 1)),))
    case = Case(param, [q, k, v, floats(rng, *sizes)])
    assert_matches(run_case(case), expected_of(case), case)


@pytest.mark.parametrize("index", [4, -5, 2**40])
def test_gather_checks_its_indices(index):
    case = Case(ops.GatherParam(0), [np.zeros((4, 2), "f"), np.array([0, index])])
    with pytest.raises(LiteError, match=f"index {index} is out of range for an axis of size 4"):
        run_case(case)


@pytest.mark.parametrize("fn", [Fn.DIV, Fn.MOD, Fn.FMOD])
def test_integer_division_never_traps(fn):
    param = ops.ElementwiseParam((Step(fn, (0, 1), ops.DType.INT64),))
    lowest = np.array([-(2**63)])
    with pytest.raises(LiteError, match="division by zero"):
        run_case(Case(param, [lowest, np.array([0])]))
    assert run_case(Case(param, [lowest, np.array([-1])])) == (lowest if fn == Fn.DIV else 0)


@pytest.mark.parametrize("length", [1, 3, 4, 8, 9, 16, 17, 49, 64, 197, 4100, 9000])
def test_softmax_rows_of_any_length(length, monkeypatch):
    x = 10 * floats(np.random.default_rng(length), 11, length)
    x[1, -1], x[2, 0], x[3, -1], x[4, :-1] = np.nan, np.nan, 90, -np.inf
    case = Case(ops.SoftmaxParam(1), [x])
    for isa in ISAS:
        monkeypatch.setenv("LITE_ISA", isa)
        np.testing.assert_allclose(run_case(case), expected_of(case), 2e-5, 1e-37)


def test_lite_isa_caps_the_instruction_set(monkeypatch):
    for isa in ISAS:
        monkeypatch.setenv("LITE_ISA", isa)
        assert _native.chosen_isa() == isa
    monkeypatch.setenv("LITE_ISA", "sse9")
    with pytest.raises(LiteError, match=r"LITE_ISA must be .* got 'sse9'"):
        run_case(next(cases("range", 1)))
