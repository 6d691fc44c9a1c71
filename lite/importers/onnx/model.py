"""A whole ONNX model: its inputs, its outputs and its metadata."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from onnx import ModelProto, TensorShapeProto, ValueInfoProto

from lite.errors import LiteError, UnsupportedError
from lite.format.encodings import BFLOAT16, STRING, Encodings
from lite.importers.inputs import DeclaredInput, InputShapes, add_inputs
from lite.importers.onnx.branches import RanksDiffer
from lite.importers.onnx.encodings import MAP, narrowed
from lite.importers.onnx.files import outlined_model, read_content
from lite.importers.onnx.functions import Functions
from lite.importers.onnx.lists import TensorList
from lite.importers.onnx.scope import Scope, Unavailable
from lite.importers.onnx.source import Body, Parser, opset_versions, text_of, true_inputs
from lite.importers.onnx.tensors import carrier_of, encoding_of
from lite.importers.onnx.walker import Walker
from lite.importers.problems import listing
from lite.importers.ties import import_with_ties
from lite.ir.graph import Graph, Value
from lite.ir.types import DType


def import_onnx(path: str, input_shapes: InputShapes, parsed: ModelProto | None = None) -> Graph:
    if parsed:
        return _imported(parsed, path, input_shapes)
    with outlined_model(read_content(path), path) as model:
        return _imported(model, path, input_shapes)


def _imported(model: ModelProto, path: str, input_shapes: InputShapes) -> Graph:
    if not model.graph.output:
        raise LiteError(f"{path!r}: the model has no outputs")
    body = Parser(opset_versions(model.opset_import)).graph(model.graph, ChainMap())
    functions = Functions(model)
    size = functions.expanded_size(body)
    infos = [model.graph.input[index] for index in true_inputs(model.graph)]
    new_walker = partial(Walker, functions, Path(path), size)

    def import_into(graph: Graph, inputs: Sequence[Value]) -> None:
        walker, scope, encodings = new_walker(), Scope(graph), Encodings()
        for info, name, value in zip(infos, body.inputs, inputs, strict=True):
            if encoding := encoding_of(info.type.tensor_type.elem_type):
                name.encoding = encodings.inputs[name.text] = encoding
            if encoding and encoding != STRING:  # A caller in C can give any number of its carrier.
                scope.b.name = name.text
                value = narrowed(scope.b, value, encoding)
                value.name = f"{name.text}/{encoding}"
            if _checked_dtype(info, "input", walker) is not None:
                scope.define(name, value)
        for info in model.graph.output:
            if info.type.tensor_type.elem_type:
                _checked_dtype(info, "output", walker)
        _import_outputs(body, model.graph.output, scope, walker, encodings)
        encodings.strings = list(walker.strings)
        graph.attachments = encodings.to_attachments()
        if walker.unsupported:
            raise UnsupportedError(f"{path!r} has unsupported ops: {listing(walker.unsupported)}")

    declared, walker = Graph(), new_walker()
    add_inputs(declared, [_declared(info, walker) for info in infos], input_shapes)
    graph = import_with_ties(declared, import_into)
    graph.metadata = {text_of(entry.key): text_of(entry.value) for entry in model.metadata_props}
    graph.source_op_count = sum(node.op_type != "Constant" for node in body.walk())
    return graph


def _import_outputs(
    body: Body, infos: Sequence[ValueInfoProto], scope: Scope, walker: Walker, encodings: Encodings
) -> None:
    try:
        with suppress(Unavailable):
            values = walker.import_body(body, scope)
            for info, name, value in zip(infos, body.outputs, values, strict=True):
                if isinstance(value, TensorList):
                    walker.note("output", name.text, "sequence values")
                encoding, declared = name.encoding, info.type.tensor_type.elem_type
                if declared and value.dtype == _checked_dtype(info, "output", walker):
                    encoding = encoding_of(declared)
                    if encoding == STRING != name.encoding:
                        walker.note("output", name.text, "string tensors")
                elif encoding == BFLOAT16 and BFLOAT16 not in encodings.inputs.values():
                    encoding = ""  # bfloat16 weights alone leave an untyped output float32.
                if encoding == BFLOAT16:
                    value = narrowed(scope.b, value, encoding)
                    value.name = name.text
                if encoding == MAP:
                    encodings.map_keys[name.text] = name.map_keys
                elif encoding:
                    encodings.outputs[name.text] = encoding
                scope.graph.add_output(name.text, value)
    except RanksDiffer as error:
        walker.note("If", body.outputs[0].text, str(error))


def _declared(info: ValueInfoProto, walker: Walker) -> DeclaredInput:
    dtype, tensor = _checked_dtype(info, "input", walker), info.type.tensor_type
    has_rank = tensor.HasField("shape") or dtype is None
    shape = tuple(map(_declared_size, tensor.shape.dim)) if has_rank else None
    return DeclaredInput(text_of(info.name), dtype or DType.FLOAT32, shape)


def _checked_dtype(info: ValueInfoProto, role: str, walker: Walker) -> DType | None:
    kind = info.type.WhichOneof("value")
    try:
        if kind not in ("tensor_type", None):
            raise UnsupportedError(f"{kind.removesuffix('_type')} values")
        return carrier_of(info.type.tensor_type.elem_type)
    except UnsupportedError as error:
        walker.note(role, info.name, str(error))
        return None
    except LiteError as error:
        raise LiteError(f"{role} {info.name!r}: {error}") from error


def _declared_size(dim: TensorShapeProto.Dimension) -> int | str:
    return (
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else text_of(dim.dim_param)
    )
