import numpy as np
import pytest

from lite import ops
from lite.ir.graph import constant
from lite.ops import Interpolation
from lite.ops.panels import pack
from tests.passes.graphs import Net, optimized

LINEAR, NEAREST = Interpolation.LINEAR, Interpolation.FLOOR


def resized(n, x, interpolation, factor=2):
    sizes = tuple(size * factor for size in x.shape[1:3]) if factor > 1 else (2, 2)
    return n.add(ops.ResizeParam(sizes, (0, 0), interpolation, ops.Coordinates.HALF_PIXEL), x)


def activations(n, channels=24):
    return n.relu(n.conv(n.input(1, n.free(5), 6, 3), channels))


@pytest.mark.parametrize(
    ("interpolation", "moved", "left"),
    [(LINEAR, "dense add", "prelu add"), (NEAREST, "dense add prelu", "add")],
)
def test_a_dense_layer_runs_on_the_smaller_image(interpolation, moved, left):
    n = Net()
    y = n.dense(resized(n, activations(n), interpolation), 8)
    y = n.prelu(n.plus(y, n.random(8)), n.random(8))
    graph = n.outputs(n.plus(y, n.input(*y.shape)))
    assert optimized(graph) == ["conv clip", moved, "resize", left]


def test_a_shift_that_varies_from_pixel_to_pixel_stays_behind():
    n = Net()
    y = resized(n, n.conv(n.input(1, 5, 6, 3)), NEAREST)
    assert optimized(n.outputs(n.plus(y, n.random(8, 6)))) == ["conv", "resize", "add"]


@pytest.mark.parametrize(("inputs", "outputs", "factor"), [(24, 8, 0.5), (4, 64, 2)])
def test_a_layer_stays_where_it_costs_less(inputs, outputs, factor):
    n = Net()
    y = n.dense(resized(n, activations(n, inputs), LINEAR, factor), outputs)
    assert optimized(n.outputs(y)) == ["conv clip", "resize", "dense"]


def test_an_image_that_is_needed_large_is_not_resized_twice():
    n = Net()
    large = resized(n, activations(n), LINEAR)
    assert optimized(n.outputs(large, n.dense(large, 8))) == ["conv clip", "resize", "dense"]


def test_raw_pixels_are_blended_first_since_they_may_cancel():
    n = Net()
    y = n.dense(resized(n, n.input(1, 5, 6, 24), LINEAR), 8)
    assert optimized(n.outputs(y)) == ["resize", "dense"]


def test_a_sum_with_whole_weights_keeps_its_order():
    n = Net()
    large = resized(n, n.sigmoid(n.input(1, 5, 6, 24)), LINEAR)
    y = n.add(ops.DenseParam(8), large, constant(pack(np.ones((24, 8), np.float32))))
    assert optimized(n.outputs(n.floor(y))) == ["sigmoid", "resize", "dense floor"]


@pytest.mark.parametrize("interpolation", [LINEAR, NEAREST])
@pytest.mark.parametrize("readers", [1, 2])
def test_a_layer_on_joined_images_takes_the_upsampled_part_small(interpolation, readers):
    n = Net()
    large = resized(n, activations(n), interpolation)
    joined = n.concat([n.input(*large.shape[:3], 5), large, n.input(*large.shape[:3], 2)], 3)
    graph = n.outputs(*(n.relu(n.plus(n.dense(joined, 8), n.random(8))) for _ in range(readers)))
    each = ["dense", "dense add add clip", "resize"]
    assert sorted(optimized(graph)) == sorted(["conv clip", "concat", *each * readers])


def test_joined_images_that_are_needed_whole_are_not_taken_apart():
    n = Net()
    large = resized(n, activations(n), NEAREST)
    joined = n.concat([large, n.input(*large.shape)], 3)
    graph = n.outputs(n.dense(joined, 8), n.tanh(joined))
    assert optimized(graph) == ["conv clip", "resize", "concat", "dense", "tanh"]
