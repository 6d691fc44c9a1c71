"""What a rule sees of an op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from lite.errors import LiteError, UnsupportedError
from lite.importers.lowering.builder import axis_of
from lite.importers.lowering.terms import Term
from lite.importers.paddle.scope import Contents, Scope
from lite.importers.paddle.source import Program, SourceOp, dtype_of, element_name
from lite.ir.conditions import require
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import ReshapeParam

Choice = TypeVar("Choice")

# Paddle Inference's passes set these when they fuse other ops into this one.
_FUSIONS = {
    "fuse_activation", "fuse_brelu", "fuse_relu", "fuse_relu_before_depthwise_conv",
    "fuse_residual_connection", "fuse_with_relu", "fused_reshape_Out", "fused_reshape_X",
    "fused_reshape_Y", "fused_transpose_Out", "fused_transpose_X", "fused_transpose_Y",
    "enable_int8",
}  # fmt: skip
_CHANNELS_LAST = {"NHWC", "NDHWC", "NLC"}


class PaddleOp:
    """An op's inputs and attributes. An input that its rule never asks for makes it unsupported.

    An attribute is asked for with the input slots that override it, strongest first. Without a
    default, it is required.
    """

    def __init__(self, source: SourceOp, scope: Scope, program: Program) -> None:
        self.type, self.b = source.type, scope.b
        self.is_pir, self.version = program.is_pir, program.version
        self._source, self._scope = source, scope
        self._read: set[str] = set()

    def contents(self, slot: str) -> list[Contents]:
        self._read.add(slot)
        return [self._scope[name] for name in self._source.inputs.get(slot, ())]

    def inputs(self, slot: str = "X") -> list[Value]:
        self._read.add(slot)
        return [self._scope.tensor(name) for name in self._source.inputs.get(slot, ())]

    def optional(self, slot: str) -> Value | None:
        values = self.inputs(slot)
        require(len(values) <= 1, f"input {slot} must be one tensor, got {len(values)}")
        return next(iter(values), None)

    def input(self, slot: str = "X") -> Value:
        value = self.optional(slot)
        if value is None:
            raise LiteError(f"input {slot} is missing")
        return value

    def term(self, x: Value | str = "X") -> Term:
        """A value, or the input in a slot, for arithmetic."""
        return Term(self.b, self.input(x) if isinstance(x, str) else x)

    def output_count(self, slot: str) -> int:
        """0 if nothing reads that output."""
        return len(self._source.outputs.get(slot, ()))

    def has(self, *names: str) -> bool:
        """Whether any of these inputs or attributes is given, and not empty."""
        self._read.update(name for name in names if name not in self._source.inputs)
        given = self._source.attributes | self._source.inputs
        return any(given.get(name) not in (None, "", []) for name in names)

    def integer(self, name: str, *slots: str, default: int | None = None) -> int:
        return int(self.number(name, *slots, default=default))

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.number(name, default=default))

    def number(self, name: str, *slots: str, default: float | None = None) -> float:
        numbers = self.numbers(name, *slots, default=None if default is None else [default])
        require(len(numbers) == 1, f"{name} must be one number, got {len(numbers)}")
        return numbers[0]

    def integers(self, name: str, *slots: str, default: Sequence[int] | None = None) -> list[int]:
        return [int(each) for each in self.numbers(name, *slots, default=default)]

    def numbers(
        self, name: str, *slots: str, default: Sequence[float] | None = None
    ) -> list[float]:
        if tensors := self._overriding(name, slots):
            return [each for x in tensors for each in self.b.known(x, name).reshape(-1).tolist()]
        value = self._attribute(name, default)
        numbers = list(value) if isinstance(value, list | tuple) else [value]
        if not all(isinstance(each, int | float) for each in numbers):
            raise LiteError(f"attribute {name!r} must hold numbers")
        return numbers

    def dims(self, name: str, *slots: str, default: Sequence[int] | None = None) -> list[Dim]:
        """Integers that may follow the input's size or contents."""
        if tensors := self._overriding(name, slots):
            whole = (self.b.cast(x, DType.INT64) if x.dtype.is_float else x for x in tensors)
            return [each for x in whole for each in self.b.dims(x)]
        return [*self.integers(name, default=default)]

    def scalar(self, dtype: DType, name: str, *slots: str, default: float | None = None) -> Value:
        """A number that may be computed at run time."""
        b = self.b
        if tensors := self._overriding(name, slots):
            return b.folded(b.cast(b.reshape(tensors[0], ()), dtype))
        return b.scalar(self.number(name, default=default), dtype)

    def axis(self, rank: int, name: str = "axis", *slots: str, default: int | None = None) -> int:
        return axis_of(self.integer(name, *slots, default=default), rank)

    def text(self, name: str, default: str | None = None) -> str:
        return str(self._attribute(name, default))

    def choice(self, name: str, default: str, choices: Mapping[str, Choice]) -> Choice:
        text = self.text(name, default)
        if text not in choices:
            raise UnsupportedError(f"{name}={text!r}")
        return choices[text]

    def element(self, name: str) -> str | None:
        """Paddle's name for the element type in an attribute, if it is set."""
        value = self._attribute(name, -1)
        if value == -1 or str(value).startswith("Undefined"):
            return None
        return value if isinstance(value, str) else element_name(value)

    def dtype(self, name: str = "dtype", default: DType = DType.FLOAT32) -> DType:
        element = self.element(name)
        return dtype_of(element) if element else default

    def is_channels_last(self, name: str = "data_format") -> bool:
        return self.text(name, "NCHW").upper() in _CHANNELS_LAST

    def image(self, slot: str = "X", layout: str = "data_format") -> Value:
        """An input with its channels on axis 1, wherever the attribute `layout` says they are."""
        x = self.input(slot)
        return self.b.channels_first(x) if self.is_channels_last(layout) else x

    def in_layout(self, image: Value, layout: str = "data_format") -> Value:
        return self.b.channels_last(image) if self.is_channels_last(layout) else image

    def offsets(self, x: Value) -> Value:
        """The innermost level of the LoD of `x`."""
        if not self.lod(x):
            raise UnsupportedError("an input that has no LoD")
        return self.lod(x)[-1]

    def lod(self, x: Value) -> tuple[Value, ...]:
        return self._scope.lods.get(x, ())

    def with_lod(self, x: Value, lod: Sequence[Value]) -> Value:
        """A result with these offsets, and not its input's."""
        result = self.b.add(ReshapeParam(x.shape), x)
        self._scope.lods[result] = tuple(lod)
        return result

    def ignore(self, *names: str) -> None:
        """Declares inputs and attributes that cannot change this op's result."""
        self._read.update(names)

    def require_all_read(self) -> None:
        """Protobuf ops carry dozens of attributes for other devices, and no longer change. PIR's
        carry few and do change, so there any attribute that the rule does not know is refused."""
        unread = [f"input {slot}" for slot in self._source.inputs if slot not in self._read]
        unread += [
            f"attribute {name!r}"
            for name, value in self._source.attributes.items()
            if value and name not in self._read and (self.is_pir or name in _FUSIONS)
        ]
        if unread:
            raise UnsupportedError(", ".join(unread))

    def _overriding(self, name: str, slots: Sequence[str]) -> list[Value]:
        self._read.update((name, *slots))
        return next(
            (self.inputs(slot) for slot in (*slots, name) if slot in self._source.inputs), []
        )

    def _attribute(self, name: str, default: object) -> Any:
        self._read.add(name)
        value = self._source.attributes.get(name, default)
        if value is None:
            raise LiteError(f"attribute {name!r} is missing")
        return value
