"""A whole Paddle model: its inputs, parameters and outputs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lite.errors import LiteError, UnsupportedError
from lite.importers.inputs import DeclaredInput, InputShapes, add_inputs
from lite.importers.paddle.files import find_files, read_program
from lite.importers.paddle.liveness import prune
from lite.importers.paddle.parameters import read_parameters
from lite.importers.paddle.rules.sequences import NEEDS_LOD, checked_offsets
from lite.importers.paddle.scope import Scope, Unavailable
from lite.importers.paddle.source import Program, dtype_of, walk
from lite.importers.paddle.walker import Walker
from lite.importers.problems import listing
from lite.ir import dims
from lite.ir.conditions import collecting
from lite.ir.graph import Graph, Value, constant
from lite.ir.types import MAX_RANK, DType
from lite.runtime.lod import is_offsets_name, levels_of, offsets_name

_TYPICAL_OFFSET_COUNT, _TYPICAL_ROWS = 2, 128


def import_paddle(source: str | os.PathLike[str], input_shapes: InputShapes) -> Graph:
    files = find_files(source)
    program, graph = read_program(files), Graph()
    graph.source_op_count = sum(bool(op.kind) for op in walk(program.ops))
    prune(program.ops, (variable for _, variable in program.outputs))
    scope, walker = Scope(graph), Walker(program)
    for name, array in read_parameters(files, program.parameters).items():
        scope[name] = constant(array, name)
    _add_inputs(program, input_shapes, scope)
    walker.run(program.ops, scope)
    with suppress(Unavailable):
        _add_outputs(program, scope)
    if walker.unsupported:
        raise UnsupportedError(
            f"{str(files.graph)!r} has unsupported ops: {listing(walker.unsupported)}"
        )
    return graph


def _add_inputs(program: Program, input_shapes: InputShapes, scope: Scope) -> None:
    declared = []
    for name, each in program.inputs.items():
        if is_offsets_name(name):
            raise LiteError(f"input {name!r}: names that end so are kept for offsets")
        try:
            dtype = dtype_of(each.element)
        except UnsupportedError as error:
            raise UnsupportedError(f"input {name!r}: {error} are not supported") from None
        shape = tuple(size if size >= 0 else "" for size in each.shape)
        declared.append(DeclaredInput(name, dtype, shape))
    if any(op.type in NEEDS_LOD for op in walk(program.ops)):
        declared += _offset_inputs(program)
    add_inputs(scope.graph, declared, input_shapes)
    inputs = {x.name: x for x in scope.graph.inputs}
    for name in program.inputs:
        scope[name] = inputs[name]
        if lod := levels_of(name, inputs):
            _attach_offsets(scope, inputs[name], lod)


def _offset_inputs(program: Program) -> Iterator[DeclaredInput]:
    for name, each in program.inputs.items():
        if each.lod_levels > (MAX_RANK if each.shape else 0):
            raise LiteError(f"input {name!r}: {each} cannot have {each.lod_levels} levels of LoD")
        for level in range(each.lod_levels):
            yield DeclaredInput(offsets_name(name, level), DType.INT64, ("",))


def _attach_offsets(scope: Scope, x: Value, lod: Sequence[Value]) -> None:
    scope.lods[x] = ()
    for rows in dims.symbols_of(x.shape[:1]):
        rows.typical = _TYPICAL_ROWS
    ends = [*(offsets.type.size - 1 for offsets in lod[1:]), x.shape[0]]
    for offsets, end in zip(lod, ends, strict=True):
        for count in dims.symbols_of(offsets.shape):
            count.typical = _TYPICAL_OFFSET_COUNT
        scope.b.name = offsets.name
        with collecting(scope.graph.conditions, offsets.name):
            scope.lods[x] += (checked_offsets(scope.b, offsets, end),)


def _add_outputs(program: Program, scope: Scope) -> None:
    outputs = {name: scope.tensor(variable) for name, variable in program.outputs}
    for name, value in outputs.items():
        scope.graph.add_output(name, value)
    for name, value in outputs.items():
        for level, offsets in enumerate(scope.lods.get(value, ())):
            scope.graph.add_output(offsets_name(name, level), offsets)
