"""Results that do not depend on the width of a vector. tests/web and tests/capi try other CPUs."""

import numpy as np
import pytest

from lite import ops
from tests.support.op_cases import Case, floats
from tests.support.same_bits import FUSING_ISAS, same_bits_cases
from tests.support.single_op import describe_case, run_case


@pytest.mark.parametrize("length", range(1, 64))
def test_a_row_is_summed_in_sixteen_lanes_and_then_by_halves(length, isa):
    x = floats(np.random.default_rng(length), 50, length)
    lanes = np.zeros((50, 16), "f")
    for i in range(length):
        lanes[:, i % 16] += x[:, i]
    while lanes.shape[1] > 1:
        lanes = np.add(*np.hsplit(lanes, 2))
    sums = run_case(Case(ops.ReduceParam(ops.ReduceKind.SUM, (1,)), [x]))
    np.testing.assert_array_equal(sums, lanes)


@pytest.mark.parametrize("other", FUSING_ISAS[1:])
def test_instruction_sets_with_fused_multiply_adds_agree(other, monkeypatch):
    for case in same_bits_cases():
        results = []
        for isa in FUSING_ISAS[0], other:
            monkeypatch.setenv("LITE_ISA", isa)
            results.append(run_case(case))
        np.testing.assert_array_equal(*results, describe_case(case))
