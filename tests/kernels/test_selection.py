"""Sorting, searching and suppression, on inputs large enough for their buckets and bins."""

import numpy as np
import pytest

from lite import ops
from tests.support.op_cases import Case
from tests.support.single_op import expected_of, run_case

RNG = np.random.default_rng(0)
KEYS = {
    "normal": RNG.normal(size=3000).astype("f"),
    "ties": RNG.integers(-3, 4, 3000).astype("f"),
    "equal": np.ones(3000, "f"),
    "ascending": np.arange(3000, dtype=np.int32),
    "special": RNG.choice(np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1e-44, 1]), 3000),
    "powers": RNG.choice([-1, 1], 3000) * 2 ** RNG.integers(0, 63, 3000) + RNG.integers(0, 3, 3000),
}


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("count", [1, 16, 17, 300, 3000])
@pytest.mark.parametrize("largest", [True, False])
def test_top_k_of_many(name, count, largest):
    case = Case(ops.TopKParam(count, largest), [KEYS[name]])
    np.testing.assert_array_equal(run_case(case), expected_of(case), strict=True)


@pytest.mark.parametrize("flaw", [None, np.nan, np.inf, -1e30])
@pytest.mark.parametrize(("limit", "margin"), [(0.3, 0), (0, 1), (-0.5, 0)])
def test_suppression_of_classes_that_have_been_moved_apart(flaw, limit, margin):
    rng = np.random.default_rng(1)
    lows = rng.integers(0, 40, (1, 900, 2)) + 50 * rng.integers(0, 12, (1, 900, 1))
    boxes = np.concatenate([lows, lows + rng.integers(-1, 14, lows.shape)], 2).astype("f")
    if flaw is not None:
        boxes[0, range(0, 40, 10), range(4)] = flaw
    inputs = [boxes, rng.random((1, 2, 900), "f"), np.float32(limit), np.float32(0.05)]
    case = Case(ops.NmsParam(900, 900, margin), inputs)
    with np.errstate(all="ignore"):
        expected = expected_of(case)
    np.testing.assert_array_equal(run_case(case), expected, strict=True)


@pytest.mark.parametrize("shape", [(70, 2, 1), (70, 21, 1), (5, 96, 1), (5, 97, 1), (3, 40, 37)])
@pytest.mark.parametrize("kind", [ops.ReduceKind.ARG_MAX, ops.ReduceKind.ARG_MIN])
@pytest.mark.parametrize("odd", [0.0, np.nan, np.inf, -np.inf])
def test_the_first_extreme_or_nan_is_found(shape, kind, odd):
    rng = np.random.default_rng(2)
    x = rng.integers(-3, 4, shape).astype("f")
    x[rng.random(shape) < 1 / shape[1]], x[0] = odd, odd
    case = Case(ops.ReduceParam(kind, (1,)), [x])
    np.testing.assert_array_equal(run_case(case), expected_of(case), strict=True)
