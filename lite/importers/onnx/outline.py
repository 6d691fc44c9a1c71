"""Parses an ONNX model without its large tensors' elements, which stay where they lie.

Protobuf would copy them all. So they are cut out of the encoded message first, and each such
tensor gets a key under which its elements are lent.
"""

from __future__ import annotations

import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from onnx import AttributeProto, ModelProto, TensorProto, helper

from lite.ir.storage import BLOCK_BYTES, MAPPED_BYTES, is_in_huge_file, release, zeros_in_file
from lite.ir.types import Array

_KEY = "lite.lent"
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
# Protobuf's own limit.
_MAX_DEPTH = 100
_FIELDS = {field.name: field.number for field in TensorProto.DESCRIPTOR.fields}
_ELEMENTS = {number: name for name, number in _FIELDS.items() if name.endswith("_data")}
del _ELEMENTS[_FIELDS["external_data"]]
# An attribute with these holds no tensor, and in a forest each of a million numbers is a field.
_LISTS = {AttributeProto.DESCRIPTOR.fields_by_name[x].number for x in ("floats", "ints", "strings")}
_16_BIT_FLOATS = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
# Several of these share a byte, so no array can be a view of them.
_PACKED = {
    number for name, number in TensorProto.DataType.items() if name.endswith(("INT2", "INT4"))
}
# The types that each field holds as plain bytes, as raw_data holds any.
_PLAIN = {"float_data": TensorProto.FLOAT, "double_data": TensorProto.DOUBLE}

_lent: dict[str, tuple[str, Array]] = {}


class _Field(NamedTuple):
    number: int
    is_sized: bool
    start: int
    body: int
    end: int


def _varint(number: int) -> bytes:
    digits = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(digit | 0x80 for digit in digits[:-1]), digits[-1]])


def _sized(number: int, body: bytes) -> bytes:
    return _varint(number << 3 | _SIZED) + _varint(len(body)) + body


class _Outliner:
    def __init__(self, content: Array) -> None:
        self._content, self._bytes = content, content.data
        self.keys: list[str] = []

    def _number(self, at: int, end: int) -> tuple[int, int]:
        number = 0
        for index, byte in enumerate(self._bytes[at : min(at + 10, end)]):
            number |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return number, at + index + 1
        raise DecodeError

    def _fields(self, start: int, end: int) -> Iterator[_Field]:
        while start < end:
            tag, body = self._number(start, end)
            if (kind := tag & 7) == _VARINT:
                stop = self._number(body, end)[1]
            elif kind == _SIZED:
                size, body = self._number(body, end)
                stop = body + size
            else:
                stop = body + _FIXED_SIZES.get(kind, end)
            if stop > end or tag < 8:
                raise DecodeError
            yield _Field(tag >> 3, kind == _SIZED, start, body, stop)
            start = stop

    def message(self, descriptor: Any, start: int, end: int, depth: int = 0) -> bytes:
        if depth > _MAX_DEPTH:
            raise DecodeError
        if descriptor is TensorProto.DESCRIPTOR:
            return self._tensor(start, end)
        parts: list[bytes | memoryview] = []
        for field in self._fields(start, end):
            if descriptor is AttributeProto.DESCRIPTOR and field.number in _LISTS:
                break
            if not field.is_sized or field.end - field.body < MAPPED_BYTES:
                continue
            known = descriptor.fields_by_number.get(field.number)
            if known and known.message_type:
                body = self.message(known.message_type, field.body, field.end, depth + 1)
                parts += self._bytes[start : field.start], _sized(field.number, body)
                start = field.end
                release(self._content)
        return b"".join([*parts, self._bytes[start:end]])

    def _tensor(self, start: int, end: int) -> bytes:
        """One that is unusual or damaged is left whole, for protobuf and the importer to judge."""
        whole, fields = self._bytes[start:end], self._fields(start, end)
        field = next((each for each in fields if each.number in _ELEMENTS), None)
        if field is None or not field.is_sized or any(each.number in _ELEMENTS for each in fields):
            return bytes(whole)
        rest = b"".join([self._bytes[start : field.start], self._bytes[field.end : end]])
        tensor, name = TensorProto.FromString(rest), _ELEMENTS[field.number]
        is_plain = name == "raw_data" or tensor.data_type == _PLAIN.get(name)
        is_16_bit = name == "int32_data" and tensor.data_type in _16_BIT_FLOATS
        if tensor.data_type in _PACKED:
            return bytes(whole)
        if not (is_plain or is_16_bit) or tensor.data_location or tensor.HasField("segment"):
            return bytes(whole)
        self.keys.append(key := uuid.uuid4().hex)
        _lent[key] = name, self._content[field.body : field.end]
        tensor.external_data.add(key=_KEY, value=key)
        return bytes(tensor.SerializeToString())


@contextmanager
def outline(content: Array) -> Iterator[bytes]:
    """The model's encoding less its large tensors' elements, or nothing if it is malformed."""
    outliner = _Outliner(content)
    try:
        try:
            encoded = outliner.message(ModelProto.DESCRIPTOR, 0, content.size)
        except DecodeError:
            encoded = b""
        release(content)
        yield encoded
    finally:
        for key in outliner.keys:
            del _lent[key]


def lent_elements(tensor: TensorProto) -> Array | None:
    """Its elements, if `outline` has cut them out."""
    keys = [entry.value for entry in tensor.external_data if entry.key == _KEY]
    if not keys or keys[-1] not in _lent:
        return None
    name, content = _lent[keys[-1]]
    if name == "int32_data":
        content = _16_bit_patterns(content, math.prod(tensor.dims))
    return content.view(helper.tensor_dtype_to_np_dtype(tensor.data_type)).reshape(tensor.dims)


def _16_bit_patterns(varints: Array, count: int) -> Array:
    """Protobuf decodes them, a block at a time."""
    zeros = zeros_in_file if is_in_huge_file(varints) else np.zeros
    result, filled, start = zeros((min(count, varints.size),), np.uint16), 0, 0
    while start < varints.size:
        end = min(start + BLOCK_BYTES, varints.size)
        while end < varints.size and varints[end - 1] >= 0x80:
            end += 1
        try:
            part = TensorProto.FromString(_sized(_FIELDS["int32_data"], bytes(varints[start:end])))
        except DecodeError as error:
            raise ValueError(str(error)) from None
        bits = np.array(part.int32_data, np.int32)
        result[filled : filled + bits.size] = bits
        filled, start = filled + bits.size, end
        release(varints)
        release(result)
    if filled != count:
        raise ValueError(f"it has {filled} elements, but its shape has {count}")
    return result
