"""Decision trees, with every test as a bound on one feature."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lite.errors import UnsupportedError
from lite.importers.lowering import logic
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.selection import count_below
from lite.importers.lowering.terms import Term
from lite.ir.conditions import require, require_at_most
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import TreeEnsembleParam
from lite.ops.trees import keys_of

# float32 holds every index below this.
_MAX_INDEX = 2**24

# A feature whose value is at most `bound` leads to `low`, and none is at most a NaN. A child is the
# index of a split, or the complement of a leaf's.
SPLIT = np.dtype(
    [("feature", "i8"), ("bound", "f8"), ("nan_is_high", "?"), ("low", "i8"), ("high", "i8")]
)
# What one leaf adds to one target.
VOTE = np.dtype([("leaf", "i8"), ("target", "i8"), ("weight", "f8")])
Split = tuple[int, float, bool, int, int]


def just_below(bounds: Array) -> Array:
    """The bounds that turn `less than` into `at most`."""
    return np.where(bounds == -np.inf, np.nan, np.nextafter(bounds, -np.inf))


def membership_test(
    feature: int, members: Array, outcomes: tuple[int, int], nan_is_in: bool, first: int
) -> list[Split]:
    """A binary search that ends in `outcomes[is_member]`. Its splits are numbered from `first`."""
    members = np.unique(members[~np.isnan(members)])
    # The regions between these are outside and inside by turns. Without members only NaN is in.
    bounds = np.stack([just_below(members), members], 1).ravel().tolist() or [np.inf]
    splits: list[Split] = []

    def search(start: int, end: int) -> int:
        if start == end:
            return outcomes[start % 2]
        middle, place = (start + end) // 2, len(splits)
        splits.append((0, 0, False, 0, 0))
        children = search(start, middle), search(middle + 1, end)
        splits[place] = feature, bounds[middle], nan_is_in and middle == 0, *children
        return first + place

    search(0, len(bounds))
    return splits


@dataclass(frozen=True)
class Forest:
    """`roots` are as a split's children. Trees may share splits and leaves."""

    splits: Array
    roots: Array
    votes: Array
    leaf_count: int
    targets: int

    def __post_init__(self) -> None:
        children = np.concatenate([self.splits["low"], self.splits["high"], self.roots])
        for indices, start, end, what in (
            (children, -self.leaf_count, len(self.splits), "node"),
            (self.splits["feature"], 0, 2**30 - 1, "feature"),
            (self.votes["target"], 0, self.targets, "target"),
        ):
            require(
                bool(((start <= indices) & (indices < end)).all()), f"a tree names no such {what}"
            )

    @cached_property
    def _levels(self) -> list[Array]:
        """The splits by their height, so that each comes after its children."""
        levels, pending = [], np.arange(len(self.splits))
        is_done = self._with_leaves(np.ones(self.leaf_count, bool))
        while pending.size:
            is_ready = is_done[self.splits["low"][pending]] & is_done[self.splits["high"][pending]]
            require(is_ready.any(), "a tree has a cycle")
            levels.append(pending[is_ready])
            is_done[levels[-1]], pending = True, pending[~is_ready]
        return levels

    def _with_leaves(self, of_leaves: Array) -> Array:
        """An array that a child can index, with zeros for the splits."""
        for_splits = np.zeros((len(self.splits), *of_leaves.shape[1:]), of_leaves.dtype)
        return np.concatenate([for_splits, of_leaves[::-1]])

    def over_leaves(self, combine: np.ufunc, of_leaves: Array, step: int = 0) -> Array:
        """For each tree, its leaves' entries combined. `step` is added at each split."""
        found = self._with_leaves(of_leaves)
        for level in self._levels:
            low, high = (found[self.splits[side][level]] for side in ("low", "high"))
            found[level] = combine(low, high) + step
        return np.asarray(found[self.roots])

    def table(self, combine: np.ufunc, absent: float) -> Array:
        """[leaves, targets]."""
        table = np.full((self.leaf_count, self.targets), absent, np.float64)
        combine.at(table, (self.votes["leaf"], self.votes["target"]), self.votes["weight"])
        return table

    def sums(self, b: SourceBuilder, x: Value) -> Value:
        """float32 [rows, targets]."""
        leaf, target = self.votes["leaf"], self.votes["target"]
        least, most = np.full(self.leaf_count, self.targets), np.zeros(self.leaf_count, int)
        np.minimum.at(least, leaf, target)
        np.maximum.at(most, leaf, target)
        firsts = self.over_leaves(np.maximum, most)
        if (self.over_leaves(np.minimum, least) < firsts).any():
            return self._walk(b, x, self.table(np.add, 0), 0 * firsts, self.targets)
        # As in boosting, each tree serves one target.
        values = np.bincount(leaf, self.votes["weight"], self.leaf_count)
        return self._walk(b, x, values[:, None], firsts, self.targets)

    def leaves(self, b: SourceBuilder, x: Value) -> Value:
        """int64 [rows, trees]."""
        if self.leaf_count > _MAX_INDEX:
            raise UnsupportedError(f"over {_MAX_INDEX:,} leaves")
        indices, count = np.arange(self.leaf_count)[:, None], len(self.roots)
        return b.cast(self._walk(b, x, indices, np.arange(count), count), DType.INT64)

    def _walk(
        self, b: SourceBuilder, x: Value, values: Array, firsts: Array, targets: int
    ) -> Value:
        features = int(self.splits["feature"].max(initial=-1)) + 1
        require_at_most(features, x.shape[1], "a tree reads a feature that the input lacks")
        if x.dtype == DType.FLOAT64 and features:
            ranks, splits = _ranked(b, b.narrow(x, 1, 0, features), self.splits)
            return replace(self, splits=splits)._walk(b, ranks, values, firsts, targets)
        leaves, places = np.unique(values.astype(np.float32), return_inverse=True, axis=0)
        # Children are neighbours, so each split has a copy of both, wherever else they are used.
        children = np.stack([self.splits["low"], self.splits["high"]], 1).ravel()
        held = np.concatenate([self.roots, children])
        columns = 2 * self.splits["feature"] + 1 + self.splits["nan_is_high"]
        records = self._with_leaves(places.reshape(-1, 1) * [0, 1, 0])
        records[: len(self.splits)] = np.stack(
            [
                columns,
                keys_of(_rounded_down(self.splits["bound"])),
                len(self.roots) + 2 * np.arange(len(self.splits)),
            ],
            1,
        )
        nodes = records[held]
        nodes[held < 0, 2] = np.flatnonzero(held < 0)
        depths = self.over_leaves(np.maximum, np.zeros(self.leaf_count, int), step=1)
        trees = np.stack([np.arange(len(self.roots)), depths, firsts], 1)
        tables = {
            "nodes": nodes.astype(np.int32),
            "trees": trees.astype(np.int32),
            "leaves": leaves,
        }
        inputs = (constant(table, f"{b.name}/{name}") for name, table in tables.items())
        return b.add(TreeEnsembleParam(targets), b.cast(x, DType.FLOAT32), *inputs)


def _rounded_down(bounds: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = bounds.astype(np.float32)
        return np.where(nearest > bounds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _ranked(b: SourceBuilder, x: Value, splits: Array) -> tuple[Value, Array]:
    """Each float64 as the count of its feature's bounds that it exceeds, and splits on those."""
    ranked, is_number = splits.copy(), ~np.isnan(splits["bound"])
    rows: list[Array] = []
    for feature in range(int(splits["feature"].max()) + 1):
        is_own = is_number & (splits["feature"] == feature)
        bounds, ranked["bound"][is_own] = np.unique(splits["bound"][is_own], return_inverse=True)
        rows.append(bounds)
    counts = b.cast(count_below(b, x, rows), DType.FLOAT32)
    return logic.is_nan(Term(b, x)).choose(np.nan, counts).value, ranked
