"""`sparse_dense` makes the sums of `dense`, less the zeros, so it must give the very same bits."""

import numpy as np
import pytest

from lite import LiteError, ops
from lite.ops import Fn, Step
from lite.ops.panels import pack
from lite.ops.sparse import unpack_sparse
from lite.ops.sparse_packing import pack_sparse
from tests.support.op_cases import Case, floats
from tests.support.pruned_models import pruned
from tests.support.single_op import expected_of, run_case

RNG = np.random.default_rng(0)
_EPILOGUE = Step(Fn.ADD, (0, 1)), Step(Fn.CLIP, (4, 2, 3))


def twins(x, matrix):
    """The sparse layer and the dense one."""
    depth, width = matrix.shape
    extras = [floats(RNG, width), np.array(-2, "f"), np.array(2, "f")]
    sparse = ops.SparseDenseParam(width, depth, _EPILOGUE)
    return (
        Case(sparse, [x, *pack_sparse(matrix), *extras], (1, 2, 3, 4, 5, 6)),
        Case(ops.DenseParam(width, _EPILOGUE), [x, pack(matrix), *extras], (1, 2, 3, 4)),
    )


@pytest.mark.parametrize("shape", [(1, 1), (128, 64), (129, 65), (300, 131)])
@pytest.mark.parametrize("density", [0, 0.2, 1])
def test_packing_loses_nothing(shape, density):
    matrix = pruned(*shape, density=density)
    param = ops.SparseDenseParam(*shape[::-1])
    np.testing.assert_array_equal(unpack_sparse(param, *pack_sparse(matrix)), matrix)


def test_uneven_channels_need_little_padding():
    matrix = pruned(512, 256, density=RNG.uniform(0, 0.5, 256))
    assert pack_sparse(matrix).values.size < 1.03 * np.count_nonzero(matrix)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_height_of_tile_gives_the_bits_of_dense(threads, isa):
    matrix = pruned(261, 139, density=0.3)
    for rows in [*range(1, 70, 3), 197]:
        sparse, dense = twins(floats(RNG, rows, 261), matrix)
        np.testing.assert_array_equal(run_case(sparse, threads=threads), run_case(dense))


@pytest.mark.parametrize("odd_one", [np.nan, np.inf, -np.inf, 3e38])
def test_a_zero_weight_does_not_hide_what_is_not_finite(odd_one, isa):
    matrix, x = pruned(141, 75, density=0.3), floats(RNG, 150, 141)
    matrix[140] = 0
    x[0, 140] = x[70, 3] = x[149, 130] = x[148, 130] = odd_one
    sparse, dense = twins(x, matrix)
    y = run_case(sparse, threads=2)
    np.testing.assert_array_equal(y, run_case(dense))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(np.isnan(y), np.isnan(expected_of(sparse)))
    assert np.isnan(y[0]).all() != np.isfinite(odd_one) and np.isfinite(y[1]).all()


@pytest.mark.parametrize("first", [1, np.nan])
def test_damaged_tables_stay_within_the_buffers(first, isa):
    """A load does not check the weights. The inputs end at guard pages."""
    for depth, width in (1, 1), (130, 67), (256, 128):
        x = floats(RNG, 100, depth)
        x[0, 0] = first
        case, _ = twins(x, pruned(depth, width, density=0.9))
        places, pairs = case.inputs[2:4]
        places[:] = RNG.integers(0, 256, places.shape)
        pairs[:] = RNG.integers(-(2**31), 2**31, pairs.shape)
        pairs[:, ::2, 0] = RNG.integers(0, len(places) + 1, pairs[:, ::2, 0].shape)
        assert run_case(Case(case.param, case.inputs)).shape == (100, width)
    with pytest.raises(LiteError, match="sparse weights are damaged"):
        expected_of(case)
