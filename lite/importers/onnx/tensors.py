"""ONNX element types and tensors, inline or in external files."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper

from lite.errors import LiteError, UnsupportedError
from lite.format.encodings import CARRIERS, STRING
from lite.importers.onnx.outline import lent_elements
from lite.ir.storage import file_bytes
from lite.ir.types import Array, DType, check_limits

Tensor = TensorProto | SparseTensorProto

# A sparse tensor is made dense.
MAX_SPARSE_ELEMENTS = 1 << 31
LFS_POINTER = b"version https://git-lfs"

_DTYPES: dict[int, DType] = {helper.np_dtype_to_tensor_dtype(d.numpy): d for d in DType}
_ENCODINGS = {
    number: name.lower()
    for name, number in TensorProto.DataType.items()
    if name.lower() in CARRIERS
}
_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2, "uint2": 2}


class Strings(dict[str, int]):
    """The index that stands for each of a model's strings."""

    def indices(self, texts: Iterable[str]) -> Array:
        return np.array([self.setdefault(text, len(self)) for text in texts], np.int64)


def encoding_of(element_type: int) -> str:
    """Its name if Lite holds it as another type, and otherwise nothing."""
    return _ENCODINGS.get(element_type, "")


def tensor_encoding(tensor: Tensor) -> str:
    return encoding_of(
        (tensor.values if isinstance(tensor, SparseTensorProto) else tensor).data_type
    )


def carrier_of(element_type: int) -> DType:
    """The type that Lite holds it as."""
    encoding = encoding_of(element_type)
    return DType.of(CARRIERS[encoding]) if encoding else dtype_of(element_type)


def dtype_of(element_type: int) -> DType:
    if element_type in _DTYPES:
        return _DTYPES[element_type]
    if element_type == TensorProto.UNDEFINED or element_type not in TensorProto.DataType.values():
        raise LiteError(f"{element_type} is not an ONNX element type")
    raise UnsupportedError(f"{TensorProto.DataType.Name(element_type).lower()} tensors")


def element_type_of(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


def read_tensor(tensor: Tensor, source: Path, strings: Strings | None = None) -> Array:
    """`source` is the model's file, beside which its external data lies."""
    check_limits(tensor.dims)
    if isinstance(tensor, SparseTensorProto):
        return _read_sparse(tensor, source)
    dtype, encoding = carrier_of(tensor.data_type), encoding_of(tensor.data_type)
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError("a size is negative")
        if encoding == STRING:
            if strings is None:
                raise UnsupportedError("string tensors")
            texts = (text.decode(errors="replace") for text in tensor.string_data)
            data = strings.indices(texts).reshape(tensor.dims)
        elif tensor.data_location == TensorProto.EXTERNAL:
            data = _read_external(tensor, source)
        else:
            lent = lent_elements(tensor)
            data = numpy_helper.to_array(tensor) if lent is None else lent
    except (ValueError, TypeError) as error:
        raise LiteError(f"tensor {tensor.name!r} is damaged: {error}") from error
    return data.astype(dtype.numpy, copy=False)


def _read_sparse(tensor: SparseTensorProto, source: Path) -> Array:
    if math.prod(tensor.dims) > MAX_SPARSE_ELEMENTS:
        raise UnsupportedError(f"a sparse tensor of over {MAX_SPARSE_ELEMENTS:,} elements")
    values, indices = read_tensor(tensor.values, source), read_tensor(tensor.indices, source)
    try:
        dense = np.zeros(tuple(tensor.dims), values.dtype)
        if indices.ndim == 1:
            dense.reshape(-1)[indices] = values
        else:
            dense[tuple(indices.T)] = values
    except (ValueError, IndexError) as error:
        raise LiteError(f"sparse tensor {tensor.values.name!r} is damaged: {error}") from error
    return dense


def _is_beside(path: Path, source: Path) -> bool:
    """Download caches keep a model and its data as links, which lead to one other folder."""
    target = Path(os.path.realpath(path))
    return any(map(target.is_relative_to, (source.parent.resolve(), source.resolve().parent)))


def _read_external(tensor: TensorProto, source: Path) -> Array:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location, offset = entries.get("location", ""), int(entries.get("offset", 0))
    where = f"tensor {tensor.name!r}: its data file {location!r}"
    relative = Path(os.path.normpath(location))
    path = source.parent / relative
    if relative.anchor or ".." in relative.parts or not _is_beside(path, source):
        raise LiteError(f"{where} is outside the model's folder")
    if not os.path.isfile(path):
        raise LiteError(f"{where} is missing; keep it beside the model")
    dtype, count = helper.tensor_dtype_to_np_dtype(tensor.data_type), math.prod(tensor.dims)
    bits = _PACKED_BITS.get(dtype.name)
    size = -(-count * bits // 8) if bits else count * dtype.itemsize
    if offset < 0 or int(entries.get("length", size)) != size:
        raise ValueError("its offset or length does not fit its shape")
    try:
        with path.open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise LiteError(f"{where} is a Git LFS pointer; fetch it with `git lfs pull`")
        if path.stat().st_size < offset + size:
            raise LiteError(f"{where} is cut off")
        with path.open("rb") as file:
            content = file_bytes(file, offset, size)
    except OSError as error:
        raise LiteError(f"{where} cannot be read: {error.strerror}") from error
    return (unpacked(content, bits)[:count] if bits else content).view(dtype).reshape(tensor.dims)


def unpacked(packed: Array, bits: int) -> Array:
    """A byte for each code in the last axis's bytes, which hold their first code lowest."""
    codes = packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & np.uint8((1 << bits) - 1)
    return np.asarray(codes).reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits)
