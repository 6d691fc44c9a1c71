"""The table of rules, keyed by domain, op type and the first opset that a rule is right for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from lite.errors import LiteError
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.source import SourceNode, canonical_domain
from lite.ir.graph import Value

OLDEST_OPSET, NEWEST_OPSET = 7, 29

Rule = Callable[[OnnxOp], Value | Sequence[Value]]
AnyRule = TypeVar("AnyRule", bound=Rule)

RULES: dict[tuple[str, str], dict[int, Rule]] = {}


def rule(*op_types: str, since: int = 1, domain: str = "") -> Callable[[AnyRule], AnyRule]:
    """Registers how ops become core ops, from opset `since` until a later rule takes over."""

    def register(function: AnyRule) -> AnyRule:
        for op_type in op_types:
            versions = RULES.setdefault((canonical_domain(domain), op_type), {})
            if since in versions:
                raise LiteError(f"{op_type} already has a rule from opset {since}")
            versions[since] = function
        return function

    return register


ml_rule = partial(rule, domain="ai.onnx.ml")
microsoft_rule = partial(rule, domain="com.microsoft")


def find_rule(node: SourceNode) -> Rule | None:
    versions = RULES.get((node.domain, node.op_type), {})
    started = [since for since in versions if since <= node.opset]
    return versions[max(started)] if started else None
