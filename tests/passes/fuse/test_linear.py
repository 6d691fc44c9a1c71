import pytest

from lite import ops
from tests.passes.graphs import Net, optimized, window


def activations(n, channels=8):
    return n.relu(n.conv(n.input(n.free(2), 10, 8, 3), channels))


@pytest.mark.parametrize("first", ["dense", "conv"])
def test_two_layers_with_nothing_between_are_one(first):
    n = Net()
    x = n.plus(getattr(n, first)(activations(n), 20), n.random(20))
    assert optimized(n.outputs(n.plus(n.dense(x, 6), n.random(6)))) == ["conv clip", f"{first} add"]


def test_the_factors_of_a_larger_matrix_stay_apart():
    n = Net()
    graph = n.outputs(n.dense(n.dense(activations(n, 20), 4), 20))
    assert optimized(graph) == ["conv clip", "dense", "dense"]


def test_layers_on_a_raw_input_stay_apart():
    n = Net()
    assert optimized(n.outputs(n.dense(n.dense(n.input(3, 8), 20), 6))) == ["dense", "dense"]


def test_a_layer_whose_result_is_needed_stays():
    n = Net()
    x = n.dense(activations(n), 20)
    assert optimized(n.outputs(x, n.dense(x, 6))) == ["conv clip", "dense", "dense"]


@pytest.mark.parametrize(
    ("kind", "pad", "moves"),
    [("AVERAGE", 0, True), ("MAX", 0, False), ("AVERAGE_WITH_PADDING", 1, False)],
)
def test_an_average_of_pixels_is_taken_before_a_dense_layer(kind, pad, moves):
    n = Net()
    x = n.plus(n.dense(activations(n)), n.random(5))
    graph = n.outputs(n.add(ops.PoolParam(ops.PoolKind[kind], window(2, 2, pad)), x))
    assert optimized(graph)[1:] == ["dense add", "pool"][:: -1 if moves else 1]


@pytest.mark.parametrize("flattens", [False, True])
@pytest.mark.parametrize("has_residual", [False, True])
def test_the_last_dense_layer_sees_only_the_mean_of_the_rows(has_residual, flattens):
    n = Net()
    x = activations(n)
    y = n.plus(n.dense(n.tanh(n.dense(x, 20)), 8), n.random(8))
    y = n.plus(x, y) if has_residual else y
    y = n.reshape(y, (y.shape[0], y.shape[1] * y.shape[2], 8)) if flattens else y
    graph = n.outputs(n.mean(y, *range(1, y.rank - 1)))
    optimized(graph)
    last = [node for node in graph.nodes if isinstance(node.param, ops.DenseParam)][-1]
    assert last.inputs[0].type.size == x.shape[0] * 20


def test_a_mean_of_channels_stays_behind_its_layer():
    n = Net()
    assert optimized(n.outputs(n.mean(n.dense(activations(n)), 3)))[1:] == ["dense", "reduce"]


def test_a_norm_and_an_activation_on_joined_layers_become_their_epilogues():
    n = Net()
    x = activations(n)
    joined = n.concat([n.dense(x, 5), n.depthwise(x, pad=1)], 3)
    graph = n.outputs(n.relu(n.plus(n.mul(joined, n.random(13)), n.random(13))))
    assert sorted(optimized(graph)[1:]) == ["concat", "dense add clip", "depthwise_conv add clip"]


def test_steps_on_a_join_of_other_values_stay_behind_it():
    n = Net()
    x = activations(n)
    graph = n.outputs(n.tanh(n.concat([n.dense(x, 5), x], 3)))
    assert optimized(graph)[1:] == ["dense", "concat", "tanh"]
