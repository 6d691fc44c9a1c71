"""Tree ensembles against onnxruntime, on random trees whose thresholds the inputs often equal."""

import itertools

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import lite
from lite.errors import UnsupportedError
from tests.support.conversion import (
    assert_like_onnxruntime,
    assert_same,
    converted,
    op_types,
    predictors,
)
from tests.support.ml_models import ml_model

MODES = [f"BRANCH_{name}" for name in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
THRESHOLDS = [-np.inf, -1.5, -0.0, 0.0, 1e-45, 0.1, 1.0, 2.0, np.inf]
FEATURES = 4


def rows(dtype=np.float32, count=100):
    near = np.nextafter(np.float32(THRESHOLDS), np.float32(9)).astype(float)
    numbers = [*np.float32(THRESHOLDS), *near, np.nan, 0.1, 1 + 1e-12, 1 - 1e-12]
    numbers = numbers if np.dtype(dtype).kind == "f" else range(-2, 4)
    return np.random.default_rng(0).choice(np.array(numbers, dtype), (count, FEATURES))


def listed_trees(prefix, votes_of, modes=MODES, trees=11):
    """`votes_of(rng, tree)` gives a leaf's weights by target."""
    rng, nodes, votes = np.random.default_rng(1), [], []

    def grow(tree, ids, room):
        own, place = next(ids), len(nodes)
        nodes.append((tree, own, 0, "LEAF", 0.0, 0, 0, 0))
        if room == 0 or (rng.random() < 0.2 and tree):
            votes.extend((tree, own, *vote) for vote in votes_of(rng, tree).items())
        else:
            test = (
                rng.integers(FEATURES),
                rng.choice(modes),
                rng.choice(THRESHOLDS),
                rng.integers(2),
            )
            nodes[place] = tree, own, *test, grow(tree, ids, room - 1), grow(tree, ids, room - 1)
        return own

    for tree in range(trees):
        grow(tree, itertools.count(), 4)
    names = "treeids nodeids featureids modes values missing_value_tracks_true"
    names = [f"nodes_{name}" for name in f"{names} truenodeids falsenodeids".split()]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*votes, strict=True)]
    return {name: np.array(column).tolist() for name, column in zip(names, columns, strict=True)}


def dense(targets, low=-1.0, high=1.0):
    return lambda rng, tree: {target: rng.uniform(low, high) for target in targets}


def by_turns(rng, tree):
    return {tree % 3: rng.normal()}


def sparse(rng, tree):
    return {int(rng.integers(3)): -rng.random()}


def regressor(x, targets=1, votes_of=None, modes=MODES, trees=11, **attributes):
    attributes |= listed_trees("target", votes_of or dense(range(targets)), modes, trees)
    return ml_model("TreeEnsembleRegressor", x, n_targets=targets, **attributes)


@pytest.mark.parametrize("modes", [*([mode] for mode in MODES), MODES], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_comparison(modes, dtype):
    x = rows(dtype)
    assert_like_onnxruntime(regressor(x, modes=modes), {"x": x}, {"x": x[:1]})


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("votes_of", [dense(range(3)), by_turns, sparse])
def test_aggregates(aggregate, votes_of):
    # onnxruntime leaves the base out of a target that gets no vote, against the specification.
    base = {} if votes_of is sparse else {"base_values": [1.0, 2.0, 3.0]}
    model = regressor(rows(), 3, votes_of, trees=4, aggregate_function=aggregate, **base)
    assert_like_onnxruntime(model, {"x": rows()})


@pytest.mark.parametrize("transform", ["SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"])
@pytest.mark.parametrize("targets", [1, 3])
def test_transforms(transform, targets):
    votes_of = dense(range(min(targets, 2 + (transform == "PROBIT"))), 0.01, 0.03)
    model = regressor(rows(), targets, votes_of, post_transform=transform)
    assert_like_onnxruntime(model, {"x": rows()}, tolerance=1e-4)


def classifier(x, labels, votes_of, trees=11, **attributes):
    kind = "strings" if isinstance(labels[0], str) else "int64s"
    attributes |= {f"classlabels_{kind}": labels} | listed_trees("class", votes_of, trees=trees)
    attributes = {name: value for name, value in attributes.items() if value != []}
    return ml_model("TreeEnsembleClassifier", x, "label scores", **attributes)


@pytest.mark.parametrize("votes_of", [dense(range(3)), by_turns, sparse])
@pytest.mark.parametrize("base", [[], [0.5, 0.0, -0.5]])
@pytest.mark.parametrize("labels", [[7, 3, 5], ["b", "a", "\N{CAT}"]])
def test_several_classes(votes_of, base, labels):
    model = classifier(rows(), labels, votes_of, 3, base_values=base, post_transform="SOFTMAX")
    assert_like_onnxruntime(model, {"x": rows()})


@pytest.mark.parametrize(
    ("classes", "base"), [([0], []), ([0], [0.05]), ([1], []), ([0, 1], []), ([0, 1], [0.05])]
)
@pytest.mark.parametrize("low", [-0.1, 0.0])
@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
def test_two_classes(classes, base, low, transform):
    # If both classes get votes, onnxruntime gives 0 and 1 whatever the labels are.
    labels, votes_of = [0, 1] if len(classes) == 2 else [4, 9], dense(classes, low, 0.1)
    model = classifier(rows(), labels, votes_of, base_values=base, post_transform=transform)
    assert_like_onnxruntime(model, {"x": rows()})


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_other_inputs(dtype):
    x = rows(dtype)
    assert_like_onnxruntime(classifier(x, [0, 1, 2], by_turns), {"x": x})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("aggregate", range(4))
def test_sets_and_shared_leaves(dtype, aggregate):
    def tensor(*numbers):
        return numpy_helper.from_array(np.array(numbers, dtype))

    x = rows(dtype)
    attributes = {
        "tree_roots": [0, 3],
        "nodes_modes": numpy_helper.from_array(np.uint8([6, 6, 1, 0])),
        "nodes_featureids": [0, 1, 2, 3],
        "nodes_splits": tensor(0, 0, 0.1, 1),
        "membership_values": tensor(2, -1.5, 0.1, 1, np.nan, 1, np.nan),
        "nodes_missing_value_tracks_true": [0, 0, 1, 1],
        "nodes_truenodeids": [1, 0, 2, 4],
        "nodes_trueleafs": [0, 1, 1, 1],
        "nodes_falsenodeids": [2, 1, 3, 0],
        "nodes_falseleafs": [0, 1, 1, 1],
        "leaf_targetids": [0, 1, 0, 1, 0],
        "leaf_weights": tensor(1 / 3, 10, 100, 1000, -5),
    }
    model = ml_model("TreeEnsemble", x, n_targets=2, aggregate_function=aggregate, **attributes)
    # onnxruntime takes only whole numbers as members, and casts the features to meet them.
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    expected[abs(expected) == np.finfo(dtype).max] = 0  # Its MIN and MAX of no votes.
    for predictor in predictors(model):
        assert_same(predictor.run({"x": x}), [expected], 4 * np.finfo(dtype).eps)


def test_a_boosted_regressor_is_one_op():
    assert op_types(regressor(rows())) == ["tree_ensemble"]


@pytest.mark.parametrize(
    ("name", "number", "problem"),
    [
        ("nodes_truenodeids", 0, "a tree has a cycle"),
        ("nodes_truenodeids", 99, "no such node"),
        ("nodes_featureids", -1, "no such feature"),
        ("nodes_featureids", FEATURES, "a feature that the input lacks"),
        ("nodes_nodeids", 1, "the same id"),
        ("target_ids", 1, "no such target"),
        ("target_nodeids", 99, "no such node"),
    ],
)
def test_damaged_trees_are_refused(name, number, problem):
    model = regressor(rows())
    next(each for each in model.graph.node[0].attribute if each.name == name).ints[0] = number
    with pytest.raises(lite.LiteError, match=problem):
        converted(model)


def test_refusals():
    with pytest.raises(UnsupportedError, match="BRANCH_OFTEN"):
        converted(regressor(rows(), modes=["BRANCH_OFTEN"]))
    with pytest.raises(UnsupportedError, match="base_values for two classes"):
        converted(classifier(rows(), [0, 1], dense([0]), base_values=[0.1, 0.2]))
