"""A builder that can also tell what a value holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np

from lite.errors import UnsupportedError
from lite.importers.lowering.coded_weights import CodedMatrix
from lite.importers.lowering.weights import stored_float16
from lite.ir.conditions import require, require_at_most
from lite.ir.dims import Dim, Expr, upper
from lite.ir.graph import Graph, Value, constant
from lite.ir.types import MAX_RANK, Array, DType, Grid
from lite.ops import Fn
from lite.ops.builder import Builder
from lite.passes.analysis.float16 import stays_float16
from lite.passes.analysis.static_values import StaticValues

_MAX_SIZE_STEPS = 256


class SourceBuilder(Builder):
    def __init__(self, graph: Graph, statics: StaticValues) -> None:
        super().__init__(graph)
        self.statics = statics
        self._read: dict[Value, list[Dim]] = {}
        self._widened: dict[Value, Value] = {}
        # For an integer tensor, a cheaper way to its float32 form than making it and casting it.
        self.as_floats: dict[Value, Value] = {}
        # For a dequantized constant, the short codes that a dense layer can read in its place.
        self.coded: dict[Value, CodedMatrix] = {}

    def cast(self, x: Value, dtype: DType) -> Value:
        is_known = dtype == DType.FLOAT32 and x in self.as_floats
        return self.as_floats[x] if is_known else super().cast(x, dtype)

    def widened(self, x: Value) -> Value:
        """`x` in a type that ops compute in."""
        if x.dtype == x.dtype.widened:
            return x
        if x not in self._widened:
            wide, data = x.dtype.widened, None if stays_float16(x) else x.data
            if data is None:
                self._widened[x] = self.cast(x, wide)
            else:
                grid = Grid() if x.dtype == DType.FLOAT16 else None
                self._widened[x] = constant(data.astype(wide.numpy), quantization=grid)
        return self._widened[x]

    def stored_as(self, x: Value, dtype: DType) -> Value:
        """A result cast to its declared type.

        Later ops read a float16 from before its rounding, unless it is arithmetic on sizes.
        """
        result = self.cast(x, dtype)
        if dtype == DType.FLOAT16 and x.dtype == dtype.widened and not self._is_of_sizes(x):
            self._widened[result] = x
        return result

    def _is_of_sizes(self, x: Value) -> bool:
        """Whether it is a few numbers that no input's data goes into."""
        pending, seen = [x], {x}
        for value in pending:
            node = value.producer
            if value.data is not None:
                continue
            is_short = upper(value.type.size) <= MAX_RANK
            if not (node and node.op.is_pure and is_short) or len(seen) > _MAX_SIZE_STEPS:
                return False
            pending += [source for source in node.inputs if source not in seen]
            seen.update(node.inputs)
        return True

    def inherited(self, outer: Value, capture: Callable[[Value], Value]) -> Value:
        """What stands in a branch for a value from outside, and is as well known as that is."""
        if stored := stored_float16(outer):
            return self.cast(constant(stored.contents()), outer.dtype)
        contents = self.statics.get(outer)
        inner = capture(outer) if contents is None else self.literal(contents, outer.dtype)
        if inner.data is None:
            self.statics.twins[inner] = outer
        else:
            inner.type = outer.type
        return inner

    def solved(self, x: Value) -> Array | None:
        """What the sizes tell of an integer or bool tensor. Each run checks what that assumes."""
        found = self.statics.assumed(x)
        for premise in found.premises if found else ():
            require_at_most(premise.left, premise.right, premise.problem)
        return found.contents if found else None

    def dims(self, x: Value) -> list[Dim]:
        """The elements of an integer tensor: known, symbolic, or else read when the model runs."""
        require(not x.dtype.is_float, f"sizes and indices must be integers, got {x.dtype}")
        contents = self.solved(x)
        if contents is not None:
            return [each if isinstance(each, Expr) else int(each) for each in contents.flat]
        if x.type.size == 0:
            return []
        if x not in self._read:
            self._read[x] = self.read_dims(x)
        return list(self._read[x])

    def dim(self, x: Value, what: str) -> Dim:
        require(x.type.size == 1, f"{what} must be one number, got {x.type}")
        return self.dims(x)[0]

    def known(self, x: Value, what: str) -> Array:
        """The contents of a tensor that must not change from run to run."""
        contents = np.empty(0, x.dtype.numpy) if x.type.size == 0 else self.statics.constant(x)
        if contents is None:
            raise UnsupportedError(f"{what} computed at run time")
        return contents

    def known_ints(self, x: Value, what: str) -> list[int]:
        require(not x.dtype.is_float, f"{what} must be integers, got {x.dtype}")
        return [int(each) for each in self.known(x, what).flat]

    def folded(self, x: Value) -> Value:
        """`x` as a constant, if it is one."""
        contents = self.statics.constant(x) if x.producer else None
        return x if contents is None else constant(contents, quantization=x.type.quantization)

    def scalar(self, number: float | Dim, dtype: DType) -> Value:
        return self.literal(np.array(number, object), dtype)

    def vector(self, sizes: Sequence[Dim]) -> Value:
        return self.literal(np.array(sizes, object), DType.INT64)


def axis_of(axis: int, rank: int) -> int:
    """A negative axis counts from the end."""
    require(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def axes_of(axes: Iterable[int], rank: int) -> list[int]:
    result = [axis_of(axis, rank) for axis in axes]
    require(len(set(result)) == len(result), f"an axis is repeated in {result}")
    return result


def zeros(b: SourceBuilder, shape: Iterable[Dim], dtype: DType) -> Value:
    return b.expand(b.scalar(0, dtype), shape)


def combine(b: SourceBuilder, fn: Fn, operands: Iterable[Value]) -> Value:
    """A binary function across any number of operands, from the left."""
    return reduce(lambda x, y: b.apply(fn, x, y), operands)
