"""How a dataclass maps to a FlatBuffer table."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Annotated, Any

from lite.errors import LiteError
from lite.ir.dims import Dim
from lite.ir.op import AnyParam

Index = Annotated[int, "uint32"]


@dataclass(frozen=True)
class Scalar:
    """One scalar type, as each of the four languages involved spells it."""

    fbs: str
    cpp: str
    numpy: str
    flags: str


_BYTE = Scalar("ubyte", "uint8_t", "u1", "Uint8")
_SCALARS: dict[Any, Scalar] = {
    bool: Scalar("bool", "bool", "?", "Bool"),
    int: Scalar("long", "int64_t", "<i8", "Int64"),
    float: Scalar("double", "double", "<f8", "Float64"),
    Index: Scalar("uint", "uint32_t", "<u4", "Uint32"),
    Dim: Scalar("uint", "Dim", "<u4", "Uint32"),
}
# Elements of the type that the table's `dtype` field names, stored as their bytes.
ELEMENTS = tuple[int | float, ...]


@dataclass(frozen=True)
class Field:
    name: str
    annotation: Any
    item: Any
    is_vector: bool
    scalar: Scalar | None
    default: Any

    @property
    def is_enum(self) -> bool:
        return isinstance(self.item, type) and issubclass(self.item, IntEnum)


def _fields_of(table: type) -> tuple[Field, ...]:
    hints = typing.get_type_hints(table, include_extras=True)
    return tuple(_describe(table, field, hints[field.name]) for field in dataclasses.fields(table))


fields_of: Callable[[type], tuple[Field, ...]] = cache(_fields_of)


def _describe(table: type, field: dataclasses.Field[Any], annotation: Any) -> Field:
    if annotation in (bytes, ELEMENTS, AnyParam):
        return Field(field.name, annotation, bytes, True, _BYTE, ())
    is_vector = typing.get_origin(annotation) is tuple
    item = typing.get_args(annotation)[0] if is_vector else annotation
    is_enum = isinstance(item, type) and issubclass(item, IntEnum)
    scalar = _BYTE if is_enum else _SCALARS.get(item)
    if not (scalar or item is str or dataclasses.is_dataclass(item)):
        raise LiteError(f"{table.__name__}.{field.name}: a file cannot hold {annotation}")
    # An absent dimension reads register 0, which holds 0.
    has_default = field.default is not dataclasses.MISSING and item != Dim
    return Field(
        field.name, annotation, item, is_vector, scalar, field.default if has_default else 0
    )
