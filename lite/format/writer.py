"""Serialises a planned graph."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from lite.errors import LiteError, UnsupportedError
from lite.format import schema
from lite.format.caches import CacheTables
from lite.format.codec import encode
from lite.format.header import HEADER_SIZE, aligned, make_header
from lite.format.origins import Origins, origins_trailer
from lite.format.schema import Storage
from lite.format.shape_program import ShapeProgram
from lite.ir.dims import Dim, symbols_of
from lite.ir.entry_point import MAIN, Port
from lite.ir.graph import Graph, Node, Value
from lite.ir.plan import MemoryPlan
from lite.ir.storage import blocks, contiguous
from lite.ir.types import Array, DType, TensorType
from lite.ops import (
    BlockDenseParam,
    BlockGatherParam,
    CachedAttentionParam,
    CacheWriteParam,
    ConvChainParam,
    GridSampleParam,
    LayerNormParam,
    RotaryParam,
    SparseDenseParam,
    TreeEnsembleParam,
    WeightOnlyDenseParam,
)
from lite.ops.quantized import QuantizedParam


class _Weights:
    """The weights section. Constants with the same bytes are stored once."""

    def __init__(self) -> None:
        self.size = 0
        self._arrays: list[Array] = []
        self._offsets: dict[bytes, int] = {}

    def add(self, data: Array) -> int:
        raw, hasher = contiguous(data).reshape(-1).view(np.uint8), hashlib.sha256()
        for block in blocks(raw):
            hasher.update(raw[block].data)
        digest = hasher.digest()
        if digest not in self._offsets:
            self._offsets[digest] = self.size
            self._arrays.append(raw)
            self.size += aligned(raw.size)
        return self._offsets[digest]

    def chunks(self) -> Iterator[bytes | memoryview]:
        for raw in self._arrays:
            yield from (raw[block].data for block in blocks(raw))
            yield bytes(aligned(raw.size) - raw.size)


class _States:
    """The state of all the entry points."""

    def __init__(self, graphs: Sequence[Graph], weights: _Weights) -> None:
        self.tables: list[schema.StateTensor] = []
        self._numbers: dict[str, int] = {}
        for name, first in (item for graph in graphs for item in graph.entry.state.items()):
            is_zero = not contiguous(first).reshape(-1).view(np.uint8).any()
            location = -1 if is_zero else weights.add(first)
            table = schema.StateTensor(name, DType.of(first.dtype), first.shape, location)
            if name not in self._numbers:
                self._numbers[name] = len(self.tables)
                self.tables.append(table)
            elif self.tables[self._numbers[name]] != table:
                raise LiteError(f"the entry points disagree on the first value of state {name!r}")

    def use(self, name: str, value: Value, number: int) -> schema.StateUse:
        state = self.tables[self._numbers[name]]
        if value.type != (own := TensorType(state.dtype, state.shape)):
            raise UnsupportedError(f"state {name!r} starts as {own}, and becomes {value.type}")
        return schema.StateUse(self._numbers[name], number)


def _ports(names: Sequence[str], ports: Mapping[str, Port]) -> tuple[schema.Port, ...]:
    def table(port: Port) -> schema.Port:
        if (known := port.quantization) is None:
            return schema.Port(port.alias, (), (), 0)
        return schema.Port(port.alias, known.scales, known.zero_points, known.axis)

    own = [ports.get(name, Port()) for name in names]
    return tuple(map(table, own)) if any(port != Port() for port in own) else ()


class _Tables:
    """Those of one entry point."""

    def __init__(self, plans: Mapping[Graph, MemoryPlan], weights: _Weights) -> None:
        self.plans = plans
        self.shapes = ShapeProgram()
        self.weights = weights
        self.values: list[schema.Value] = []
        self.blocks: dict[int, schema.Block] = {}
        self._block_count = 0
        self._ids: dict[Value, int] = {}
        self._view_offsets: dict[int, Dim] = {}

    def model(self, graph: Graph, states: _States, caches: CacheTables) -> schema.Model:
        free = {use.blocks for use in graph.entry.sequences.values()}
        free.update(symbols_of(size for value in graph.inputs for size in value.shape))
        symbols = sorted(free, key=lambda symbol: symbol.index)
        stage = self.shapes.open_stage(symbols)
        for value in graph.inputs:
            is_cache = value.name in graph.entry.caches
            self._define(value, stage, Storage.CACHE if is_cache else Storage.INPUT)
        main, state = self._block(graph, stage), graph.entry.state
        sequence_uses = caches.sequence_uses(graph, self._id, self.shapes.register_of)
        hidden = graph.entry.hidden_inputs
        inputs = [value for value in graph.inputs if value.name not in hidden]
        results = list(zip(graph.output_names, graph.outputs, strict=True))
        outputs = [(name, value) for name, value in results if name not in state]
        writes = [(name, value) for name, value in results if name in state]
        ordered = tuple(self._id(value) for _, value in outputs + writes)
        self.blocks[main] = replace(self.blocks[main], results=ordered)
        return schema.Model(
            tuple(self.shapes.registers),
            tuple(self.values),
            tuple(map(self._id, inputs)),
            tuple(name for name, _ in outputs),
            tuple(block for _, block in sorted(self.blocks.items())),
            tuple(draft.finish() for draft in self.shapes.stages),
            metadata=(),
            size_names=tuple(symbol.label for symbol in symbols),
            state_reads=tuple(
                states.use(x.name, x, self._id(x)) for x in graph.inputs if x.name in state
            ),
            state_writes=tuple(states.use(name, x, self._id(x)) for name, x in writes),
            input_ports=_ports([value.name for value in inputs], graph.entry.inputs),
            output_ports=_ports([name for name, _ in outputs], graph.entry.outputs),
            sequence_uses=sequence_uses,
            cache_uses=caches.cache_uses(graph, self._id),
        )

    def _define(
        self, value: Value, stage: int, storage: Storage, location: int = 0, offset: int = 0
    ) -> int:
        shape = tuple(map(self.shapes.register_of, value.shape))
        stage = self.shapes.stage_of((*shape, offset), stage)
        self._ids[value] = len(self.values)
        self.values.append(
            schema.Value(value.name, value.dtype, shape, stage, storage, location, offset)
        )
        return self._ids[value]

    def _id(self, value: Value) -> int:
        if value not in self._ids:
            assert value.data is not None, f"{value} is read before it is made"
            self._define(value, 0, Storage.CONSTANT, self.weights.add(value.data))
        return self._ids[value]

    def _block(self, graph: Graph, stage: int) -> int:
        number, self._block_count = self._block_count, self._block_count + 1
        plan = self.plans[graph]
        results = {buffer.owner for buffer in plan.buffers if buffer.is_output}
        ops = tuple(self._op(node, plan, stage, results) for node in graph.nodes)
        for condition in graph.conditions:
            self.shapes.add_check(condition, stage)
        for buffer in plan.buffers:
            if not buffer.is_output:
                owner = self._ids[buffer.owner]
                draft = self.shapes.stages[self.values[owner].stage]
                draft.buffers.append(schema.Buffer(owner, buffer.first, buffer.last))
        self.blocks[number] = schema.Block(stage, ops, tuple(map(self._id, graph.outputs)))
        return number

    def _op(self, node: Node, plan: MemoryPlan, stage: int, results: set[Value]) -> schema.Op:
        inputs = tuple(map(self._id, node.inputs))
        branches = []
        for branch in node.branches:
            self._ids.update(zip(branch.inputs, inputs[1:], strict=True))
            branches.append(self._block(branch, self.shapes.open_stage()))
        opens = self.shapes.open_stage(node.binds) if node.binds else 0
        for value in node.outputs:
            slot = plan.slot(value)
            if slot.owner is value:
                self._define(value, stage, Storage.OUTPUT if value in results else Storage.ARENA)
            else:
                self._define_view(value, stage, self._id(slot.owner), slot.offset)
        outputs = tuple(map(self._id, node.outputs))
        is_view = node in plan.views
        param = encode(node.param, self.shapes.register_of)
        return schema.Op(
            node.op.name, node.name, inputs, outputs, param, is_view, tuple(branches), opens
        )

    def _define_view(self, value: Value, stage: int, owner: int, offset: Dim) -> None:
        if self.values[owner].storage == Storage.VIEW:  # A branch captured a view.
            owner, offset = self.values[owner].location, self._view_offsets[owner] + offset
        stage = max(stage, self.values[owner].stage)
        view = self._define(value, stage, Storage.VIEW, owner, self.shapes.register_of(offset))
        self._view_offsets[view] = offset


def serialize(graph: Graph, plans: Mapping[Graph, MemoryPlan]) -> list[bytes | memoryview]:
    """The file's bytes, in pieces that share the weights' memory."""
    return list(pieces(graph, plans))


def pieces(graph: Graph, plans: Mapping[Graph, MemoryPlan]) -> Iterator[bytes | memoryview]:
    """As `serialize`. A piece that lies in a mapped file leaves memory when the next is taken."""
    return pieces_of_entries([graph], plans)


def pieces_of_entries(
    graphs: Sequence[Graph], plans: Mapping[Graph, MemoryPlan]
) -> Iterator[bytes | memoryview]:
    """As `pieces`, for a model that has a graph for each of its entry points."""
    weights = _Weights()
    model = _root(graphs, plans, weights)
    encoded = encode(model) + origins_trailer([_origins(graph) for graph in graphs])
    checksum = 0
    for chunk in weights.chunks():
        checksum = zlib.crc32(chunk, checksum)
    end = HEADER_SIZE + len(encoded)
    header = make_header(encoded, weights.size, checksum, _version(model, graphs[0]))
    return chain([header, encoded, bytes(aligned(end) - end)], weights.chunks())


def _origins(graph: Graph) -> Origins:
    return [[x.origins * (x.origins != (x.name,)) for x in each.nodes] for each in graph.walk()]


def _version(model: schema.Model, graph: Graph) -> int:
    """The oldest that can hold the model, so that runtimes already in use can read it."""
    if model.entries or model.states or model.input_ports or model.output_ports:
        return 2
    if model.attachments or model.sequences:
        return 2
    return 2 if any(_is_new(node.param) for block in graph.walk() for node in block.nodes) else 1


def _is_new(param: object) -> bool:
    if isinstance(param, CacheWriteParam | CachedAttentionParam | RotaryParam):
        return True
    if isinstance(param, LayerNormParam):
        return not param.centres
    if isinstance(param, ConvChainParam):
        newly_chained = "layer_norm", "pad", "slice"
        return any(layer.type in newly_chained or _is_new(layer.param) for layer in param.layers)
    if isinstance(param, BlockDenseParam | BlockGatherParam | SparseDenseParam):
        return True
    if isinstance(param, TreeEnsembleParam | WeightOnlyDenseParam | GridSampleParam):
        return True
    return isinstance(param, QuantizedParam) and param.has_weight_zero_points


def _root(
    graphs: Sequence[Graph], plans: Mapping[Graph, MemoryPlan], weights: _Weights
) -> schema.Model:
    names = [graph.entry.name for graph in graphs]
    if len(set(names)) < len(names):
        raise LiteError(f"two entry points have the name {max(names, key=names.count)!r}")
    states, caches = _States(graphs, weights), CacheTables(graphs)
    first, *others = (_Tables(plans, weights).model(graph, states, caches) for graph in graphs)
    entries = tuple(map(schema.Entry, names, [b"", *map(encode, others)]))
    return replace(
        first,
        metadata=tuple(schema.Property(*item) for item in graphs[0].metadata.items()),
        entries=() if names == [MAIN] else entries,
        states=tuple(states.tables),
        sequences=tuple(caches.sequences.values()),
        caches=tuple(caches.caches.values()),
        attachments=tuple(
            schema.Attachment(name, weights.add(np.frombuffer(data, np.uint8)), len(data))
            for name, data in graphs[0].attachments.items()
        ),
    )
