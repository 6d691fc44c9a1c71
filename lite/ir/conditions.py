"""What shape rules demand of dimensions. Each demand is proven, refuted, or left to run time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import IntEnum

from lite.errors import ShapeError
from lite.ir import dims
from lite.ir.dims import Dim, Symbol, lower, upper


class Relation(IntEnum):
    EQUAL = 0
    AT_MOST = 1
    ONE_OR_EQUAL = 2

    def holds(self, left: int, right: int) -> bool:
        if self == Relation.AT_MOST:
            return left <= right
        return left == right or (self == Relation.ONE_OR_EQUAL and left == 1)


@dataclass(frozen=True)
class Condition:
    relation: Relation
    left: Dim
    right: Dim
    problem: str = field(compare=False)


_collector: ContextVar[tuple[dict[Condition, None], str]] = ContextVar("conditions")


@contextmanager
def collecting(conditions: dict[Condition, None], op_name: str) -> Iterator[None]:
    """Sends the demands that cannot be decided yet to `conditions`, an ordered set."""
    token = _collector.set((conditions, op_name))
    try:
        yield
    finally:
        _collector.reset(token)


def _defer(relation: Relation, left: Dim, right: Dim, problem: str) -> None:
    conditions, op_name = _collector.get()
    conditions.setdefault(Condition(relation, left, right, f"op {op_name!r}: {problem}"))


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise ShapeError(problem)


def require_equal(a: Dim, b: Dim, problem: str) -> None:
    if a != b:
        require(lower(a - b) <= 0 <= upper(a - b), f"{problem} ({a} against {b})")
        _defer(Relation.EQUAL, a, b, problem)


def require_at_most(a: Dim, b: Dim, problem: str) -> None:
    if upper(a - b) > 0:
        require(lower(a - b) <= 0, f"{problem} ({a} against {b})")
        _defer(Relation.AT_MOST, a, b, problem)


def require_stretches(a: Dim, b: Dim, problem: str) -> None:
    """`a` must broadcast to `b`."""
    if a == 1 or a == b:
        return
    if lower(a) <= 1 <= upper(a):
        _defer(Relation.ONE_OR_EQUAL, a, b, problem)
    else:
        require_equal(a, b, problem)


def broadcast_dim(a: Dim, b: Dim) -> Dim:
    problem = "the operands' sizes do not broadcast"
    if a == 1 or b == 1 or a == b:
        return b if a == 1 else a
    a, b = sorted((a, b), key=dims.sort_key)
    for whole, part in ((a, b), (b, a)):
        if _is_capped(by_label(part), by_label(whole)) or by_label(a) == by_label(b):
            require_equal(a, b, problem)
            return whole
    result = dims.stretched(a, b)
    require_stretches(a, result, problem)
    require_stretches(b, result, problem)
    return result


def broadcast_shapes(*shapes: Sequence[Dim]) -> tuple[Dim, ...]:
    result: list[Dim] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            result[axis] = broadcast_dim(result[axis], shape[axis])
    return tuple(result)


def _is_capped(part: Dim, whole: Dim) -> bool:
    """min(n, cap) is 1 only when n is, so the two broadcast only when they are equal."""
    args = dims.arguments_of(part, "min")
    return whole in args and all(arg == whole or lower(arg) > 1 for arg in args)


def by_label(dim: Dim) -> Dim:
    """`dim` as it would be if symbols that share a name were one.

    Names are believed only here, where the two sizes meet anyway: elsewhere they may lie.
    """

    def merged(symbol: Symbol) -> Dim:
        if not symbol.label:
            return symbol.dim
        return Symbol(-int.from_bytes(symbol.label.encode(), "big")).dim

    return dims.substitute(dim, merged)
