"""The tree ensembles of `ai.onnx.ml`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lite.errors import UnsupportedError
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.terms import Term
from lite.importers.lowering.trees import SPLIT, VOTE, Forest, Split, just_below, membership_test
from lite.importers.onnx import scoring
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import ml_rule
from lite.ir.conditions import require
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import Fn, ReduceKind

# Both are in the order of TreeEnsemble's numbers for them.
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_LEQ, _LT, _GTE, _GT, _EQ, _NEQ, _MEMBER = range(len(_MODES))
_LEAF = -1
_MODE_NUMBERS = {f"BRANCH_{name}": n for n, name in enumerate(_MODES[:_MEMBER])} | {"LEAF": _LEAF}


def _columns(op: OnnxOp, prefix: str, *names: str) -> list[Array]:
    return [np.array(op.integers(f"{prefix}_{name}", ()), np.int64) for name in names]


def _floats(op: OnnxOp, name: str) -> Array:
    if op.has(f"{name}_as_tensor"):
        return op.tensor(f"{name}_as_tensor").astype(np.float64).ravel()
    return np.array(op.numbers(name, ()), np.float64)


def _require_alike(what: str, *columns: Array) -> None:
    require(len(set(map(len, columns))) == 1, f"the attributes of the {what} differ in length")


def _nan_goes_true(op: OnnxOp, count: int) -> Array:
    (flags,) = _columns(op, "nodes", "missing_value_tracks_true")
    return flags != 0 if flags.size else np.zeros(count, bool)


def _splits(tests: Sequence[Array], member_sets: Iterable[Array] = ()) -> Array:
    """`tests` has the modes, features, thresholds, where NaNs go, and the two children."""
    _require_alike("nodes", *tests)
    modes, features, thresholds, nan_goes_true, if_true, if_false = tests
    require(bool(((modes >= _LEQ) & (modes <= _MEMBER)).all()), "a node's mode is unknown")
    # Nothing compares true with a NaN.
    true_is_high = np.isin(modes, (_GTE, _GT)) & ~np.isnan(thresholds)
    splits = np.empty(len(modes), SPLIT)
    splits["feature"], splits["nan_is_high"] = features, nan_goes_true == true_is_high
    splits["bound"] = np.where(np.isin(modes, (_LT, _GTE)), just_below(thresholds), thresholds)
    splits["low"] = np.where(true_is_high, if_false, if_true)
    splits["high"] = np.where(true_is_high, if_true, if_false)
    require(bool((np.maximum(if_true, if_false) < len(splits)).all()), "a tree names no such node")
    sets = iter(member_sets)
    added: list[Split] = []
    for at in np.flatnonzero(modes >= _EQ):
        members = next(sets, None) if modes[at] == _MEMBER else thresholds[at : at + 1]
        require(members is not None, "membership_values has too few sets")
        assert members is not None
        outcomes, nan_is_in = (if_false[at], if_true[at]), nan_goes_true[at]
        if modes[at] == _NEQ:
            outcomes, nan_is_in = outcomes[::-1], False
        # The search's first split takes the node's own place.
        first = len(splits) + len(added) - 1
        splits[at], *rest = membership_test(features[at], members, outcomes, nan_is_in, first)
        added += rest
    return np.concatenate([splits, np.array(added, SPLIT)])


def _votes(*columns: Array) -> Array:
    _require_alike("leaves", *columns)
    return np.asarray(np.rec.fromarrays(columns, dtype=VOTE))


def _listed_forest(op: OnnxOp, prefix: str, targets: int) -> Forest:
    """The older ops list splits and leaves together, and name each by its tree and a number."""
    op.ignore("nodes_hitrates", "nodes_hitrates_as_tensor")
    trees, ids, features, *children = _columns(
        op, "nodes", "treeids", "nodeids", "featureids", "truenodeids", "falsenodeids"
    )
    names = op.texts("nodes_modes")
    if unknown := set(names) - _MODE_NUMBERS.keys():
        raise UnsupportedError(f"nodes_modes={min(unknown)!r}")
    modes = np.array([_MODE_NUMBERS[name] for name in names], np.int64)
    tests = [modes, features, _floats(op, "nodes_values"), _nan_goes_true(op, len(ids))]
    _require_alike("nodes", trees, ids, *tests, *children)
    require(len(ids) > 0 and targets > 0, "there must be a tree and a target")
    keys, is_split = trees << 32 | ids, modes != _LEAF
    order = np.argsort(keys)
    require(np.diff(keys[order]).all(), "two nodes of a tree have the same id")
    numbers = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum())

    def number_of(tree: Array, node: Array) -> Array:
        places = order[np.searchsorted(keys[order], tree << 32 | node) % len(keys)]
        require(bool((keys[places] == tree << 32 | node).all()), "a tree names no such node")
        return np.asarray(numbers[places])

    children = [number_of(trees[is_split], child[is_split]) for child in children]
    splits = _splits([*(column[is_split] for column in tests), *children])
    roots = numbers[np.sort(np.unique(trees, return_index=True)[1])]
    voters, nodes, chosen = _columns(op, prefix, "treeids", "nodeids", "ids")
    _require_alike("leaves", voters, nodes)
    votes = _votes(~number_of(voters, nodes), chosen, _floats(op, f"{prefix}_weights"))
    return Forest(splits, roots, votes[votes["leaf"] >= 0], int((~is_split).sum()), targets)


def _aggregated(op: OnnxOp, forest: Forest, aggregate: str, dtype: DType) -> Term:
    """A target that gets no vote is 0."""
    b, x = op.b, scoring.rows_of(op)
    kind, combine, absent = {
        "MIN": (ReduceKind.MIN, np.minimum, np.inf),
        "MAX": (ReduceKind.MAX, np.maximum, -np.inf),
    }.get(aggregate, (ReduceKind.SUM, np.add, 0))
    if kind == ReduceKind.SUM and dtype == DType.FLOAT32:
        total = Term(b, forest.sums(b, x))
    else:
        table = constant(forest.table(combine, absent).astype(dtype.numpy))
        votes = gather(b, table, forest.leaves(b, x))
        total = Term(b, b.reshape(b.reduce(kind, votes, [1]), (x.shape[0], forest.targets)))
        total = total(Fn.EQUAL, absent).choose(0, total) if absent else total
    return total / len(forest.roots) if aggregate == "AVERAGE" else total


def _with_base(scores: Term, base: Array) -> Term:
    return scores + constant(base.astype(np.float32)) if base.any() else scores


@ml_rule("TreeEnsembleRegressor")
def regressor(op: OnnxOp) -> Value:
    forest, base = _listed_forest(op, "target", op.integer("n_targets")), _floats(op, "base_values")
    require(len(base) in (0, forest.targets), "base_values needs one number a target")
    aggregate = op.choice("aggregate_function", "SUM", {name: name for name in _AGGREGATES})
    scores = _with_base(_aggregated(op, forest, aggregate, DType.FLOAT32), base)
    return scoring.transformed(scores, scoring.transform_of(op)).value


@ml_rule("TreeEnsembleClassifier")
def classifier(op: OnnxOp) -> list[Value]:
    b, labels = op.b, scoring.class_labels(op, "classlabels_int64s")
    forest, base = _listed_forest(op, "class", len(labels)), _floats(op, "base_values")
    require(len(base) <= len(labels), "base_values has more numbers than there are classes")
    if len(labels) < 2:
        raise UnsupportedError("a single class")
    if len(labels) == 2:
        return _binary_classifier(op, forest, labels, base)
    scores = _aggregated(op, forest, "SUM", DType.FLOAT32)
    scores = candidates = _with_base(scores, np.pad(base, (0, len(labels) - len(base))))
    if not _always_voted(forest)[len(base) :].all():
        # A class that has neither a base nor a vote cannot win, even against negative scores.
        ballots = forest.votes.copy()
        ballots["weight"] = 1
        counts = Term(b, replace(forest, votes=ballots).sums(b, scoring.rows_of(op)))
        has_score = _with_base(counts, np.arange(len(labels)) < len(base)) > 0
        candidates = has_score.choose(scores, -np.inf)
    probabilities = scoring.transformed(scores, scoring.transform_of(op))
    return [scoring.best_label(candidates, labels), probabilities.value]


def _always_voted(forest: Forest) -> Array:
    """For each target, whether some tree votes on it in every leaf."""
    voted = np.zeros((forest.leaf_count, forest.targets), np.int8)
    voted[forest.votes["leaf"], forest.votes["target"]] = 1
    return np.asarray(forest.over_leaves(np.minimum, voted).any(0))


def _binary_classifier(op: OnnxOp, forest: Forest, labels: Array, base: Array) -> list[Value]:
    b, transform, classes = op.b, scoring.transform_of(op), set(forest.votes["target"].tolist())
    is_probability = len(classes) == 1 and bool((forest.votes["weight"] >= 0).all())
    threshold = 0.5 if is_probability else 0
    if len(base) == 2 or (0 not in classes and base.any()):
        raise UnsupportedError("these base_values for two classes, on which runtimes disagree")
    if 1 not in classes:
        # As exporters write it: the only score is the second class's.
        score = _with_base(_aggregated(op, replace(forest, targets=1), "SUM", DType.FLOAT32), base)
        scores = scoring.both_classes(score, transform, is_probability)
        return [scoring.binary_label(score > threshold, labels), scores.value]
    if not _always_voted(forest)[1]:
        raise UnsupportedError("two classes, of which only some leaves vote on the second")
    scores = _with_base(_aggregated(op, forest, "SUM", DType.FLOAT32), np.append(base, [0, 0])[:2])
    label = scoring.binary_label(Term(b, b.narrow(scores.value, 1, 1, 1)) > threshold, labels)
    return [label, scoring.transformed(scores, transform).value]


def _numbered(op: OnnxOp, name: str, default: int, options: Sequence[str]) -> str:
    if not 0 <= (number := op.integer(name, default)) < len(options):
        raise UnsupportedError(f"{name}={number}")
    return options[number]


@ml_rule("TreeEnsemble")
def ensemble(op: OnnxOp) -> Value:
    op.ignore("nodes_hitrates")
    children = []
    for side in ("true", "false"):
        ids, is_leaf = _columns(op, "nodes", f"{side}nodeids", f"{side}leafs")
        _require_alike("nodes", ids, is_leaf)
        require(bool((ids >= 0).all()), "a tree names no such node")
        children.append(np.where(is_leaf, ~ids, ids))
    modes, thresholds, weights = (
        op.tensor(name).ravel() for name in ("nodes_modes", "nodes_splits", "leaf_weights")
    )
    members = op.tensor("membership_values") if op.has("membership_values") else np.zeros(0)
    members = members.astype(np.float64).ravel()
    (features,), (targets,) = _columns(op, "nodes", "featureids"), _columns(op, "leaf", "targetids")
    tests = [modes, features, thresholds.astype(np.float64), _nan_goes_true(op, len(modes))]
    splits = _splits([*tests, *children], np.split(members, np.flatnonzero(np.isnan(members)) + 1))
    roots, dtype = np.array(op.integers("tree_roots"), np.int64), op.input(0).dtype
    require(bool(((roots >= 0) & (roots < len(modes))).all()), "a tree names no such node")
    require(len(roots) > 0 and dtype.is_float, "there must be a tree, and the input must be floats")
    votes = _votes(np.arange(len(weights)), targets, weights)
    forest = Forest(splits, roots, votes, len(weights), op.integer("n_targets"))
    scores = _aggregated(op, forest, _numbered(op, "aggregate_function", 1, _AGGREGATES), dtype)
    return scoring.transformed(scores, _numbered(op, "post_transform", 0, scoring.TRANSFORMS)).value
