"""The table of rules, keyed by an op's name in the protobuf dialect."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from lite.errors import LiteError
from lite.importers.lowering.terms import Term
from lite.importers.paddle.op import PaddleOp
from lite.importers.paddle.scope import Contents

# The contents of each output slot, or of the main one alone.
Filling = Contents | Term | Sequence[Contents]
Rule = Callable[[PaddleOp], Filling | Mapping[str, Filling]]
AnyRule = TypeVar("AnyRule", bound=Rule)

MAIN_SLOTS = ("Out", "Output", "Y", "OutputBox")
RULES: dict[str, Rule] = {}


def rule(*op_types: str) -> Callable[[AnyRule], AnyRule]:
    """Registers how ops become core ops."""

    def register(function: AnyRule) -> AnyRule:
        for op_type in op_types:
            if op_type in RULES:
                raise LiteError(f"{op_type} already has a rule")
            RULES[op_type] = function
        return function

    return register
