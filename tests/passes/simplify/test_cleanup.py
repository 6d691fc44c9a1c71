"""Folding, dead and duplicate code, no-ops and canonical arithmetic."""

import numpy as np
import pytest

from lite import ops
from lite.errors import LiteError
from lite.ir.graph import constant
from lite.ir.types import DType
from lite.passes.pipeline import run_passes
from tests.passes.graphs import Net, optimized, outline, window
from tests.support.interpreter import interpret


def test_constants_fold():
    n = Net()
    scale = n.exp(n.transpose(n.random(4, 2), (1, 0)))
    assert optimized(n.outputs(n.mul(n.input(2, 4), scale))) == ["mul"]


def test_a_large_expand_is_not_stored():
    n = Net()
    assert optimized(n.outputs(n.expand(n.random(300), (300, 300)))) == ["expand"]


def test_a_constant_that_fails_is_left_to_run_time():
    n = Net()
    graph = n.outputs(n.div(constant(np.array([1, 2])), 0))
    run_passes(graph)
    with pytest.raises(LiteError, match="division by zero"):
        interpret(graph, {})


def test_shape_arithmetic_leaves_the_graph():
    n = Net()
    x = n.input(n.free(), n.free(4))
    shape = n.literal(np.array(x.shape, object), DType.INT64)
    count = n.plus(n.mul(n.narrow(shape, 0, 0, 1), n.narrow(shape, 0, 1, 1)), 1)
    assert optimized(n.outputs(n.concat([count, shape], 0))) == ["dims_value"]


def test_duplicates_are_computed_once():
    n = Net()
    x = n.input(3)
    a, b, other = n.mul(x, 2), n.mul(x, 2), n.mul(x, 3)
    assert optimized(n.outputs(n.concat([a, b, other], 0))) == ["mul", "mul", "concat"]


def test_a_size_that_nothing_uses_is_not_read():
    n = Net()
    x, sizes = n.input(4), n.input(1, dtype=DType.INT64)
    (dead,), (alive,) = n.read_dims(n.plus(sizes, 1)), n.read_dims(sizes)
    n.narrow(x, 0, dead, 1)
    graph = n.outputs(n.narrow(x, 0, alive, 2))
    run_passes(graph, optimize=False)
    assert outline(graph) == ["read_dims", "slice"]
    feeds = {"x0": np.arange(4, dtype=np.float32), "x1": np.array([1])}
    assert interpret(graph, feeds)["y0"].tolist() == [1, 2]


def test_branches_are_optimized_and_capture_only_what_they_read():
    n = Net()
    x, flag = n.input(2, 4), n.input(dtype=DType.BOOL)
    result = n.either(
        flag, [x, n.exp(x)], lambda b, x, _: b.relu(b.dense(x, 4)), lambda b, x, _: b.mul(x, 1)
    )
    graph = n.outputs(result)
    data = n.random(2, 4).data
    assert optimized(graph, *({"x0": data, "x1": np.array(f)} for f in (True, False))) == ["if"]
    assert [outline(branch) for branch in graph.nodes[0].branches] == [["dense clip"], []]


def test_no_ops_vanish():
    n = Net()
    x = n.input(n.free(), 1, 4)
    y = n.pad(n.narrow(n.concat([x], 0), 2, 0, 4), (0, 0, 0))
    y = n.reshape(n.reshape(n.mean(y, 1), [x.type.size]), x.shape)
    y = n.concat([n.max(n.plus(n.mul(y, 1), 0), -np.inf), n.narrow(x, 2, 0, 0)], 2)
    assert optimized(n.outputs(n.exp(y))) == ["exp"]


def test_a_neutral_operand_that_broadcasts_stays():
    n = Net()
    assert optimized(n.outputs(n.mul(n.input(1), constant(np.ones(3, np.float32))))) == ["mul"]


def test_a_reversing_slice_stays():
    n = Net()
    assert optimized(n.outputs(n.add(ops.SliceParam((3,), (-1,), (4,)), n.input(4)))) == ["slice"]


@pytest.mark.parametrize(("axis", "count"), [(2, 1), (1, 2)])
def test_cuts_of_different_axes_are_one_copy(axis, count):
    n = Net()
    x = n.input(n.free(), 9, 8)
    odd = n.add(ops.SliceParam((0, 7, 0), (1, -2, 1), (x.shape[0], 4, 8)), x)
    assert optimized(n.outputs(n.narrow(odd, axis, 1, 3))) == ["slice"] * count


def test_an_expand_gives_way_to_broadcasting():
    n = Net()
    assert optimized(n.outputs(n.plus(n.input(3, 4), n.expand(n.input(3, 1), (3, 4))))) == ["add"]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(("times", "order"), [(4, 1), (0, -1)])
def test_repeated_indices_are_looked_up_once_unless_never(times, order, axis):
    n = Net()
    ids = n.cast(n.apply(ops.Fn.CLIP, n.input(3, 1), -2, 2), DType.INT64)
    rows = n.add(ops.GatherParam(axis), n.input(5, 6), n.expand(ids, (times, 3, 2)))
    steps = [step for step in optimized(n.outputs(rows)) if step in ("gather", "expand")]
    assert steps == ["gather", "expand"][::order]


@pytest.mark.parametrize(
    ("axis", "index", "expected"), [(0, -2, "slice"), (1, -1, "slice"), (1, 2, "gather")]
)
def test_a_gather_of_one_row_that_must_exist_is_a_slice(axis, index, expected):
    n = Net()
    row = n.add(ops.GatherParam(axis), n.input(2, n.free(), 4), constant(np.array(index)))
    assert optimized(n.outputs(row))[0] == expected


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        (lambda n, x: n.pow(x, 2), "mul"),
        (lambda n, x: n.pow(n.abs(x), 0.5), "abs sqrt"),
        (lambda n, x: n.pow(x, 4), "pow"),
        (lambda n, x: n.div(x, 3), "mul"),
        (lambda n, x: n.div(x, 0), "div"),
        (lambda n, x: n.div(3, x), "div"),
        (lambda n, x: n.min(n.max(0, x), 6), "clip"),
        (lambda n, x: n.clip(n.clip(x, 1, 2), -3, 0), "clip"),
    ],
)
def test_arithmetic_gets_one_spelling(spelling, expected):
    n = Net()
    assert optimized(n.outputs(spelling(n, n.input(16)))) == [expected]


def test_a_quotient_that_is_rounded_stays_exact():
    n = Net()
    graph = n.outputs(n.floor(n.div(n.input(1), 41)))
    assert optimized(graph, {"x0": np.array([41], np.float32)}) == ["div floor"]


def test_integer_division_stays():
    n = Net()
    graph = n.outputs(n.div(n.input(2, dtype=DType.INT32), 2))
    assert optimized(graph, {"x0": np.array([-3, 5], np.int32)}) == ["div"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [((1, 1, 0), ["neg"]), ((1, 2, 0), ["pool", "neg"]), ((3, 1, 1), ["pool", "neg"])],
)
def test_only_a_window_of_one_pixel_pools_nothing(fields, expected):
    n = Net()
    pooled = n.add(ops.PoolParam(ops.PoolKind.AVERAGE, window(*fields)), n.input(1, 4, 5, 3))
    assert optimized(n.outputs(n.neg(pooled))) == expected


def test_a_power_of_three_quarters_is_two_roots():
    n = Net()
    assert optimized(n.outputs(n.pow(n.abs(n.input(9)), 0.75))) == ["abs sqrt sqrt mul"]


@pytest.mark.parametrize(
    ("kernel", "strides", "dilations", "pads", "op"),
    [
        ((4, 3), (2, 2), (1, 1), (1, 0), "depthwise_conv"),
        ((12,), (3,), (2,), (-2,), "depthwise_conv"),
        ((2, 2), (3, 3), (1, 1), (0, 0), "conv_transpose"),
    ],
)
def test_a_transposed_filter_on_each_channel_is_a_depthwise_one(
    kernel, strides, dilations, pads, op
):
    n = Net()
    x = n.input(2, *(n.free(4) for _ in kernel), 19)
    window = ops.Window(kernel, strides, dilations, pads, pads[::-1])
    weights = n.panels(19, window.taps // kernel[-1], kernel[-1])
    assert optimized(n.outputs(n.add(ops.ConvTransposeParam(window, 19, 19), x, weights)))[-1] == op
