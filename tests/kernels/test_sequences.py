"""The sequence ops' definitions against outside oracles, and what they refuse."""

import itertools

import numpy as np
import pytest

from lite import LiteError, ops
from lite.importers.lowering import recurrent
from lite.importers.lowering.builder import SourceBuilder
from lite.ir.graph import Graph, constant
from lite.passes.analysis.static_values import StaticValues
from tests.support.interpreter import interpret
from tests.support.onnx_models import make_model, node, run_onnxruntime
from tests.support.op_cases import Case, floats, weights
from tests.support.single_op import assert_matches, expected_of, run_case

ONNX_NAMES = {kind: kind.name.title().replace("_", "") for kind in ops.SquashKind}


@pytest.mark.parametrize("kind", ops.SquashKind, ids=lambda kind: kind.name)
@pytest.mark.parametrize("cell", ops.Cell, ids=lambda cell: cell.name)
def test_a_layer_matches_onnxruntime(cell, kind):
    rng = np.random.default_rng([cell, kind])
    reverse, flag, clip = bool(kind % 2), bool(kind // 2 % 2), kind // 4 * 0.75
    squashes = (*recurrent.USUAL_SQUASHES[cell][:-1], ops.Squash(kind, 0.25, 0.375))
    is_gru, is_lstm = cell == ops.Cell.GRU, cell == ops.Cell.LSTM
    param = ops.RecurrentParam(cell, 5, squashes, reverse, clip, flag and is_gru, flag and is_lstm)
    rows = cell.gates * 5
    x, lengths = floats(rng, 4, 3, 6), np.array([2, 4, 1], np.int32)
    w, r, biases = floats(rng, rows, 6) / 3, floats(rng, rows, 5) / 3, floats(rng, 2, rows) / 3
    states, peepholes = floats(rng, cell.states, 3, 5), floats(rng, 15) / 3

    constants = {"w": w[None], "r": r[None], "b": biases.reshape(1, -1), "n": lengths}
    constants |= dict(zip("hc", states[:, None], strict=False))
    constants |= {"p": peepholes[None]} if is_lstm else {}
    attributes = {"clip": clip} if clip else {}
    attributes |= [{}, {"linear_before_reset": flag}, {"input_forget": flag}][cell]
    outputs = ["y", "y_h", "y_c"][: 1 + cell.states]
    layer = node(
        cell.name, ["x", *constants], outputs, hidden_size=5,
        direction="reverse" if reverse else "forward",
        activations=[ONNX_NAMES[each.kind] for each in squashes],
        activation_alpha=[0.25], activation_beta=[0.375], **attributes,
    )  # fmt: skip
    expected = run_onnxruntime(make_model([layer], {"x": x}, outputs, constants), {"x": x})

    graph = Graph()
    weights = recurrent.LayerWeights(
        ("c", "zrc", "iofc")[cell], *map(constant, (w, r, *biases, *[peepholes] * is_lstm))
    )
    b, first = SourceBuilder(graph, StaticValues()), list(map(constant, states))
    results = recurrent.layer(b, param, constant(x), weights, constant(lengths), first)
    for name, value in zip(outputs, results, strict=True):
        graph.add_output(name, value)
    for name, actual in interpret(graph, {}).items():
        np.testing.assert_allclose(actual, expected[name].squeeze(-3), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("cell", [ops.Cell.GRU, ops.Cell.LSTM], ids=lambda cell: cell.name)
def test_large_weights_are_read_both_ways(cell, isa):
    rng, hidden = np.random.default_rng(0), 270
    param = ops.RecurrentParam(cell, hidden, recurrent.USUAL_SQUASHES[cell])
    x, lengths = floats(rng, 5, 8, cell.gates * hidden), np.array([5, 4, 4, 2, 2, 2, 1, 1])
    states = [floats(rng, 8, hidden) for _ in range(cell.states)]
    matrices = weights(rng, cell.gates, hidden, hidden)
    case = Case(param, [x, lengths, matrices, floats(rng, 0), *states], (2, 3))
    alone = run_case(case, threads=1)
    assert_matches(alone, expected_of(case), case)
    np.testing.assert_equal(run_case(case, threads=3), alone)


def test_viterbi_finds_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    emissions, transitions = floats(rng, 5, 3), floats(rng, 5, 3)

    def score(path):
        moves = transitions[2:][path[:-1], path[1:]].sum()
        ends = transitions[0, path[0]] + transitions[1, path[-1]]
        return emissions[range(5), path].sum() + moves + ends

    best = max(map(list, itertools.product(range(3), repeat=5)), key=score)
    tags, scores = expected_of(Case(ops.ViterbiParam(), [emissions, np.array([0, 5]), transitions]))
    assert (tags.tolist(), scores.tolist()) == (best, [pytest.approx(score(best))])


@pytest.mark.parametrize("run", [run_case, expected_of])
@pytest.mark.parametrize(
    ("shape", "spans", "problem"),
    [
        ((4, 1), [0, 3], "offsets must ascend from 0 to 4"),
        ((4, 1), [1, 4], "offsets must ascend from 0 to 4"),
        ((4, 1), [0, 9, 4], "offsets must ascend from 0 to 4"),
        ((4, 1), [0, -(2**63), 4], "offsets must ascend from 0 to 4"),
        ((4, 2, 1), [4, 5], "has length 5, but there are 4 steps"),
        ((4, 2, 1), [-1, 2], "has length -1, but there are 4 steps"),
    ],
)
def test_spans_are_checked(run, shape, spans, problem):
    inputs = [np.zeros(shape, "f"), np.array(spans), np.zeros((3, 1), "f")]
    with pytest.raises(LiteError, match=problem):
        run(Case(ops.ViterbiParam(), inputs))
