"""Applies the rules to a block's ops, and gathers everything that is unsupported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lite.errors import LiteError, UnsupportedError
from lite.importers.lowering.terms import Term
from lite.importers.paddle.control import CONTROL
from lite.importers.paddle.op import PaddleOp
from lite.importers.paddle.scope import Scope, Unavailable
from lite.importers.paddle.source import Program, SourceOp, walk
from lite.importers.paddle.table import MAIN_SLOTS, RULES
from lite.importers.problems import located
from lite.ir import dims
from lite.ir.conditions import collecting
from lite.ir.graph import Value

# Loops are traced more than once, and some are unrolled.
_MAX_LOWERINGS, _MAX_REPEATS = 50_000, 50


class Walker:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._budget = _MAX_LOWERINGS + _MAX_REPEATS * len(list(walk(program.ops)))
        # For each problem, the names of the ops that have it.
        self.unsupported: dict[str, dict[str, None]] = {}

    def run(self, ops: Sequence[SourceOp], scope: Scope) -> None:
        for op in ops:
            self._budget -= 1
            if self._budget < 0:
                raise LiteError("its loops are too long to unroll")
            scope.b.name = op.name
            try:
                with collecting(scope.graph.conditions, op.name):
                    self._lower(op, scope)
            except (Unavailable, UnsupportedError) as error:
                self._give_up(op, scope, error)
            except (LiteError, ValueError, LookupError, TypeError, ArithmeticError) as error:
                raise located(error, "op", op.name, op.kind or op.type) from error

    def _give_up(self, op: SourceOp, scope: Scope, error: Exception) -> None:
        if isinstance(error, UnsupportedError):
            self._note(op, str(error))
        for inner in walk([op]):
            if inner.type not in RULES and inner.type not in CONTROL:
                self._note(inner)
        for name in op.writes:
            scope[name] = None

    def _note(self, op: SourceOp, reason: str = "") -> None:
        kind = op.kind or op.type
        self.unsupported.setdefault(f"{kind} ({reason})" if reason else kind, {})[op.name] = None

    def _lower(self, source: SourceOp, scope: Scope) -> None:
        if source.type in CONTROL:
            return CONTROL[source.type](source, scope, self)
        if source.type not in RULES or source.blocks:
            raise UnsupportedError
        op = PaddleOp(source, scope, self._program)
        given = RULES[source.type](op)
        op.require_all_read()
        results = given if isinstance(given, Mapping) else dict.fromkeys(MAIN_SLOTS, given)
        rows = _first_with_lod(source, scope)
        for slot, names in source.outputs.items():
            if slot not in results:
                raise UnsupportedError(f"output {slot}")
            filling = results[slot]
            filling = filling.value if isinstance(filling, Term) else filling
            values = filling if isinstance(filling, Sequence) else [filling]
            if len(values) != len(names):
                raise LiteError(f"it gives {len(values)} tensors for the {len(names)} of {slot}")
            for name, value in zip(names, values, strict=True):
                if isinstance(value, Value):
                    if value.rank == 0 and name in self._program.boxed_scalars:
                        value = scope.b.reshape(value, [1])
                    if rows and _has_rows_of(value, rows):
                        scope.lods.setdefault(value, scope.lods[rows])
                scope[name] = value


def supported_types() -> set[str]:
    return {*RULES, *CONTROL}


def _first_with_lod(op: SourceOp, scope: Scope) -> Value | None:
    inputs = (scope[name] for name in op.reads if name in scope) if scope.lods else ()
    return next((x for x in inputs if isinstance(x, Value) and scope.lods.get(x)), None)


def _has_rows_of(result: Value, x: Value) -> bool:
    if result.rank == 0 or x.rank == 0:
        return False
    rows = result.shape[0]
    return x.shape[0] == rows or x.shape[0] in dims.arguments_of(rows, "stretch")
