"""The host's image kernels, on the shapes that take their special paths."""

from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np
import pytest

import lite
from lite import _native, ops
from lite.convert import compile_graph
from lite.ops import Fn, Step
from tests.passes.graphs import Net, assert_close
from tests.support.interpreter import interpret
from tests.support.op_cases import Case, floats, weights, with_epilogue
from tests.support.single_op import assert_matches, compile_case, expected_of, run_case


@pytest.fixture
def check(monkeypatch):
    def on_every_isa(case):
        model, expected = compile_case(case), expected_of(case)
        for isa in _native.available_isas():
            monkeypatch.setenv("LITE_ISA", isa)
            alone = run_case(case, model, threads=1)
            assert_matches(alone, expected, case)
            np.testing.assert_equal(run_case(case, model, threads=3), alone)

    return on_every_isa


def square(*fields):
    return ops.Window(*((each, each) for each in fields))


@pytest.mark.parametrize(
    ("size", "stride", "dilation"),
    [(5, 1, 1), (3, 2, 1), (3, 1, 2), (5, 1, 3), (3, 2, 2), (7, 1, 1), (7, 2, 1), (11, 1, 1)],
)
@pytest.mark.parametrize(("width", "channels"), [(150, 1030), (29, 21)], ids=["wide", "narrow"])
def test_depthwise_rows(size, stride, dilation, width, channels, check):
    rng, slide = np.random.default_rng(size), square(size, stride, dilation, 4, 3)
    inputs = [floats(rng, 1, 6, width, channels), weights(rng, slide.taps, channels)]
    check(
        with_epilogue(
            rng, lambda steps: ops.DepthwiseConvParam(slide, channels, steps), inputs, (1,)
        )
    )


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1)])
def test_depthwise_rows_whose_last_blocks_overlap(size, stride, check):
    rng = np.random.default_rng(size)
    for width, channels in zip(range(6, 32), cycle([9, 16, 17, 23, 28, 43, 7])):
        slide = square(size, stride, 1, *map(int, rng.integers(0, size // 2 + 1, 2)))
        image = floats(rng, 1, size + width % 4, width * stride + size // 2, channels)
        make = partial(ops.DepthwiseConvParam, slide, channels)
        check(with_epilogue(rng, make, [image, weights(rng, slide.taps, channels)], (1,)))


@pytest.mark.parametrize("taps", [1, 2, 4, 9, 31, 48, 49])
@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_rows_of_any_length(taps, stride, check):
    rng, slide = (
        np.random.default_rng(taps),
        ops.Window((taps,), (stride,), (1,), (taps - 1,), (2,)),
    )
    check(
        Case(
            ops.DepthwiseConvParam(slide, 35),
            [floats(rng, 2, 90, 35), weights(rng, taps, 35)],
            (1,),
        )
    )


@pytest.mark.parametrize("taps", [6, 7, 13])
def test_a_long_row_in_a_chain_reads_only_its_own_rows(taps):
    n = Net()
    slide = ops.Window((1, taps), (1, 1), (1, 1), (0, 3), (0, 2))
    x = n.relu(n.dense(n.input(2, 70, 90, 4), 48))
    graph = n.outputs(n.tanh(n.add(ops.ConvParam(slide, 32), x, n.panels(1, taps * 48, 32))))
    feed = {"x0": floats(n.rng, 2, 70, 90, 4) / 16}
    expected, predictor = interpret(graph, feed), lite.load(compile_graph(graph), threads=2)
    assert [op.type for op in predictor.placement()] == ["conv_chain"]
    assert_close(predictor.run(feed), expected)


@pytest.mark.parametrize(
    ("kernel", "dilations", "shape", "outputs"),
    [
        ((3, 3), (2, 2), (2, 31, 29, 48), 40),
        ((3, 3), (3, 5), (1, 37, 43, 45), 64),
        ((3, 3), (2, 3), (1, 15, 22, 64), 50),
        ((3, 3), (4, 2), (1, 33, 30, 150), 100),
        ((1, 5), (1, 3), (2, 3, 95, 96), 96),
        ((3, 1), (6, 1), (1, 143, 5, 200), 200),
        ((1, 7), (1, 1), (2, 3, 95, 64), 40),
        ((1, 9), (1, 3), (1, 1, 701, 37), 64),
        ((1, 11), (1, 5), (2, 1, 302, 150), 100),
        ((1, 31), (1, 2), (1, 2, 1503, 32), 20),
    ],
)
def test_dilated_winograd(kernel, dilations, shape, outputs, check):
    rng, reach = np.random.default_rng(0), (np.array(kernel) // 2 * dilations).tolist()
    slide = ops.Window(kernel, (1, 1), dilations, tuple(reach), tuple(reach))
    # Applied twice or not at all, the last step would show.
    steps = (Step(Fn.ADD, (0, 1)), Step(Fn.SUB, (1, 2)))
    inputs = [floats(rng, *shape), weights(rng, 1, slide.taps * shape[3], outputs)]
    case = Case(
        ops.ConvParam(slide, outputs, 1, steps), [*inputs, floats(rng, *shape[:3], outputs)], (1,)
    )
    check(case)
    predictor = lite.load(compile_case(case))
    predictor.run({"x0": case.inputs[0], "x2": case.inputs[2]})
    assert predictor.placement()[0].kernel.startswith("winograd")


@pytest.mark.parametrize("outputs", [30, 48, 100])
@pytest.mark.parametrize(
    "image", [(7, 8), (8, 12), (12, 12), (12, 16), (15, 16), (20, 20)], ids=str
)
def test_winograd_on_few_tiles(image, outputs, check):
    rng = np.random.default_rng(outputs)
    x, param = floats(rng, 1, *image, 150), ops.ConvParam(square(3, 1, 1, 1, 1), outputs)
    case = Case(param, [x, weights(rng, 1, 9 * 150, outputs)], (1,))
    check(case)
    predictor = lite.load(compile_case(case))
    predictor.run({"x0": x})
    assert predictor.placement()[0].kernel.startswith("winograd")


@pytest.mark.parametrize(
    ("groups", "ins", "outs"), [(32, 4, 4), (19, 8, 8), (11, 16, 24), (50, 1, 3), (3, 64, 5)]
)
@pytest.mark.parametrize("stride", [1, 2])
def test_narrow_groups(groups, ins, outs, stride, check):
    rng, slide = np.random.default_rng(groups), square(3, stride, 1, 1, 1)
    inputs = [floats(rng, 2, 13, 11, groups * ins), weights(rng, groups, 9 * ins, outs)]
    check(
        with_epilogue(
            rng, lambda steps: ops.ConvParam(slide, groups * outs, groups, steps), inputs, (1,)
        )
    )


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
@pytest.mark.parametrize("shape", [(1, 45, 200), (3, 7, 301), (2, 1, 400), (1, 90, 30)], ids=str)
def test_a_chain_whose_rows_wrap_and_wait(shape, threads):
    n = Net()
    x = n.dense(n.input(n.free(), n.free(), n.free(), 8), 64)
    x = n.dense(n.depthwise(n.tanh(x), kernel=5, pad=2), 48)
    x = n.plus(x, n.depthwise(x, pad=1))
    x = n.depthwise(n.dense(n.tanh(x), 96), stride=2, pad=1)
    sizes = tuple(2 * size for size in x.shape[1:3])
    sampling = ops.Interpolation.LINEAR, ops.Coordinates.HALF_PIXEL
    graph = n.outputs(n.add(ops.ResizeParam(sizes, (0.0, 0.0), *sampling), n.dense(x, 4)))
    feeds = {"x0": n.random(*shape, 8).data}
    expected = interpret(graph, feeds)
    predictor = lite.load(compile_graph(graph), threads=threads)
    assert "conv_chain" in [row.type for row in predictor.placement()]
    predictor.run({"x0": feeds["x0"] + 1})
    assert_close(predictor.run(feeds), expected)


@pytest.mark.parametrize("outs", [1, 2])
@pytest.mark.parametrize(
    ("ins", "kernel"), [(24, (1, 1)), (13, (3, 3)), (40, (7, 3)), (1, (1, 256)), (300, (3, 3))]
)
def test_one_or_two_output_channels(ins, kernel, outs, check):
    rng, slide = np.random.default_rng(ins), ops.Window(kernel, (1, 2), (1, 1), (1, 130), (1, 130))
    x, rows = floats(rng, 2, 9, 37, ins), ops.Window((3, 2 // outs), (2, 2), (1, 1), (0, 0), (0, 0))
    for param, filters in [
        (ops.ConvParam(slide, outs), weights(rng, 1, slide.taps * ins, outs)),
        (ops.DenseParam(outs), weights(rng, ins, outs)),
        (ops.ConvTransposeParam(rows, outs), weights(rng, 1, 3 * ins, 2)),
    ]:
        finished = partial(lambda param, steps: replace(param, epilogue=steps), param)
        check(with_epilogue(rng, finished, [x, filters], (1,)))


@pytest.mark.parametrize(("taps", "stride", "pad"), [(16, 8, 4), (4, 4, 0), (2, 5, -3), (5, 1, 2)])
def test_threads_share_a_transposed_signal(taps, stride, pad, check):
    rng, slide = np.random.default_rng(0), ops.Window((taps,), (stride,), (1,), (pad,), (pad,))
    inputs = [floats(rng, 1, 301, 24), weights(rng, 1, 24, taps * 10)]
    check(
        with_epilogue(rng, lambda steps: ops.ConvTransposeParam(slide, 10, 1, steps), inputs, (1,))
    )
