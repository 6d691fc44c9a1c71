"""A Paddle graph as both of its dialects are read: ops on named variables, in protobuf's terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lite.errors import LiteError, UnsupportedError
from lite.ir.types import DType

MAX_NESTING = 32

# Paddle's names for element types, by their numbers.
ELEMENT_TYPES = {
    0: "bool",
    1: "int16",
    2: "int32",
    3: "int64",
    4: "float16",
    5: "float32",
    6: "float64",
    20: "uint8",
    21: "int8",
    22: "bfloat16",
    23: "complex64",
    24: "complex128",
}

Slots = dict[str, list[str]]


@dataclass(eq=False)
class SourceOp:
    """An input slot that has an attribute's name holds that attribute as tensors.

    `kind` is the op's name in its own dialect. A `while` has one block, and an `if` two.
    """

    type: str
    inputs: Slots
    outputs: Slots
    attributes: dict[str, Any] = field(default_factory=dict)
    blocks: list[list[SourceOp]] = field(default_factory=list)
    name: str = ""
    kind: str = ""

    @property
    def reads(self) -> list[str]:
        return [name for names in self.inputs.values() for name in names]

    @property
    def writes(self) -> list[str]:
        return [name for names in self.outputs.values() for name in names]


def assignment(targets: Sequence[str], sources: Sequence[str]) -> SourceOp:
    """Reads every source, then writes every target."""
    if len(targets) != len(sources):
        raise LiteError(f"{len(sources)} values are given for {len(targets)}")
    return SourceOp("assign", {"X": [*sources]}, {"Out": [*targets]})


def walk(ops: Sequence[SourceOp]) -> Iterator[SourceOp]:
    for op in ops:
        yield op
        for block in op.blocks:
            yield from walk(block)


def written_in(ops: Sequence[SourceOp]) -> set[str]:
    return {name for op in walk(ops) for name in op.writes}


@dataclass(frozen=True)
class Declaration:
    """A size of -1 is free."""

    element: str
    shape: tuple[int, ...]
    lod_levels: int = 0
    # A weight that has these may be stored as integers, which count steps of these sizes.
    steps: tuple[float, ...] = ()
    step_axis: int = 0

    def __str__(self) -> str:
        return f"{self.element}{list(self.shape)}"


@dataclass
class Program:
    # The major and minor version of the Paddle that wrote it.
    version: tuple[int, int]
    ops: list[SourceOp] = field(default_factory=list)
    inputs: dict[str, Declaration] = field(default_factory=dict)
    parameters: dict[str, Declaration] = field(default_factory=dict)
    # Each output's name, and its variable.
    outputs: list[tuple[str, str]] = field(default_factory=list)
    # Variables declared as [1], which is how Paddle held a scalar before 2.5.
    boxed_scalars: set[str] = field(default_factory=set)
    is_pir: bool = False


def element_name(number: int) -> str:
    return ELEMENT_TYPES.get(number, f"type {number}")


def dtype_of(element: str) -> DType:
    """16-bit floats are computed as float32."""
    name = {"float16": "float32", "bfloat16": "float32"}.get(element, element).upper()
    if name not in DType.__members__:
        raise UnsupportedError(f"{element} tensors")
    return DType[name]
