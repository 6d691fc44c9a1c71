"""Copies of a graph, and running them on the samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lite.errors import LiteError
from lite.format.writer import serialize
from lite.ir.entry_point import EntryPoint
from lite.ir.graph import Graph, Node, Value, constant
from lite.ir.types import Array
from lite.ops.builder import Builder
from lite.passes.memory.aliasing import assign_storage, separate_outputs
from lite.passes.quantization.samples import Sample
from lite.runtime.loading import load

# Builds what takes a node's place from the copies of its inputs, or declines with None.
Substitute = Callable[[Builder, Node, list[Value]], Sequence[Value] | None]


def rebuilt(graph: Graph, substitute: Substitute) -> Graph:
    """A copy that shares only the constants' data and the symbols."""
    copy = Graph(graph)
    copy.metadata, copy.source_op_count = graph.metadata, graph.source_op_count
    copy.attachments = graph.attachments
    copy.entry = EntryPoint(sequences=graph.entry.sequences, caches=graph.entry.caches)
    copies = {value: copy.add_input(value.name, value.type) for value in graph.inputs}

    def copy_of(value: Value) -> Value:
        if value not in copies:
            assert value.data is not None
            copies[value] = constant(value.data, value.name, value.type.quantization)
        return copies[value]

    for node in graph.nodes:
        inputs = [copy_of(value) for value in node.inputs]
        outputs = substitute(Builder(copy, node.name), node, inputs)
        if outputs is None:
            twin = copy.add_typed(node.param, inputs, [y.type for y in node.outputs], node.name)
            twin.branches = tuple(rebuilt(branch, substitute) for branch in node.branches)
            twin.origins = node.origins
            twin.binds, outputs = node.binds, twin.outputs
        for old, new in zip(node.outputs, outputs, strict=True):
            copies[old], new.name = new, old.name
    for name, value in zip(graph.output_names, graph.outputs, strict=True):
        copy.add_output(name, copy_of(value))
    copy.conditions = dict(graph.conditions)
    return copy


def runner(graph: Graph) -> Callable[[Sample], list[Array]]:
    """Runs `graph` on the host. Packing its buffers would take longer than the runs do."""
    separate_outputs(graph)
    plans = {block: assign_storage(block, is_main=block is graph) for block in graph.walk()}
    predictor = load(b"".join(serialize(graph, plans)))
    predictor.keep_file_types()

    def run(sample: Sample) -> list[Array]:
        try:
            predictor.reset_state()  # Each sample starts on empty caches.
            return list(predictor.run(sample.feeds).values())
        except LiteError as error:
            raise LiteError(f"{sample.source}: {error}") from error

    return run
