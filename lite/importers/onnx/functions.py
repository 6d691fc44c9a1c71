"""Ops that are defined by other ops: a model's local functions, and the standard's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import AttributeProto, FunctionProto, ModelProto, TypeProto, defs, helper
from onnx.checker import ValidationError
from onnx.shape_inference import InferenceError

from lite.errors import LiteError, UnsupportedError
from lite.importers.onnx.source import Body, Parser, SourceNode, canonical_domain, opset_versions
from lite.importers.onnx.table import NEWEST_OPSET, OLDEST_OPSET, find_rule
from lite.importers.onnx.tensors import element_type_of
from lite.ir.graph import Value
from lite.ir.types import DType

MAX_NESTING = 64
TOO_DEEP = f"branches and functions nest more than {MAX_NESTING} deep"
MAX_NODES = 2_000_000

# The onnx package has no schemas for onnxruntime's ops. Each output has this input's type.
_TYPED_LIKE: dict[str, Sequence[int | None]] = {
    f"com.microsoft.{name}": tied
    for names, tied in (
        ("Gelu BiasGelu FastGelu QuickGelu FusedMatMul FusedGemm FusedConv", [0]),
        ("MatMulNBits RotaryEmbedding Attention MultiHeadAttention GroupQueryAttention", [0] * 4),
        ("SkipLayerNormalization SkipSimplifiedLayerNormalization", [0, None, None, 0]),
        ("EmbedLayerNormalization", [2, None, 2]),
        ("GatherBlockQuantized", [2]),
    )
    for name in names.split()
} | {"SimplifiedLayerNormalization": [1]}


class Functions:
    def __init__(self, model: ModelProto) -> None:
        self._opsets = opset_versions(model.opset_import)
        self._local = {
            (canonical_domain(function.domain), function.name, function.overload): function
            for function in model.functions
        }
        self._sizes: dict[tuple[str, str, str], int] = {}

    def expanded_size(self, body: Body, depth: int = 0) -> int:
        """How many nodes it has once its local functions are spelled out."""
        if depth > MAX_NESTING:
            raise LiteError(TOO_DEEP)
        total = 0
        for node in body.walk():
            key = node.domain, node.op_type, node.overload
            if key in self._local and key not in self._sizes and not find_rule(node):
                inner = self.local_body(node)
                self._sizes[key] = self.expanded_size(inner, depth + 1) if inner else 0
            total += self._sizes.get(key, 1)
        if total > MAX_NODES:
            raise LiteError(f"the model and its functions expand to more than {MAX_NODES:,} nodes")
        return total

    def local_body(self, node: SourceNode) -> Body | None:
        function = self._local.get((node.domain, node.op_type, node.overload))
        if function is None:
            return None
        return self._call(function, node, {each.name: each for each in function.attribute_proto})

    def standard_body(self, node: SourceNode, inputs: Sequence[Value | None]) -> Body | None:
        schema = schema_of(node, node.opset)
        if schema is None or not is_standard_function(node):
            return None
        for name in node.attributes:
            if name not in schema.attributes:
                raise UnsupportedError(f"attribute {name!r}")
        if node.bodies:
            raise UnsupportedError(f"attribute {next(iter(node.bodies))!r}")
        function = FunctionProto()
        if schema.has_function:
            function.CopyFrom(schema.function_body)
        else:
            reads, makes = ([n.text if n else "" for n in s] for s in (node.inputs, node.outputs))
            call = helper.make_node(node.op_type, reads, makes, domain=node.domain)
            for name, attribute in node.attributes.items():
                call.attribute.append(attribute)
                call.attribute[-1].name = name
            types = [_type_proto(value).SerializeToString() for value in inputs]
            try:
                built = schema.get_context_dependent_function(call.SerializeToString(), types)
            except (InferenceError, ValidationError, RuntimeError) as error:
                raise LiteError(str(error)) from error
            function.ParseFromString(built)
        if not function.node:
            return None
        defaults = {name: each.default_value for name, each in schema.attributes.items()}
        return self._call(function, node, {k: v for k, v in defaults.items() if v.type})

    def _call(
        self, function: FunctionProto, node: SourceNode, defaults: Mapping[str, AttributeProto]
    ) -> Body:
        opsets = self._opsets | opset_versions(function.opset_import)
        return Parser(opsets, {**defaults, **node.attributes}, f"{node.name}/").call(function, node)


def is_standard_function(node: SourceNode) -> bool:
    schema = schema_of(node, node.opset)
    return bool(schema and (schema.has_function or schema.has_context_dependent_function))


def require_known_opset(node: SourceNode) -> None:
    """An old opset will do for an op that it defines as the oldest supported opset does."""
    if node.domain or OLDEST_OPSET <= node.opset <= NEWEST_OPSET:
        return
    then, oldest = schema_of(node, node.opset), schema_of(node, OLDEST_OPSET)
    if not (
        then and oldest and then.since_version == oldest.since_version <= node.opset < OLDEST_OPSET
    ):
        raise UnsupportedError(f"opset {node.opset}, outside {OLDEST_OPSET} to {NEWEST_OPSET}")


def schema_of(node: SourceNode, opset: int) -> Any:
    try:
        return defs.get_schema(node.op_type, opset, node.domain)
    except (defs.SchemaError, TypeError):
        return None


def tied_input(node: SourceNode, output: int) -> int | None:
    """The position of an input whose type the standard ties an output's to, if there is one."""
    schema = schema_of(node, node.opset)
    if schema is None and node.kind in _TYPED_LIKE:
        tied = _TYPED_LIKE[node.kind]
        index = tied[output] if output < len(tied) else None
        return index if index is not None and index < len(node.inputs) else None

    def variable(formals: Sequence[Any], index: int) -> str:
        return str(formals[min(index, len(formals) - 1)].type_str)

    for index, name in enumerate(node.inputs if schema and schema.inputs else ()):
        if name and variable(schema.inputs, index) == variable(schema.outputs, output):
            return index
    return None


def shared_dtype(node: SourceNode, output: int, inputs: Sequence[Value | None]) -> DType | None:
    index = tied_input(node, output)
    value = None if index is None else inputs[index]
    return value.dtype if value else None


def _type_proto(value: Value | None) -> TypeProto:
    if value is None:
        return TypeProto()
    shape = [size if isinstance(size, int) else None for size in value.shape]
    return helper.make_tensor_type_proto(element_type_of(value.dtype), shape)
