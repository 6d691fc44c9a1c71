"""A whole Paddle model: its inputs, parameters and outputs."""

from __future__ import annotations

import os
from contextlib import suppress

from lite.errors import LiteError, UnsupportedError
from lite.importers.inputs import DeclaredInput, InputShapes, add_inputs
from lite.importers.paddle.files import find_files, read_program
from lite.importers.paddle.liveness import prune
from lite.importers.paddle.parameters import read_parameters
from lite.importers.paddle.rules.sequences import NEEDS_LOD, require_offsets
from lite.importers.paddle.scope import Scope, Unavailable
from lite.importers.paddle.source import Program, dtype_of, walk
from lite.importers.paddle.walker import Walker
from lite.importers.problems import listing
from lite.ir.conditions import collecting
from lite.ir.graph import Graph, Value, constant
from lite.ir.types import MAX_RANK, DType, TensorType
from lite.runtime.lod import offsets_name

_TYPICAL_OFFSET_COUNT = 2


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
        try:
            dtype = dtype_of(each.element)
        except UnsupportedError as error:
            raise UnsupportedError(f"input {name!r}: {error} are not supported") from None
        shape = tuple(size if size >= 0 else "" for size in each.shape)
        declared.append(DeclaredInput(name, dtype, shape))
    add_inputs(scope.graph, declared, input_shapes)
    reads_lod = any(op.type in NEEDS_LOD for op in walk(program.ops))
    for x in list(scope.graph.inputs):
        scope[x.name] = x
        levels = program.inputs[x.name].lod_levels
        if reads_lod and levels > 0:
            scope.lods[x] = _add_offsets(scope, x, levels)


def _add_offsets(scope: Scope, x: Value, levels: int) -> tuple[Value, ...]:
    if levels > MAX_RANK or x.rank == 0:
        raise LiteError(f"input {x.name!r}: {x.type} cannot have a LoD of {levels} levels")
    graph, lod = scope.graph, []
    for level in range(levels):
        count = graph.new_symbol(typical=_TYPICAL_OFFSET_COUNT).dim
        lod.append(graph.add_input(offsets_name(x.name, level), TensorType(DType.INT64, (count,))))
    ends = [*(offsets.type.size - 1 for offsets in lod[1:]), x.shape[0]]
    for offsets, end in zip(lod, ends, strict=True):
        scope.b.name = offsets.name
        with collecting(graph.conditions, offsets.name):
            require_offsets(scope.b, offsets, end)
    return tuple(lod)


def _add_outputs(program: Program, scope: Scope) -> None:
    outputs = {name: scope.tensor(variable) for name, variable in program.outputs}
    for name, value in outputs.items():
        scope.graph.add_output(name, value)
    for name, value in outputs.items():
        for level, offsets in enumerate(scope.lods.get(value, ())):
            scope.graph.add_output(offsets_name(name, level), offsets)
