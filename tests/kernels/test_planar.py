"""Convolutions with so few outputs in a group that wide vectors run along their pixels."""

from functools import partial

import numpy as np
import pytest

import lite
from lite import _native, ops
from lite.convert import compile_graph
from lite.ops.panels import pack
from tests.passes.graphs import Net, assert_close
from tests.support.interpreter import interpret
from tests.support.op_cases import Case, floats, weights, with_epilogue
from tests.support.single_op import assert_matches, compile_case, expected_of, run_case

WIDE_ISAS = [isa for isa in _native.available_isas() if isa.startswith("avx")]
pytestmark = pytest.mark.parametrize("isa", WIDE_ISAS, indirect=True)


def kernel_of(case, model):
    predictor = lite.load(model)
    predictor.run({name: case.inputs[int(name[1:])] for name in predictor.input_names})
    return predictor.placement()[0].kernel.split("/")[0]


def random_case(rng):
    rank = int(rng.integers(1, 3))

    def each_axis(low, high):
        return tuple(rng.integers(low, high + 1, rank).tolist())

    slide = ops.Window(
        each_axis(2, 5), each_axis(1, 3), each_axis(1, 2), each_axis(0, 4), each_axis(0, 4)
    )
    groups = int(rng.choice([1, 1, 2, 5, 21]))
    ins, outs = int(rng.integers(1, 10)), int(rng.integers(3, 9))
    image = (int(rng.integers(11, 40)),) * (rank - 1) + (int(rng.integers(11, 2000 // rank**3)),)
    x = floats(rng, int(rng.integers(1, 3)), *image, groups * ins)
    make = partial(ops.ConvParam, slide, groups * outs, groups)
    return with_epilogue(rng, make, [x, weights(rng, groups, slide.taps * ins, outs)], (1,))


def test_any_window_matches_the_reference(isa):
    rng, kernels = np.random.default_rng(0), []
    for _ in range(80):
        case = random_case(rng)
        model = compile_case(case)
        alone = run_case(case, model, threads=1)
        assert_matches(alone, expected_of(case), case)
        np.testing.assert_equal(run_case(case, model, threads=3), alone)
        kernels.append(kernel_of(case, model))
    assert kernels.count("planar") >= 30


@pytest.mark.parametrize("stride", [1, 2])
def test_the_bits_are_those_of_the_gemm(stride, isa):
    rng, slide = np.random.default_rng(0), ops.Window((5, 5), (stride,) * 2, (1, 1), (2, 2), (2, 2))
    x, matrix = floats(rng, 1, 40, 60, 6), floats(rng, 1, 150, 32)
    results = {}
    for outs in 4, 32:
        case = Case(ops.ConvParam(slide, outs), [x, pack(matrix[..., :outs])], (1,))
        model = compile_case(case)
        results[kernel_of(case, model)] = run_case(case, model, threads=1)[..., :4]
    np.testing.assert_equal(results["planar"], results["indirect_gemm"])


def test_a_nan_reaches_only_its_own_windows_and_group(isa):
    rng, slide = np.random.default_rng(0), ops.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
    x = floats(rng, 1, 9, 9, 30)
    x[0, 4, 8, 4] = np.nan
    case = Case(ops.ConvParam(slide, 30, 10), [x, weights(rng, 10, 27, 3)], (1,))
    model, expected = compile_case(case), np.zeros(x.shape, bool)
    expected[0, 3:6, 7:, 3:6] = True
    assert kernel_of(case, model) == "planar"
    np.testing.assert_equal(np.isnan(run_case(case, model, threads=1)), expected)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_chain_gives_it_a_few_rows_at_a_time(stride, threads, isa):
    n = Net()
    slide = ops.Window((3, 3), (stride,) * 2, (1, 1), (1, 1), (1, 1))
    x = n.relu(n.dense(n.input(2, 91, 150, 4), 48))
    graph = n.outputs(n.dense(n.add(ops.ConvParam(slide, 48, 12), x, n.panels(12, 36, 4)), 8))
    feed = {"x0": floats(n.rng, 2, 91, 150, 4) / 16}
    expected, predictor = interpret(graph, feed), lite.load(compile_graph(graph), threads=threads)
    assert [op.type for op in predictor.placement()] == ["conv_chain"]
    assert_close(predictor.run(feed), expected)
