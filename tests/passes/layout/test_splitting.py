import pytest

from tests.passes.graphs import Net, optimized


def biased(n, rows=40):
    return n.plus(n.dense(n.input(n.free(2), rows, 5), 96), n.random(96))


def test_queries_keys_and_values_each_get_a_layer():
    n = Net()
    y = biased(n)
    heads = n.transpose(n.reshape(y, (*y.shape[:2], 3, 2, 16)), (2, 0, 3, 1, 4))
    steps = optimized(n.outputs(*(n.narrow(heads, 0, part, 1) for part in range(3))))
    assert steps.count("dense add") == 3
    assert "slice" not in steps


def test_a_part_takes_the_scale_that_follows_it():
    n = Net()
    y = biased(n)
    heads = n.reshape(y, (*y.shape[:2], 2, 48))
    queries = n.mul(n.transpose(n.narrow(heads, 3, 0, 8), (0, 2, 1, 3)), n.random())
    steps = optimized(n.outputs(queries, n.narrow(heads, 3, 8, 40)))
    assert [step for step in steps if "mul" in step] == ["dense add mul"]


def test_parts_of_each_head_are_gathered_from_the_weights():
    n = Net()
    y = biased(n)
    heads = n.reshape(y, (*y.shape[:2], 2, 48))
    steps = optimized(n.outputs(n.narrow(heads, 3, 0, 8), n.narrow(heads, 3, 8, 40)))
    assert steps == ["dense add", "reshape"] * 2


@pytest.mark.parametrize(
    ("rows", "cuts"),
    [(2, [(0, 48), (48, 48)]), (40, [(0, 64), (32, 64)]), (40, [(0, 7), (7, 89)])],
    ids=["few rows", "overlapping", "ragged"],
)
def test_a_layer_stays_whole_where_parts_would_cost_more(rows, cuts):
    n = Net()
    y = biased(n, rows)
    assert optimized(n.outputs(*(n.narrow(y, 2, *cut) for cut in cuts))).count("dense add") == 1
