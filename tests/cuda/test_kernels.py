"""Every CUDA kernel against `reference`."""

import numpy as np
import pytest

from lite import LiteError, ops
from lite.backends import Place
from lite.ir.types import TensorType
from lite.kernels import Operand
from lite.kernels.registry import pick_kernel
from lite.ops import DType, Fn, Step
from lite.ops.control import CONTROL_OPS
from lite.ops.gemm import MATMUL_TYPES
from tests.cuda.support import CUDA_OPS, SCALE, check, functions_of, plain, prepared, result_of
from tests.support.op_cases import Case, any_array, cases, floats, weights

GEMM_OPS = ["dense", "matmul", "conv", "conv_transpose", "depthwise_conv"]
COUNTS = dict.fromkeys([*GEMM_OPS, "attention"], 3)
COUNTS |= {"conv_chain": 4, "elementwise": 30, "layer_norm": 8}
COUNTS |= {"quantized_conv": 10, "quantized_depthwise_conv": 4}
COUNTS |= {"block_dense": 4, "block_gather": 4, "cache_write": 15, "cached_attention": 20}
COUNTS |= {"tree_ensemble": 12, "weight_only_dense": 4, "sparse_dense": 4}
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("op_name", sorted(set(ops.OPS) - CONTROL_OPS))
def test_no_core_op_is_left_to_the_host(op_name):
    for case in cases(op_name, 40):
        types = list(map(TensorType.of, case.inputs))
        inputs = [Operand(x.dtype.numpy, x.rank, i in case.constants) for i, x in enumerate(types)]
        results = ops.OPS[op_name].infer(case.param, *types)
        outputs = [Operand(y.dtype.numpy, y.rank, False) for y in results]
        assert pick_kernel(op_name, Place("cuda"), case.param, inputs, outputs), case.param


@pytest.mark.parametrize("op_name", CUDA_OPS)
def test_kernel_matches_reference(op_name, backend):
    check(cases(op_name, SCALE * COUNTS.get(op_name, 40)), backend)


@pytest.mark.parametrize("op_name", [*GEMM_OPS, "attention"])
def test_gemms_on_awkward_sizes(op_name, backend):
    check(map(plain, cases(op_name, SCALE * 25)), backend)


@pytest.mark.parametrize("dtype", MATMUL_TYPES[1:], ids=str)
def test_matmul_of_other_types(dtype, backend):
    def values(*shape):
        return RNG.integers(-(2**40), 2**40, shape).astype(dtype.numpy)

    bare, biased = ops.MatMulParam(), ops.MatMulParam(True, (Step(Fn.ADD, (0, 1), dtype),))
    cases = [
        Case(bare, [values(2, 1, 17, 35), values(3, 35, 33)]),
        Case(bare, [values(3, 0), values(0, 2)]),
        Case(biased, [values(33, 18), values(2, 19, 18), values(19)]),
    ]
    check(cases, backend)


def _dense(rows, depth, width):
    return Case(ops.DenseParam(width), [floats(RNG, rows, depth), weights(RNG, depth, width)])


def _transposed(rows, depth, width):
    return Case(ops.MatMulParam(True), [floats(RNG, rows, depth), floats(RNG, width, depth)])


def _attention(heads, queries):
    inputs = [floats(RNG, 1, heads, tokens, 36) / 3 for tokens in (queries, 70, 70)]
    return Case(ops.AttentionParam((1, 1, 1, 1)), inputs)


# Each takes the number of multiprocessors, on which the choice of a function depends.
REGIMES = [
    ("gemm_128", lambda n: _dense(256 * n - 3, 21, 125)),
    ("gemm_128", lambda n: _transposed(256 * n - 3, 21, 125)),
    ("gemm_64", lambda n: _dense(128 * n - 3, 37, 61)),
    ("gemm_64", lambda n: _transposed(128 * n - 3, 37, 61)),
    ("gemm_join", lambda n: _dense(3, 1030, 45)),
    ("attention_64", lambda n: _attention(n, 67)),
    ("attention_16", lambda n: _attention(1, 67)),
    (
        "reduce_join",
        lambda n: Case(ops.ReduceParam(ops.ReduceKind.ARG_MAX, (0,)), [floats(RNG, 50000)]),
    ),
    ("tiled_transpose", lambda n: Case(ops.TransposeParam((0, 2, 1)), [floats(RNG, 2, 45, 70)])),
]


@pytest.mark.parametrize(("function", "make"), REGIMES, ids=[name for name, _ in REGIMES])
def test_each_way_of_spreading_work(function, make, backend, launched):
    check([make(backend.device.multiprocessors)], backend)
    assert function in launched


@pytest.mark.parametrize("dtype", [DType.FLOAT32, DType.INT64, DType.BOOL], ids=str)
def test_every_function(dtype, backend):
    x, y, z = (any_array(RNG, (300,), dtype) for _ in range(3))
    y[y == 0] = 1
    if dtype.is_float:
        x[:6] = [0, -0.0, 0.5, np.nan, np.inf, -np.inf]

    def case(step):
        # Quantizing a NaN is an error, which test_numerics.py checks.
        first = np.where(np.isnan(x), y, x) if step.fn == Fn.QUANTIZE else x
        return Case(ops.ElementwiseParam((step,)), [first, y, z])

    check(list(map(case, functions_of(dtype))), backend)


def test_float16_casts_are_exact(backend):
    def cast(x, dtype):
        param = ops.ElementwiseParam((Step(Fn.CAST, (0,), dtype),))
        return result_of(prepared(Case(param, [x]), backend))

    float16 = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(cast(float16, DType.FLOAT32), float16.astype("f"))
    steps = np.append(float16[:0x7C00].astype("f"), np.float32(65536))
    ties = (steps[:-1] + steps[1:]) / 2
    x = np.concatenate([steps, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.append(x, np.float32([np.nan, -np.inf, 1e30]))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(cast(x, DType.FLOAT16), x.astype(np.float16))


def test_nan_and_infinity_are_passed_on(backend):
    x = floats(RNG, 2, 5, 6, 37)
    x.flat[::211], x.flat[5::307], x.flat[9::53] = np.nan, np.inf, -np.inf
    params = [
        ops.SoftmaxParam(1),
        ops.SoftmaxParam(3),
        ops.LayerNormParam(1e-5),
        ops.ReduceParam(ops.ReduceKind.MAX, (1, 2)),
        ops.ReduceParam(ops.ReduceKind.ARG_MAX, (3,)),
        ops.PoolParam(ops.PoolKind.MAX, ops.Window((3, 3), (2, 2), (1, 1), (1, 1), (1, 1))),
    ]
    check([Case(param, [x]) for param in params], backend)


def test_attention_with_masked_keys(backend):
    mask = np.zeros((4, 150), "f")
    mask[0], mask[1, :130], mask[2, 3:], mask[3, 70] = -np.inf, -np.inf, -np.inf, np.inf
    inputs = [floats(RNG, 1, 2, tokens, 70) / 3 for tokens in (4, 150, 150)]
    params = [ops.AttentionParam((1,) * 4, (Step(Fn.ADD, (0, 1)),), flag) for flag in (False, True)]
    check([Case(param, [*inputs, mask]) for param in params], backend)


@pytest.mark.parametrize("index", [4, -5, 2**40])
def test_gather_checks_its_indices(index, backend):
    table = floats(RNG, 4, 2)
    kernel = prepared(Case(ops.GatherParam(0), [table, np.array([0, index])]), backend)
    with pytest.raises(LiteError, match=f"index {index} is out of range for an axis of size 4"):
        result_of(kernel)
    kernel.set_inputs(table, np.array([0, -1]))
    np.testing.assert_array_equal(result_of(kernel), table[[0, -1]])


def test_integer_division_never_traps(backend):
    param = ops.ElementwiseParam((Step(Fn.DIV, (0, 1), DType.INT64),))
    lowest = np.array([-(2**63)])
    with pytest.raises(LiteError, match="division by zero"):
        result_of(prepared(Case(param, [lowest, np.array([0])]), backend))
    assert result_of(prepared(Case(param, [lowest, np.array([-1])]), backend)) == lowest


@pytest.mark.parametrize(
    ("shape", "spans", "message"),
    [
        ((3, 2, 4), [1, 4], "length 4, but there are 3 steps"),
        ((3, 4), [0, 9, 3], "must ascend from 0 to 3"),
        ((3, 4), [0, 1, 2], "must ascend from 0 to 3"),
    ],
)
def test_recurrent_checks_its_spans(shape, spans, message, backend):
    param = ops.RecurrentParam(ops.Cell.RNN, 4, (ops.Squash(ops.SquashKind.TANH),))
    inputs = [floats(RNG, *shape), np.array(spans), weights(RNG, 1, 4, 4), floats(RNG, 0)]
    with pytest.raises(LiteError, match=message):
        result_of(prepared(Case(param, [*inputs, floats(RNG, 2, 4)]), backend))
