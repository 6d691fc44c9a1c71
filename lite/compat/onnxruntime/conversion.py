"""Converts a source. Only a cache miss imports this module, and with it onnx."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace

from google.protobuf.message import Message
from onnx import ModelProto, TensorProto, TensorShapeProto, ValueInfoProto

from lite.compat.onnxruntime import errors
from lite.compat.onnxruntime.interface import Interface, ModelMetadata, NodeArg
from lite.compat.onnxruntime.options import DENOTATION
from lite.compat.onnxruntime.source import Source
from lite.convert import prepare_graph
from lite.errors import LiteError, UnsupportedError
from lite.format.writer import serialize
from lite.importers import import_model
from lite.importers.onnx.files import outlined_model
from lite.importers.onnx.source import text_of, true_inputs
from lite.ir.graph import Graph, Value

Sizes = list[int | str | None]


def convert(source: Source) -> list[bytes | memoryview]:
    """The file's bytes, in pieces."""
    source.key()  # For `has_changed` to go by.
    with ExitStack() as stack:
        kind: type[LiteError] = errors.InvalidProtobuf
        try:
            model = stack.enter_context(outlined_model(source.array, source.path))
            kind = errors.InvalidGraph
            graph, data_files = _imported(model, source)
        except MemoryError:
            raise
        except LiteError as error:
            kind = errors.NotImplemented if isinstance(error, UnsupportedError) else kind
            raise kind(*error.args) from error
    pieces = serialize(graph, prepare_graph(graph, passes=source.passes))
    if source.has_changed():
        raise LiteError(f"{source.path!r} changed while it was being read")
    if source.data_digests(data_files) != data_files:
        raise LiteError(f"{source.path!r}: its external data changed while it was being read")
    graph.discard()
    return pieces


def _imported(model: ModelProto, source: Source) -> tuple[Graph, dict[str, str]]:
    data_files = source.data_digests(set(_data_locations(model)))
    inputs = [model.graph.input[index] for index in true_inputs(model.graph)]
    declared = {info.name: _declared_shape(info, source.free_dimensions) for info in inputs}
    fixed = {
        name: [size if isinstance(size, int) else None for size in shape]
        for name, shape in declared.items()
        if shape is not None
    }
    graph = import_model(source.path, fixed, model)
    outputs = zip(model.graph.output, graph.outputs, strict=True)
    interface = Interface(
        [NodeArg.of(x.name, x.dtype.numpy, declared[x.name] or []) for x in graph.inputs],
        [_output(info, value, source.free_dimensions) for info, value in outputs],
        _metadata(model, graph),
        data_files,
    )
    graph.metadata = interface.to_metadata()
    return graph, data_files


def _data_locations(message: Message) -> Iterator[str]:
    if isinstance(message, TensorProto):
        yield from (text_of(e.value) for e in message.external_data if e.key == "location")
        return
    for field, content in message.ListFields():
        if field.message_type:
            for part in [content] if isinstance(content, Message) else content:
                yield from _data_locations(part)


def _declared_shape(info: ValueInfoProto, overrides: Mapping[str, int]) -> Sizes | None:
    if not info.type.tensor_type.HasField("shape"):
        return None

    def size(dim: TensorShapeProto.Dimension) -> int | str | None:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return dim.dim_value
        free = overrides.get(DENOTATION + text_of(dim.denotation).lower(), text_of(dim.dim_param))
        return overrides.get(dim.dim_param, None if free == "" else free)

    return list(map(size, info.type.tensor_type.shape.dim))


def _output(info: ValueInfoProto, value: Value, overrides: Mapping[str, int]) -> NodeArg:
    """Sizes are the ones that Lite has worked out. The source only gives the free ones names."""
    declared = _declared_shape(info, overrides) or []
    names = [size if isinstance(size, str) else None for size in declared]
    if len(names) != value.rank:
        names = [None] * value.rank
    sizes = zip(value.shape, names, strict=True)
    shape = [size if isinstance(size, int) else name for size, name in sizes]
    return NodeArg.of(info.name, value.dtype.numpy, shape)


def _metadata(model: ModelProto, graph: Graph) -> ModelMetadata:
    metadata = ModelMetadata(
        graph.metadata,
        producer_name=text_of(model.producer_name),
        graph_name=text_of(model.graph.name),
        graph_description=text_of(model.graph.doc_string),
        domain=text_of(model.domain),
        description=text_of(model.doc_string),
    )
    is_versioned = model.HasField("model_version")
    return replace(metadata, version=model.model_version) if is_versioned else metadata
