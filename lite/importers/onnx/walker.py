"""Applies the rules to a body's nodes, and gathers everything that is unsupported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from lite.errors import LiteError, UnsupportedError
from lite.importers.onnx.branches import RanksDiffer, import_if, with_continuation
from lite.importers.onnx.encodings import pass_on, require_usable
from lite.importers.onnx.functions import (
    MAX_NESTING,
    TOO_DEEP,
    Functions,
    is_standard_function,
    require_known_opset,
    shared_dtype,
    tied_input,
)
from lite.importers.onnx.loops import LOOPS
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.scope import Scope, Unavailable
from lite.importers.onnx.source import Body, SourceNode
from lite.importers.onnx.table import find_rule
from lite.importers.onnx.tensors import Strings, read_tensor, tensor_encoding
from lite.importers.problems import located
from lite.ir.conditions import collecting
from lite.ir.graph import Value, constant

CONTROL_FLOW = ("If", *LOOPS)
# Each time, the rest of a graph is imported twice.
MAX_CONTINUATIONS = 256
# A loop's body is imported until its sizes settle, and nested loops multiply that.
_IMPORTS_PER_NODE, _SPARE_IMPORTS = 256, 20_000


class Walker:
    def __init__(self, functions: Functions, source: Path, node_count: int) -> None:
        self._functions, self._source = functions, source
        self.strings = Strings()
        self._depth = self._continuations = 0
        self._imports_left = _IMPORTS_PER_NODE * node_count + _SPARE_IMPORTS
        # The standard op whose function is being imported, which is the one that users know.
        self._expanding: SourceNode | None = None
        # For each problem, the names of the nodes that have it.
        self.unsupported: dict[str, dict[str, None]] = {}

    def import_body(self, body: Body, scope: Scope) -> list[Value]:
        self._imports_left -= 0 if self._expanding else len(body.nodes)
        if self._imports_left < 0:
            raise LiteError("too many nested loops or branches change their values' sizes")
        with self._nested():
            for index, node in enumerate(body.nodes):
                try:
                    self._import_or_note(node, scope)
                except RanksDiffer:
                    rest = body.nodes[index + 1 :]
                    self._continuations += 1
                    is_last = not rest and node.outputs == body.outputs
                    if is_last or not _is_if(node) or self._continuations > MAX_CONTINUATIONS:
                        raise
                    return self.import_body(with_continuation(node, rest, body.outputs), scope)
        return [scope.value(name) for name in body.outputs]

    def note(self, kind: str, name: str, reason: str = "") -> None:
        if self._expanding:
            reason = f"it needs {kind}" + (f": {reason}" if reason else "")
            kind, name = self._expanding.kind, self._expanding.name
        self.unsupported.setdefault(f"{kind} ({reason})" if reason else kind, {})[name] = None

    @contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth == MAX_NESTING:
            raise LiteError(TOO_DEEP)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _import_or_note(self, node: SourceNode, scope: Scope) -> None:
        scope.b.name = node.name
        try:
            with collecting(scope.graph.conditions, node.name):
                results = self._import_node(node, scope)
            for index, name in enumerate(node.outputs):
                if name and index not in results:
                    raise UnsupportedError(f"output {index}")
                if name:
                    scope.define(name, results[index])
        except Unavailable:
            self._note_missing_rules(node)
        except RanksDiffer:
            raise
        except UnsupportedError as error:
            self.note(node.kind, node.name, str(error))
            for body in node.bodies.values():
                for inner in body.nodes:
                    self._note_missing_rules(inner)
        except (LiteError, ValueError, IndexError, TypeError, ArithmeticError) as error:
            raise located(error, "node", node.name, node.kind) from error

    def _import_node(self, node: SourceNode, scope: Scope) -> dict[int, Value]:
        """The node's results by position."""
        if node.weight is not None:
            for name in filter(None, node.outputs):
                name.encoding = tensor_encoding(node.weight)
            return {0: constant(read_tensor(node.weight, self._source, self.strings))}
        if _is_if(node):
            results = dict(enumerate(import_if(node, scope, self.import_body)))
            _encode_outputs(node)
            return results
        rule = find_rule(node)
        if not node.domain and node.op_type in LOOPS:
            rule = partial(LOOPS[node.op_type], scope=scope, import_body=self.import_body)
        if rule is None and (body := self._functions.local_body(node)):
            results = _by_position(node, self.import_body(body, scope))
            pass_on(body.outputs, list(filter(None, node.outputs)))
            return results
        if rule is None and not is_standard_function(node):
            raise UnsupportedError
        require_known_opset(node)
        inputs = [scope.value(name) if name else None for name in node.inputs]
        require_usable(node)
        _encode_outputs(node)
        if rule is None:
            return self._expand(node, inputs, scope)
        for body in node.bodies.values():
            pass_on(node.inputs, body.inputs)
        op = OnnxOp(node, inputs, scope.b, self._source, self.strings)
        made = rule(op)
        if node.bodies:
            _encode_outputs(node)
        op.require_all_read()
        results = dict(enumerate([made] if isinstance(made, Value) else made))
        if not node.bodies and any(x and x.dtype != x.dtype.widened for x in inputs):
            for index, value in results.items():
                dtype = shared_dtype(node, index, inputs)
                if dtype is not None and dtype.widened == value.dtype:
                    results[index] = scope.b.stored_as(value, dtype)
        return results

    def _expand(
        self, node: SourceNode, inputs: Sequence[Value | None], scope: Scope
    ) -> dict[int, Value]:
        body = self._functions.standard_body(node, inputs)
        if body is None:
            raise UnsupportedError("these attributes and types")
        outer, self._expanding = self._expanding, self._expanding or node
        try:
            return _by_position(node, self.import_body(body, scope))
        finally:
            self._expanding = outer

    def _note_missing_rules(self, node: SourceNode) -> None:
        """All that can be said of a node whose inputs' types are unknown."""
        bodies = list(node.bodies.values())
        is_control = not node.domain and node.op_type in CONTROL_FLOW
        if not (is_control or find_rule(node) or is_standard_function(node)):
            function = self._functions.local_body(node)
            if function:
                bodies.append(function)
            else:
                self.note(node.kind, node.name)
        with self._nested():
            for body in bodies:
                for inner in body.nodes:
                    self._note_missing_rules(inner)


def _is_if(node: SourceNode) -> bool:
    return (node.domain, node.op_type) == ("", "If")


def _encode_outputs(node: SourceNode) -> None:
    """Outputs get the encodings of the bodies' results, or else of the inputs of their type."""
    for body in node.bodies.values():
        if any(name.encoding for name in body.outputs):
            pass_on(body.outputs, node.outputs)
    if not node.bodies and any(name and name.encoding for name in node.inputs):
        for index, name in enumerate(node.outputs):
            if (tied := tied_input(node, index)) is not None:
                pass_on([node.inputs[tied]], [name])


def _by_position(node: SourceNode, wanted: Sequence[Value]) -> dict[int, Value]:
    positions = [index for index, name in enumerate(node.outputs) if name]
    return dict(zip(positions, wanted, strict=True))
