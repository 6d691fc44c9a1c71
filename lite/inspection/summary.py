"""Describes a model: its inputs and outputs, weights, ops and memory plan."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING

from lite.format import header, schema
from lite.format.origins import Origins, read_origins
from lite.format.reader import evaluate, failed_checks, given_sizes, read_tables, symbolic_sizes
from lite.inspection.params import param_rows
from lite.ir.entry_point import MAIN, Quantization
from lite.ir.plan import stack
from lite.ir.types import DType, TensorType, fixed
from lite.kernels.bridge import decode_param
from lite.kernels.measure.costs import cost_of
from lite.runtime.predictor import Predictor
from lite.runtime.tensors import InputTensor, OutputTensor
from lite.wording import byte_size, shape_text

if TYPE_CHECKING:
    from lite._native import ModelFile

Shapes = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class TensorInfo:
    """`shape` is in terms of the free sizes, and `sizes` is what it comes to."""

    name: str
    dtype: str
    shape: list[int | str]
    sizes: list[int]
    nbytes: int


@dataclass(frozen=True)
class ValueInfo(TensorInfo):
    """An op's operand. `value` is its number in the file, and `owner` that of its memory."""

    value: int
    owner: int
    storage: str


@dataclass(frozen=True)
class PortInfo(TensorInfo):
    """An input or an output."""

    alias: str | None
    quantization: Quantization | None

    def notes(self) -> str:
        notes = [f"alias {self.alias}"] if self.alias else []
        if self.quantization:
            scales, points, axis = astuple(self.quantization)
            along = f" along axis {axis}" if len(scales) > 1 else ""
            notes.append(f"scale {_span(scales)}, zero point {_span(points)}{along}")
        return "; ".join(notes)


def _span(numbers: Sequence[float]) -> str:
    return " to ".join(f"{number:g}" for number in sorted({min(numbers), max(numbers)}))


@dataclass(frozen=True)
class StateInfo(TensorInfo):
    """The values as which this entry point reads it and writes it, if it does."""

    read_value: int | None
    written_value: int | None

    def notes(self) -> str:
        uses = ("read", self.read_value), ("written", self.written_value)
        return " and ".join(use for use, value in uses if value is not None) or "not used here"


@dataclass(frozen=True)
class SequenceSummary:
    """`position_bytes` is what each position takes in all its caches, which are of `dtypes`."""

    name: str
    capacity: int
    limit: int
    position_bytes: int
    dtypes: list[str]

    def __str__(self) -> str:
        room = f"{self.capacity:,} positions, up to {self.limit:,}"
        cost = f"{byte_size(self.position_bytes)} each in {' and '.join(self.dtypes)}"
        return f"{self.name} ({room}; {cost})"


def _sequences(model: schema.Model) -> Iterator[SequenceSummary]:
    for number, each in enumerate(model.sequences):
        caches = [cache for cache in model.caches if cache.sequence == number]
        size = sum(_nbytes(cache.dtype, (cache.planes, cache.width)) for cache in caches)
        dtypes = sorted({cache.dtype.numpy.name for cache in caches})
        yield SequenceSummary(each.name, each.default_capacity, each.limit, size, dtypes)


@dataclass(frozen=True)
class OpInfo:
    """`reads` and `writes` number the values, constants aside. `depth` counts enclosing ops."""

    name: str
    type: str
    links: list[str]  # The types of its fused layers, under their released key.
    target: str
    kernel: str
    depth: int
    reads: list[int]
    writes: list[int]
    outputs: list[ValueInfo]
    weight_bytes: int
    multiply_adds: int
    inputs: list[ValueInfo]
    params: dict[str, str]
    source_nodes: list[str]


@dataclass(frozen=True)
class BufferInfo:
    """In use from op `first` to op `last` of the summary's list."""

    name: str
    first: int
    last: int
    offset: int
    nbytes: int
    value: int = -1


@dataclass(frozen=True)
class Summary:
    """`multiply_adds` counts the costlier branch of an `if`, and one trip of a loop.

    The weights and the state are the whole file's. The other figures are those of `entry`.
    """

    format_version: int
    file_bytes: int
    weight_bytes: dict[str, int]
    op_count: int  # Views cost nothing, and are left out.
    multiply_adds: int
    arena_bytes: int
    metadata: dict[str, str]
    entry: str
    entry_names: list[str]
    inputs: list[PortInfo]
    outputs: list[PortInfo]
    states: list[StateInfo]
    problems: list[str]  # Why the model does not take these sizes.
    input_values: list[int]
    output_values: list[int]
    ops: list[OpInfo]
    buffers: list[BufferInfo]
    attachment_bytes: dict[str, int]
    sequences: list[SequenceSummary]

    def op_text(self) -> str:
        views = len(self.ops) - self.op_count
        return f"{self.op_count}" + f", and {views} view{'s' * (views > 1)}" * bool(views)

    def interface_rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [("", "name", "type", "shape", "taken as", "")]
        roles = ("input", self.inputs), ("output", self.outputs), ("state", self.states)
        for role, tensors in roles:
            for each in tensors:
                formula = f"[{', '.join(map(str, each.shape))}]"
                rows.append(
                    (role, each.name, each.dtype, formula, shape_text(each.sizes), each.notes())
                )
        return rows if any(row[-1] for row in rows) else [row[:-1] for row in rows]

    def entry_rows(self) -> list[tuple[str, str]]:
        """Most models have one entry point with no name of its own, and so no row."""
        names = (f"{name} (shown)" if name == self.entry else name for name in self.entry_names)
        return [] if self.entry_names == [MAIN] else [("entry points", ", ".join(names))]

    def content_rows(self) -> list[tuple[str, str]]:
        """A row for each of the parts that only some files have."""
        attached = [f"{name} ({byte_size(size)})" for name, size in self.attachment_bytes.items()]
        parts = {"sequences": list(map(str, self.sequences)), "attachments": attached}
        return self.entry_rows() + [(key, ", ".join(each)) for key, each in parts.items() if each]


class _Reader:
    def __init__(
        self, model: schema.Model, predictor: Predictor, shapes: Shapes, origins: Origins
    ) -> None:
        self.model = model
        given = given_sizes(model, [shapes[name] for name in predictor.input_names])
        registers = fixed(evaluate(model, given))
        self.problems = failed_checks(model, registers)
        self.registers = [max(size, 0) for size in registers]
        self.formulas = symbolic_sizes(model)
        self.places = (place for place in predictor.placement() if place.type != "copy")
        self.origins = origins
        self.ops: list[OpInfo] = []
        # For each stage, where the ops of its block are in `ops`.
        self.positions: dict[int, list[int]] = {}

    def type_of(self, index: int) -> TensorType:
        value = self.model.values[index]
        return TensorType(value.dtype, tuple(self.registers[each] for each in value.shape))

    def tensor(self, index: int, name: str | None = None) -> TensorInfo:
        value, typed = self.model.values[index], self.type_of(index)
        formulas = (self.formulas[register] for register in value.shape)
        return TensorInfo(
            value.name if name is None else name,
            value.dtype.numpy.name,
            [size if isinstance(size, int) else str(size) for size in formulas],
            list(fixed(typed.shape)),
            *fixed([typed.nbytes]),
        )

    def operand(self, index: int) -> ValueInfo:
        own = self.model.values[index]
        owner = own.location if own.storage == schema.Storage.VIEW else index
        storage = self.model.values[owner].storage.name.lower()
        return ValueInfo(**vars(self.tensor(index)), value=index, owner=owner, storage=storage)

    def port(self, index: int, port: InputTensor | OutputTensor) -> PortInfo:
        info = vars(self.tensor(index, port.name))
        return PortInfo(**info, alias=port.alias, quantization=port.quantization)

    def states(self) -> Iterator[StateInfo]:
        reads = {use.state: use.value for use in self.model.state_reads}
        writes = {use.state: use.value for use in self.model.state_writes}
        for number, state in enumerate(self.model.states):
            nbytes, uses = (
                _nbytes(state.dtype, state.shape),
                (reads.get(number), writes.get(number)),
            )
            yield StateInfo(
                state.name, state.dtype.numpy.name, [*state.shape], [*state.shape], nbytes, *uses
            )

    def is_constant(self, index: int) -> bool:
        return self.model.values[index].storage == schema.Storage.CONSTANT

    def read_block(self, number: int, depth: int = 0) -> int:
        """Returns its multiply-adds."""
        block = self.model.blocks[number]
        positions = self.positions[block.stage] = []
        total = 0
        for op, origins in zip(block.ops, self.origins[number], strict=True):
            if op.opens:
                self.positions[op.opens] = positions
            positions.append(len(self.ops))
            self.ops.append(self.op(op, depth, origins))
            total += self.ops[-1].multiply_adds
            total += max((self.read_block(each, depth + 1) for each in op.branches), default=0)
        return total

    def op(self, op: schema.Op, depth: int, origins: Sequence[str]) -> OpInfo:
        param, place = decode_param(op.type, op.param, self.registers), next(self.places)
        types = ([*map(self.type_of, group)] for group in (op.inputs, op.outputs))
        return OpInfo(
            op.name,
            op.type,
            [layer.type for layer in getattr(param, "links", ())],
            place.target,
            place.kernel,
            depth,
            [index for index in op.inputs if not self.is_constant(index)],
            list(op.outputs),
            [*map(self.operand, op.outputs)],
            sum(self.tensor(index).nbytes for index in {*op.inputs} if self.is_constant(index)),
            cost_of(param, *types).flops // 2,
            [*map(self.operand, op.inputs)],
            dict(param_rows(param, len(op.inputs))),
            list(origins or [op.name]),
        )

    def stage_buffers(self, number: int) -> Iterator[BufferInfo]:
        buffers, at = self.model.stages[number].buffers, self.positions[number]
        tensors = [self.tensor(buffer.value) for buffer in buffers]
        sizes = [header.aligned(tensor.nbytes) for tensor in tensors]
        offsets = stack(buffers, sizes, range(len(sizes)))
        for buffer, tensor, offset, size in zip(buffers, tensors, offsets, sizes, strict=True):
            first, last = (at[min(step, len(at) - 1)] for step in (buffer.first, buffer.last))
            name = tensor.name or f"the result of {self.ops[first].name}"
            yield BufferInfo(name, first, last, offset, size, buffer.value)

    def buffers(self) -> list[BufferInfo]:
        """Each stage has an arena of its own. Those in use together lie one above another."""
        numbers = [number for number, stage in enumerate(self.model.stages) if stage.buffers]
        stages = [list(self.stage_buffers(number)) for number in numbers]
        arenas = [
            BufferInfo("", min(x.first for x in own), max(x.last for x in own), 0, _top(own))
            for own in stages
        ]
        bases = stack(arenas, [arena.nbytes for arena in arenas], range(len(arenas)))
        return [
            replace(buffer, offset=base + buffer.offset)
            for base, own in zip(bases, stages, strict=True)
            for buffer in own
        ]


def _nbytes(dtype: DType, shape: Iterable[int]) -> int:
    return math.prod(shape) * dtype.numpy.itemsize


def _weight_bytes(entries: Sequence[schema.Model]) -> dict[str, int]:
    """By element type. Equal constants are stored once, whichever entry points use them."""
    stored = [(x.location, x.dtype, _nbytes(x.dtype, x.shape)) for x in entries[0].states]
    for model in entries:
        for value in model.values:
            if value.storage == schema.Storage.CONSTANT:
                shape = (model.registers[each] for each in value.shape)
                stored.append((value.location, value.dtype, _nbytes(value.dtype, shape)))
    totals = Counter[str]()
    # A state that starts as zeros has no location.
    for dtype, nbytes in {at: (t, size) for at, t, size in stored if at >= 0 and size}.values():
        totals[dtype.numpy.name] += nbytes
    return dict(totals.most_common())


def _top(buffers: Sequence[BufferInfo]) -> int:
    return max((buffer.offset + buffer.nbytes for buffer in buffers), default=0)


def summarize(file: ModelFile, predictor: Predictor, shapes: Shapes) -> Summary:
    """`predictor` has loaded `file`. Sizes that depend on data take typical values."""
    model, data = read_tables(file), memoryview(file)
    origins = read_origins(data, file.entry_index, model.blocks)
    reader, main = _Reader(model, predictor, shapes, origins), model.blocks[0]
    multiply_adds = reader.read_block(0)
    buffers, names = reader.buffers(), file.entry_names()
    others = [read_tables(file.entry(i)) for i in range(len(names)) if i != file.entry_index]
    results = list(main.results[: len(model.output_names)])
    return Summary(
        header.FIELDS.unpack_from(data)[1],
        len(data),
        _weight_bytes([model, *others]),
        sum(op.kernel != "view" for op in reader.ops),
        multiply_adds,
        _top(buffers),
        predictor.metadata,
        names[file.entry_index],
        names,
        [reader.port(value, predictor.get_input(i)) for i, value in enumerate(model.inputs)],
        [reader.port(value, predictor.get_output(i)) for i, value in enumerate(results)],
        list(reader.states()),
        reader.problems,
        list(model.inputs),
        results,
        reader.ops,
        buffers,
        {name: len(data) for name, data in predictor.attachments.items()},
        list(_sequences(model)),
    )
