"""What a rule sees of a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from onnx import AttributeProto, helper

from lite.errors import LiteError, UnsupportedError
from lite.format.encodings import STRING
from lite.importers.lowering.builder import SourceBuilder, axis_of
from lite.importers.onnx.lists import tensor_only
from lite.importers.onnx.source import Body, SourceNode
from lite.importers.onnx.tensors import (
    Strings,
    carrier_of,
    encoding_of,
    read_tensor,
    tensor_encoding,
)
from lite.ir.graph import Value
from lite.ir.types import Array, DType

Choice = TypeVar("Choice")


class OnnxOp:
    """A node's inputs and attributes. One that its rule never asks for makes it unsupported.

    An attribute that is asked for without a default is required. Inputs come in the type to
    compute in, such as float32 for float16.
    """

    def __init__(
        self,
        node: SourceNode,
        inputs: Sequence[Value | None],
        b: SourceBuilder,
        source: Path,
        strings: Strings | None = None,
    ) -> None:
        self.b = b
        self.strings = Strings() if strings is None else strings
        self.op_type, self.opset = node.op_type, node.opset
        self.input_count, self.output_count = len(inputs), len(node.outputs)
        self.name = node.name
        self._node, self._inputs, self._source = node, inputs, source
        self._unread_inputs = {index for index, value in enumerate(inputs) if value is not None}
        self._unread_attributes = {*node.attributes, *node.bodies}

    @property
    def identity(self) -> str:
        """Text that tells it from the other nodes, whose names need not differ."""
        return ascii([self.name, *(name.text for name in self._node.outputs if name)])

    def optional(self, index: int) -> Value | None:
        is_given = index < len(self._inputs) and self._inputs[index]
        return self.input(index) if is_given else None

    def input(self, index: int) -> Value:
        return self.b.widened(tensor_only(self.stored(index)))

    def stored(self, index: int) -> Value:
        """An input as the model has it: of its declared type, or a sequence."""
        self._unread_inputs.discard(index)
        value = self._inputs[index] if index < len(self._inputs) else None
        if value is None:
            raise LiteError(f"input {index} is missing")
        return value

    def scalar(self, index: int, default: float, dtype: DType) -> Value:
        """An optional input that holds one number."""
        value = self.optional(index)
        if value is None or value.type.size == 0:
            return self.b.scalar(default, dtype)
        return self.b.folded(self.b.cast(self.b.reshape(value, ()), dtype))

    def inputs(self, count: int | None = None) -> list[Value]:
        """The first `count` inputs, or all of them and at least one."""
        return [self.input(index) for index in range(count or max(len(self._inputs), 1))]

    def wants(self, output: int) -> bool:
        return output < self.output_count and self._node.outputs[output] is not None

    def encoding(self, index: int) -> str:
        """An input's type, if Lite holds it as another."""
        name = self._node.inputs[index] if index < len(self._node.inputs) else None
        return name.encoding if name else ""

    def encode(
        self, output: int, encoding: str, map_keys: list[int] | list[str] | None = None
    ) -> None:
        """Says that an output has such a type, where no input's type implies it."""
        if output < self.output_count and (name := self._node.outputs[output]):
            name.encoding, name.map_keys = encoding, map_keys or []

    def has(self, name: str) -> bool:
        return name in self._node.attributes

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self._attribute(name, AttributeProto.INT, default))

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.integer(name, default))

    def number(self, name: str, default: float | None = None) -> float:
        return float(self._attribute(name, AttributeProto.FLOAT, default))

    def integers(self, name: str, default: Sequence[int] | None = None) -> list[int]:
        return list(self._attribute(name, AttributeProto.INTS, default))

    def numbers(self, name: str, default: Sequence[float] | None = None) -> list[float]:
        return list(self._attribute(name, AttributeProto.FLOATS, default))

    def texts(self, name: str) -> list[str]:
        texts = self._attribute(name, AttributeProto.STRINGS, ())
        return [text.decode(errors="replace") for text in texts]

    def dtype(self, name: str, default: DType) -> DType:
        """The type that an attribute gives the first output."""
        if not (number := self.integer(name, 0)):
            return default
        if encoding_of(number) == STRING:
            raise UnsupportedError("string tensors")
        self.encode(0, encoding_of(number))
        return carrier_of(number)

    def axis(self, default: int | None, rank: int) -> int:
        return axis_of(self.integer("axis", default), rank)

    def text(self, name: str, default: str | None = None) -> str:
        value = self._attribute(name, AttributeProto.STRING, default)
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def choice(self, name: str, default: str, choices: Mapping[str, Choice]) -> Choice:
        text = self.text(name, default)
        if text not in choices:
            raise UnsupportedError(f"{name}={text!r}")
        return choices[text]

    def tensor(self, name: str, sparse: bool = False) -> Array:
        kind = AttributeProto.SPARSE_TENSOR if sparse else AttributeProto.TENSOR
        return read_tensor(self._attribute(name, kind, None), self._source, self.strings)

    def tensor_encoding(self, name: str, sparse: bool = False) -> str:
        kind = AttributeProto.SPARSE_TENSOR if sparse else AttributeProto.TENSOR
        return tensor_encoding(self._attribute(name, kind, None))

    def moved_integers(self, name: str, index: int, since: int) -> list[int] | None:
        """An optional attribute that became input `index` in opset `since`."""
        if self.opset < since:
            return self.integers(name) if self.has(name) else None
        value = self.optional(index)
        return None if value is None else self.b.known_ints(value, name)

    def body(self, name: str) -> Body:
        self._unread_attributes.discard(name)
        if name not in self._node.bodies:
            raise LiteError(f"attribute {name!r} is missing")
        return self._node.bodies[name]

    def ignore(self, *names: str) -> None:
        """Declares attributes that cannot change this op's result."""
        self._unread_attributes.difference_update(names)

    def require_all_read(self) -> None:
        unread = [f"attribute {name!r}" for name in sorted(self._unread_attributes)]
        unread += [f"input {index}" for index in sorted(self._unread_inputs)]
        if unread:
            raise UnsupportedError(", ".join(unread))

    def _attribute(self, name: str, kind: int, default: object) -> Any:
        self._unread_attributes.discard(name)
        attribute = self._node.attributes.get(name)
        if attribute is None:
            if default is None:
                raise LiteError(f"attribute {name!r} is missing")
            return default
        if attribute.type != kind:
            wanted = AttributeProto.AttributeType.Name(kind).lower()
            raise LiteError(f"attribute {name!r} must be of type {wanted}")
        if attribute.ref_attr_name:
            raise LiteError(f"attribute {name!r} refers to a function's, outside any function")
        return helper.get_attribute_value(attribute)
