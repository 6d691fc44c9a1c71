"""Element-wise arithmetic written with Python's operators, for lowerings that have much of it."""

from __future__ import annotations

from dataclasses import dataclass

from lite.importers.lowering.builder import SourceBuilder
from lite.ir.dims import Expr
from lite.ir.graph import Value
from lite.ops import Fn


@dataclass(frozen=True, eq=False)
class Term:
    """Numbers and dimensions take the type of the tensors beside them."""

    b: SourceBuilder
    value: Value

    def _apply(self, fn: Fn, *operands: Operand) -> Term:
        plain = [each.value if isinstance(each, Term) else each for each in operands]
        dtype = [each.dtype for each in plain if isinstance(each, Value)][-1]
        values = [self.b.scalar(each, dtype) if isinstance(each, Expr) else each for each in plain]
        return Term(self.b, self.b.apply(fn, *values))

    def __call__(self, fn: Fn, *others: Operand) -> Term:
        return self._apply(fn, self, *others)

    def choose(self, if_true: Operand, if_false: Operand) -> Term:
        return self._apply(Fn.WHERE, self, if_true, if_false)

    def __add__(self, other: Operand) -> Term:
        return self(Fn.ADD, other)

    def __sub__(self, other: Operand) -> Term:
        return self(Fn.SUB, other)

    def __rsub__(self, other: Operand) -> Term:
        return self._apply(Fn.SUB, other, self)

    def __mul__(self, other: Operand) -> Term:
        return self(Fn.MUL, other)

    def __truediv__(self, other: Operand) -> Term:
        return self(Fn.DIV, other)

    def __rtruediv__(self, other: Operand) -> Term:
        return self._apply(Fn.DIV, other, self)

    def __and__(self, other: Operand) -> Term:
        return self(Fn.AND, other)

    def __lt__(self, other: Operand) -> Term:
        return self(Fn.LESS, other)

    def __le__(self, other: Operand) -> Term:
        return self(Fn.LESS_EQUAL, other)

    def __gt__(self, other: Operand) -> Term:
        return self._apply(Fn.LESS, other, self)

    def __ge__(self, other: Operand) -> Term:
        return self._apply(Fn.LESS_EQUAL, other, self)


Operand = Term | Value | Expr | float
