import numpy as np
import pytest

from lite import ops
from lite.ir.graph import constant
from tests.passes.graphs import Net, optimized


def shuffled(n, x, groups=2):
    """As PyTorch spells it, on a channels-first image."""
    batch, channels, *sizes = x.shape
    split = n.reshape(x, (batch, groups, channels // groups, *sizes))
    return n.reshape(n.transpose(split, (0, 2, 1, 3, 4)), x.shape)


def pointwise(n, x, channels):
    return n.relu(n.nchw(n.conv, x, channels=channels, kernel=1))


def stem(n, channels=12):
    return pointwise(n, n.input(n.free(2), 3, n.free(5), 6), channels)


@pytest.mark.parametrize("blocks", [1, 2, 5])
def test_a_shuffle_net_moves_no_channel_singly(blocks):
    n = Net()
    x = stem(n, 14)
    for _ in range(blocks):
        kept, changed = (n.narrow(x, 1, start, 7) for start in (0, 7))
        x = shuffled(n, n.concat([kept, pointwise(n, changed, 7)], 1))
    side = n.plus(n.nchw(n.depthwise, x, stride=2, pad=1), n.random(14, 1, 1))
    y = n.concat([pointwise(n, side, 4), n.nchw(n.conv, x, stride=2, pad=1)], 1)
    first, *middle, last = optimized(n.outputs(y))
    assert first == last == "transpose"
    assert not {"transpose", "gather"} & set(middle)


def test_a_shuffle_before_a_grouped_layer_stays_channels_last():
    n = Net()
    graph = n.outputs(n.nchw(n.conv, shuffled(n, stem(n), 3), groups=3))
    optimized(graph)
    perms = [node.param.perm for node in graph.nodes if node.op.name == "transpose"]
    assert (0, 1, 2, 4, 3) in perms
    assert not any(len(perm) == 5 and perm[1] != 1 for perm in perms)


@pytest.mark.parametrize(("order", "folds"), [([3, 0, 2, 1], True), ([3, 0, -1, 1], False)])
def test_only_a_permutation_is_folded_into_weights(order, folds):
    n = Net()
    x = n.add(ops.GatherParam(1), n.input(3, 4), constant(np.array(order)))
    assert optimized(n.outputs(n.dense(x))) == ["gather", "dense"][folds:]


def test_a_pixel_shuffle_between_layers_is_one_transpose():
    n = Net()
    x = stem(n)
    batch, _, height, width = x.shape
    x = n.transpose(n.reshape(x, (batch, 3, 2, 2, height, width)), (0, 1, 4, 2, 5, 3))
    x = n.tanh(n.reshape(x, (batch, 3, 2 * height, 2 * width)))
    assert optimized(n.outputs(n.nchw(n.conv, x))).count("transpose") == 3  # With the two ends.


@pytest.mark.parametrize("seed", range(60))
def test_transposes_and_reshapes_of_the_same_factors(seed):
    n = Net(seed)
    factors = [2, 3, 2, 1, 4, n.free(3)][: n.rng.integers(3, 7)]
    x = n.input(*factors)
    for _ in range(3):
        order = n.rng.permutation(len(factors))
        cuts = np.flatnonzero(n.rng.random(len(factors) - 1) < 0.6) + 1
        x = n.reshape(
            x, (np.prod([factors[i] for i in run], dtype=object) for run in np.split(order, cuts))
        )
        x = n.transpose(x, n.rng.permutation(x.rank).tolist())
    assert optimized(n.outputs(x)).count("transpose") <= 3


def test_folding_an_image_into_patches_is_one_transpose():
    n = Net()
    x = n.channels_first(n.input(1, 8, 12, 5))
    x = n.transpose(n.reshape(x, (20, 2, 6, 2)), (0, 2, 1, 3))
    x = n.transpose(n.reshape(x, (1, 5, 24, 4)), (0, 3, 2, 1))
    assert optimized(n.outputs(x)).count("transpose") == 1


@pytest.mark.parametrize("groups", [1, 2, 12])
def test_a_group_norm_needs_no_other_layout(groups):
    n = Net()
    x = n.nchw(n.conv, stem(n), channels=12, pad=1)
    rows = n.reshape(x, (x.shape[0], groups, 12 // groups * x.shape[2] * 6))
    x = n.reshape(n.mul(n.add(ops.LayerNormParam(1e-5), rows), 3), x.shape)
    assert optimized(n.outputs(pointwise(n, x, 4))).count("transpose") == 2


def test_an_instance_norm_of_raw_data_keeps_its_kernel():
    n = Net()
    x = n.add(ops.LayerNormParam(1e-5), n.channels_first(n.input(2, 9, 4)))
    assert "layer_norm" in optimized(n.outputs(n.dense(n.channels_last(x))))
