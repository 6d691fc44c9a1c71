"""Checks on numbers that only a run can tell."""

from __future__ import annotations

from lite.importers.lowering.builder import SourceBuilder
from lite.ir.conditions import require_equal
from lite.ir.dims import Dim
from lite.ir.graph import Value


def guarded(b: SourceBuilder, x: Value, zero: Dim, problem: str) -> Value:
    """`x`, made to depend on the check: one that no result depends on is dropped as dead code."""
    require_equal(zero, 0, problem)
    if zero == 0:
        return x
    return b.reshape(b.narrow(b.reshape(x, (1, x.type.size)), 0, zero, 1), x.shape)
