"""Other libraries' device arrays, through `__cuda_array_interface__`."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import numpy as np

from lite.backends import Place, Tensor
from lite.backends.cuda import driver
from lite.backends.cuda.backend import CudaBackend
from lite.backends.cuda.context import CudaContext
from lite.errors import LiteError

_DEVICE_ORDINAL = 9  # CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL


def borrow(array: object, interface: dict[str, Any]) -> Tensor:
    """A view of the array, made once its producer has finished writing it."""
    try:
        address, dtype = int(interface["data"][0]), np.dtype(interface["typestr"])
        shape, strides = tuple(map(int, interface["shape"])), interface.get("strides")
        stream, version = interface.get("stream"), int(interface["version"])
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise LiteError(f"its __cuda_array_interface__ is malformed: {error!r}") from None
    if interface.get("mask") is not None or not dtype.isnative:
        raise LiteError("a device array can be neither masked nor byte-swapped")
    if 0 in shape:
        return Tensor(_context_on(0), 0, dtype, shape)
    if strides is not None and not _is_row_major(shape, tuple(strides), dtype.itemsize):
        raise LiteError("a device array must be row-major: make it contiguous")
    context = _context_on(_device_holding(address))
    with context.device as cuda:
        if version < 3:  # As from PyTorch. It does not say which stream writes the array.
            with context.device.undisturbed():
                cuda.Context.synchronize()
        elif stream is not None:
            driver.call("cuStreamSynchronize", stream)
    return Tensor(context, address, dtype, shape, array)


def _is_row_major(shape: tuple[int, ...], strides: tuple[int, ...], step: int) -> bool:
    for size, stride in zip(reversed(shape), reversed(strides), strict=False):
        if size != 1 and stride != step:
            return False
        step *= size
    return len(strides) == len(shape)


def _device_holding(address: int) -> int:
    driver.open_driver()
    number = ctypes.c_int()
    try:
        driver.call("cuPointerGetAttribute", ctypes.byref(number), _DEVICE_ORDINAL, address)
    except LiteError:
        raise LiteError(f"its address, {address:#x}, is on no CUDA device") from None
    return number.value


@cache
def _context_on(device: int) -> CudaContext:
    return CudaBackend(Place("cuda", device=device)).make_context()
