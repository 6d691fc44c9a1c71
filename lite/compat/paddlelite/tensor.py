"""A predictor's inputs and outputs."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from functools import partialmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from lite.compat.paddlelite.places import PrecisionType, TargetType
from lite.errors import LiteError
from lite.runtime.lod import Lod, clean_lod

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Tensor:
    """As in Paddle-Lite, it takes any shape. The model checks that when it runs."""

    def __init__(self, subject: str, dtype: np.dtype[Any]) -> None:
        self._subject, self._dtype = subject, dtype
        self._lod: Lod = []
        self._shape: tuple[int, ...] | None = None
        self._values: NDArray[Any] | None = None

    def resize(self, shape: Iterable[int]) -> None:
        """The contents stay if their number does."""
        try:
            sizes = tuple(map(operator.index, shape))
        except TypeError:
            sizes = (-1,)
        if min(sizes, default=0) < 0:
            raise LiteError(f"{self._subject}: {shape!r} is not a shape")
        fits = self._values is not None and self._values.size == math.prod(sizes)
        self._shape, self._values = sizes, self.numpy().reshape(sizes) if fits else None

    def shape(self) -> list[int]:
        return list(self._shape or ())

    def numpy(self) -> NDArray[Any]:
        """The contents themselves: what is written to an input's is what the next run reads."""
        if self._shape is None:
            raise LiteError(f"{self._subject} has no data yet")
        if self._values is None:
            self._values = np.zeros(self._shape, self._dtype)
        return self._values

    def from_numpy(self, array: ArrayLike, place: TargetType = TargetType.Host) -> None:
        self.hold(self._converted(array), self._lod)

    def hold(self, values: NDArray[Any], lod: Lod) -> None:
        self._shape, self._values, self._lod = values.shape, values, lod

    def is_filled(self) -> bool:
        return self._values is not None

    def lod(self) -> Lod:
        return [list(level) for level in self._lod]

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        self._lod = clean_lod(self._subject, lod)

    def target(self) -> TargetType:
        return TargetType.Host

    def precision(self) -> PrecisionType:
        name = self._dtype.name.replace("float", "fp").upper()
        return PrecisionType.__members__.get(name, PrecisionType.Unk)

    def _converted(self, values: ArrayLike) -> NDArray[Any]:
        """A copy in the tensor's type. Only floats may be rounded to fit it."""
        try:
            array = np.asarray(values)
        except ValueError as error:
            raise LiteError(f"{self._subject}: its data is not an array: {error}") from error
        return self._cast(array, self._dtype, f"{self._subject} holds {self._dtype}")

    @staticmethod
    def _cast(array: NDArray[Any], dtype: np.dtype[Any], context: str) -> NDArray[Any]:
        if array.dtype.kind not in ("f" if dtype.kind == "f" else "biu") and array.size:
            raise LiteError(f"{context}, not {array.dtype}")
        result = array.astype(dtype, order="C")
        if dtype.kind != "f" and array.dtype != dtype and not np.array_equal(result, array):
            raise LiteError(f"{context}, and these numbers do not fit")
        return result

    def _data(self, element: str) -> list[Any]:
        context = f"{self._subject} is read as {element}"
        return list(self._cast(self.numpy(), np.dtype(element), context).ravel().tolist())

    def _set_data(self, element: str, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        if (element == "float32") != (self._dtype.kind == "f"):
            raise LiteError(f"{self._subject} holds {self._dtype}, not {element}")
        if self._shape is None:
            raise LiteError(f"{self._subject} has no shape: call resize first")
        values = self._converted(np.asarray(data, np.float32) if element == "float32" else data)
        if values.size != math.prod(self._shape):
            raise LiteError(f"{self._subject}: {values.size} numbers do not fill {self.shape()}")
        self._values = values.reshape(self._shape)

    float_data = partialmethod(_data, "float32")
    int8_data = partialmethod(_data, "int8")
    uint8_data = partialmethod(_data, "uint8")
    int32_data = partialmethod(_data, "int32")
    int64_data = partialmethod(_data, "int64")
    set_float_data = partialmethod(_set_data, "float32")
    set_int8_data = partialmethod(_set_data, "int8")
    set_uint8_data = partialmethod(_set_data, "uint8")
    set_int32_data = partialmethod(_set_data, "int32")
    set_int64_data = partialmethod(_set_data, "int64")
