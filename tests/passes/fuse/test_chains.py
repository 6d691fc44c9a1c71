import pytest

import lite
from lite import ops
from lite.convert import compile_graph
from lite.format import header
from tests.passes.graphs import Net, assert_close, optimized
from tests.support.interpreter import interpret


def chains(graph):
    """The types of each op's fused layers, once the passes have run."""
    optimized(graph)
    return [
        [layer.type for layer in node.param.links]
        if isinstance(node.param, ops.ConvChainParam)
        else node.op.name
        for node in graph.nodes
    ]


def inverted_residual(n, x):
    wide = n.relu(n.depthwise(n.relu(n.dense(x, 24)), pad=1))
    return n.plus(x, n.dense(wide, x.shape[-1]))


def test_a_block_on_an_image_of_any_size_is_one_chain():
    n = Net()
    graph = n.outputs(inverted_residual(n, n.input(1, n.free(6), n.free(5), 4)))
    assert chains(graph) == [["dense", "depthwise_conv", "dense"]]


def test_a_tiny_image_needs_no_chain():
    n = Net()
    graph = n.outputs(inverted_residual(n, n.input(n.free(), 6, 5, 4)))
    assert chains(graph) == ["dense", "depthwise_conv", "dense"]


@pytest.mark.parametrize(
    ("side", "channels", "lengths"), [(12, 16, [1, 1, 1]), (44, 16, [2, 1]), (12, 1024, [2, 1])]
)
def test_an_image_is_chained_while_its_bands_would_repeat_few_rows(side, channels, lengths):
    n = Net()
    x = n.input(1, side, side, channels)
    for _ in range(3):
        x = n.relu(n.depthwise(x, pad=1))
    found = chains(n.outputs(x))
    assert [len(each) if isinstance(each, list) else 1 for each in found] == lengths


@pytest.mark.parametrize("is_free", [False, True])
@pytest.mark.parametrize("residual", [None, "whole", "each token's"])
def test_layers_on_tokens_join_the_chain_of_their_image(residual, is_free):
    n = Net()
    height = n.free(48) if is_free else 48
    x = n.reshape(n.input(2, height, 40, 8), (2, height * 40, 8))
    image = n.reshape(n.plus(n.dense(x, 32), n.random(32)), (2, height, 40, 32))
    y = n.dense(n.reshape(n.tanh(n.depthwise(image, pad=1)), (2, height * 40, 32)), 8)
    if residual:
        y = n.plus(y, x if residual == "whole" else n.input(height * 40, 1))
    assert ["dense", "depthwise_conv", "dense"] in chains(n.outputs(y))


def widening_block(axis):
    n, amounts = Net(), tuple(4 * (each == axis) for each in range(4))
    x = n.relu(n.dense(n.input(1, n.free(9), 7, 4), 8))
    shortcut = n.pad(x, amounts)
    branch = n.dense(n.depthwise(x, pad=1), 16) if axis == 3 else n.depthwise(shortcut, pad=1)
    return n.outputs(n.plus(branch, shortcut))


def test_only_a_padding_of_channels_joins_a_chain():
    (layers,) = chains(widening_block(axis=3))
    assert sorted(layers) == ["dense", "dense", "depthwise_conv", "pad"]
    assert "pad" in chains(widening_block(axis=1))


@pytest.mark.parametrize(("axis", "version"), [(1, 1), (3, 2)])
def test_a_chained_padding_needs_the_second_format_version(axis, version):
    assert header.FIELDS.unpack_from(compile_graph(widening_block(axis)))[1] == version


def test_a_value_that_is_needed_whole_ends_a_chain():
    n = Net()
    middle = n.relu(n.conv(n.relu(n.conv(n.input(1, n.free(11), 10, 3)))))
    graph = n.outputs(middle, n.conv(n.relu(n.conv(middle))))
    assert chains(graph) == [["conv", "conv"], ["conv", "conv"]]


def test_a_long_run_is_cut_at_its_thinnest_values():
    n = Net()
    x = n.input(1, n.free(6), n.free(5), 4)
    for _ in range(6):
        x = inverted_residual(n, x)
    found = chains(n.outputs(x))
    assert len(found) > 1
    assert all(types[:2] == ["dense", "depthwise_conv"] and len(types) % 3 == 0 for types in found)


def test_free_sizes_that_may_broadcast_join_a_chain():
    n = Net()
    a, b = (n.input(1, n.free(6), 5, 4) for _ in range(2))
    graph = n.outputs(n.conv(n.plus(n.relu(n.dense(a)), n.relu(n.dense(b)))))
    assert chains(graph) == [["dense", "dense", "elementwise", "conv"]]
    predictor = lite.load(compile_graph(graph, passes=False))
    for heights in [(700, 700), (1, 700), (700, 1)]:
        feeds = {f"x{i}": n.random(1, height, 5, 4).data for i, height in enumerate(heights)}
        assert_close(predictor.run(feeds), interpret(graph, feeds))
