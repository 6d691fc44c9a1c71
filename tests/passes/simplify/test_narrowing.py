"""A slice of rows moves ahead of the ops that treat each row alone."""

import pytest

from lite import ops
from lite.ir.types import DType
from tests.passes.graphs import Net, optimized


def block(n, x, mask):
    """A transformer's block, with two heads."""
    batch, tokens, width = x.shape
    normed = n.add(ops.LayerNormParam(1e-5), x)
    q, k, v = (
        n.transpose(n.reshape(n.dense(normed, width), (batch, tokens, 2, width // 2)), (0, 2, 1, 3))
        for _ in range(3)
    )
    weights = n.add(ops.SoftmaxParam(3), n.plus(n.add(ops.MatMulParam(True), q, k), mask))
    mixed = n.reshape(n.transpose(n.add(ops.MatMulParam(), weights, v), (0, 2, 1, 3)), x.shape)
    x = n.plus(x, n.dense(mixed, width))
    wide = n.tanh(n.dense(n.add(ops.LayerNormParam(1e-5), x), 20))
    return n.plus(x, n.dense(wide, width))


def rows_of_layers(graph):
    return [node.output.shape[1] for node in graph.nodes if isinstance(node.param, ops.DenseParam)]


@pytest.mark.parametrize("is_free", [False, True])
@pytest.mark.parametrize("masks_each_query", [False, True])
@pytest.mark.parametrize("takes_last", [False, True])
def test_only_keys_and_values_are_made_for_the_other_tokens(is_free, masks_each_query, takes_last):
    n = Net()
    tokens = n.free(9) if is_free else 9
    mask = n.input(2, 1, tokens if masks_each_query else 1, tokens)
    y = block(n, n.input(2, tokens, 8), mask)
    graph = n.outputs(n.narrow(y, 1, tokens - 1 if takes_last else 0, 1))
    assert "attention" in optimized(graph)
    rows = rows_of_layers(graph)
    assert (rows.count(1), rows.count(tokens)) == (4, 2)


def test_rows_that_another_reader_needs_are_made_once():
    n = Net()
    y = n.dense(n.input(1, 9, 8))
    graph = n.outputs(n.narrow(y, 1, 0, 1), n.mean(y, 2))
    optimized(graph)
    assert rows_of_layers(graph) == [9]


def test_a_norm_still_sees_all_its_channels():
    n = Net()
    graph = n.outputs(n.narrow(n.add(ops.LayerNormParam(1e-5), n.input(9, 8)), 1, 0, 2))
    assert optimized(graph) == ["layer_norm", "slice"]


def test_a_slice_does_not_part_a_dequantization_from_its_source():
    n = Net()
    x = n.mul(n.cast(n.input(9, 8, dtype=DType.UINT8), DType.FLOAT32), 0.5)
    assert optimized(n.outputs(n.narrow(x, 0, 0, 1))) == ["cast mul", "slice"]
