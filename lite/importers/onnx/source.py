"""An ONNX graph as sorted nodes over unique names, so that bodies can be spliced anywhere."""

from __future__ import annotations

import heapq
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, OperatorSetIdProto

from lite.errors import LiteError
from lite.importers.onnx.tensors import Tensor


@dataclass(eq=False)
class Name:
    """One definition of a name. Branches and function calls that reuse the text get their own."""

    text: str
    # Its type, if Lite holds that as another. Importing its node sets both.
    encoding: str = ""
    map_keys: list[int] | list[str] = field(default_factory=list)


@dataclass(eq=False)
class SourceNode:
    op_type: str
    name: str
    inputs: list[Name | None]
    outputs: list[Name | None]
    domain: str = ""
    opset: int = 1
    overload: str = ""
    attributes: dict[str, AttributeProto] = field(default_factory=dict)
    bodies: dict[str, Body] = field(default_factory=dict)
    # An initializer is a Constant node that points at its tensor, to spare a copy.
    weight: Tensor | None = None

    @property
    def kind(self) -> str:
        return f"{self.domain}.{self.op_type}" if self.domain else self.op_type

    @cached_property
    def reads(self) -> list[Name]:
        """Its inputs, and what its bodies take from outside."""
        captured = [name for body in self.bodies.values() for name in body.captures]
        return [name for name in self.inputs if name] + captured


@dataclass(eq=False)
class Body:
    """Only the nodes that the outputs need, in an order that can be run."""

    inputs: list[Name]
    nodes: list[SourceNode]
    outputs: list[Name]
    # As declared, and 0 where they are not.
    input_ranks: list[int] = field(default_factory=list)

    @cached_property
    def captures(self) -> list[Name]:
        own = {*self.inputs, *(name for node in self.nodes for name in node.outputs)}
        read = [name for node in self.nodes for name in node.reads] + self.outputs
        return [name for name in dict.fromkeys(read) if name not in own]

    def walk(self) -> Iterator[SourceNode]:
        for node in self.nodes:
            yield node
            for body in node.bodies.values():
                yield from body.walk()


def text_of(field: str | bytes) -> str:
    """Protobuf hands over a string that is not UTF-8 as bytes."""
    return field.decode(errors="replace") if isinstance(field, bytes) else field


def canonical_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else text_of(domain)


def opset_versions(imports: Sequence[OperatorSetIdProto]) -> dict[str, int]:
    return {canonical_domain(entry.domain): entry.version for entry in imports}


def true_inputs(graph: GraphProto) -> list[int]:
    """The positions of the inputs that no initializer fills."""
    filled = {tensor.name for tensor in graph.initializer}
    filled.update(sparse.values.name for sparse in graph.sparse_initializer)
    return [index for index, info in enumerate(graph.input) if info.name not in filled]


@dataclass
class Parser:
    """`arguments` are the attributes of the call whose function is being read, if any."""

    opsets: Mapping[str, int]
    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)
    prefix: str = ""

    def graph(self, graph: GraphProto, outer: ChainMap[str, Name | None]) -> Body:
        own: dict[str, Name | None] = {}
        inputs = [_define(own, graph.input[index].name) for index in true_inputs(graph)]
        weights: list[tuple[str, Tensor]] = [(each.name, each) for each in graph.initializer]
        weights += [(each.values.name, each) for each in graph.sparse_initializer]
        constants = [
            SourceNode("Constant", text_of(text), [], [_define(own, text)], weight=tensor)
            for text, tensor in weights
        ]
        names = outer.new_child(own)
        nodes = constants + self._nodes(graph.node, names)
        body = _sorted_body(inputs, nodes, [_output(names, info.name) for info in graph.output])
        types = (graph.input[index].type for index in true_inputs(graph))
        body.input_ranks = [len(each.tensor_type.shape.dim) for each in types]
        return body

    def call(self, function: FunctionProto, node: SourceNode) -> Body:
        """The function's nodes, reading the inputs of `node`."""
        if len(node.inputs) > len(function.input) or len(node.outputs) > len(function.output):
            raise LiteError(f"node {node.name!r} has more inputs or outputs than its function")
        given: dict[str, Name | None] = dict.fromkeys(function.input)
        given.update(zip(function.input, node.inputs, strict=False))
        names = ChainMap({}, given)
        nodes = self._nodes(function.node, names)
        results = zip(function.output, node.outputs, strict=False)
        return _sorted_body([], nodes, [_output(names, text) for text, wanted in results if wanted])

    def _nodes(
        self, protos: Sequence[NodeProto], names: ChainMap[str, Name | None]
    ) -> list[SourceNode]:
        # Outputs are named first, since files do not always sort their nodes.
        own = names.maps[0]
        results = [[_define(own, t) if t else None for t in proto.output] for proto in protos]
        nodes = []
        for index, (proto, outputs) in enumerate(zip(protos, results, strict=True)):
            op_type = text_of(proto.op_type)
            name = self.prefix + (text_of(proto.name) or f"{op_type}_{index}")
            for text in proto.input:
                if text and text not in names:
                    raise LiteError(f"node {name!r} reads {text!r}, which nothing produces")
            domain = canonical_domain(proto.domain)
            inputs = [names[text] if text else None for text in proto.input]
            node = SourceNode(
                op_type, name, inputs, outputs, domain, self.opsets.get(domain, 1), proto.overload
            )
            for attribute in proto.attribute:
                value = attribute
                if attribute.ref_attr_name:
                    if attribute.ref_attr_name not in self.arguments:
                        continue
                    value = self.arguments[attribute.ref_attr_name]
                if value.type == AttributeProto.GRAPH:
                    node.bodies[text_of(attribute.name)] = self.graph(value.g, names)
                else:
                    node.attributes[text_of(attribute.name)] = value
            nodes.append(node)
        return nodes


def _define(names: MutableMapping[str, Name | None], text: str) -> Name:
    if text in names:
        raise LiteError(f"the model defines {text!r} twice")
    names[text] = name = Name(text_of(text))
    return name


def _output(names: Mapping[str, Name | None], text: str) -> Name:
    name = names.get(text)
    if name is None:
        raise LiteError(f"nothing produces the output {text!r}")
    return name


def _sorted_body(inputs: list[Name], nodes: list[SourceNode], outputs: list[Name]) -> Body:
    """Drops dead nodes and unread results. Nodes keep their order where their inputs allow."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.outputs if name}
    needs: dict[int, set[int]] = {}
    pending, read = [producers[name] for name in outputs if name in producers], set(outputs)
    while pending:
        index = pending.pop()
        if index not in needs:
            read.update(nodes[index].reads)
            needs[index] = {producers[name] for name in nodes[index].reads if name in producers}
            pending.extend(needs[index])
    readers: dict[int, list[int]] = {index: [] for index in needs}
    for index, sources in needs.items():
        nodes[index].outputs = [name if name in read else None for name in nodes[index].outputs]
        for source in sources:
            readers[source].append(index)
    ready, order = sorted(index for index, sources in needs.items() if not sources), []
    while ready:
        index = heapq.heappop(ready)
        order.append(nodes[index])
        for reader in readers[index]:
            needs[reader].remove(index)
            if not needs[reader]:
                heapq.heappush(ready, reader)
    if len(order) < len(needs):
        stuck = nodes[min(index for index, sources in needs.items() if sources)]
        raise LiteError(f"the graph has a cycle, which node {stuck.name!r} waits on")
    return Body(inputs, order, outputs)
