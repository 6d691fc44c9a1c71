"""One predictor's state on one place."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lite import _native
from lite._native import IoDirection, TempAllocator
from lite.backends.place import Place
from lite.backends.tensor import Tensor
from lite.errors import LiteError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from lite.backends.backend import Backend


class Context:
    """As it stands, synchronous and in host memory. A device overrides the first four methods.

    Any thread may call it, but only one at a time, apart from freeing what it has allocated.
    """

    # Whether kernels return before their work is done.
    is_asynchronous: ClassVar[bool] = False
    native: _native.Context | None = None  # Stands in for this object when the executor runs.

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        if self.native:
            self.temporaries = self.native.temporaries()
        else:
            synchronize = _weakly(self.synchronize) if self.is_asynchronous else None
            self.temporaries = TempAllocator(_weakly(self.allocate), synchronize)

    def allocate(self, size: int) -> tuple[int, object]:
        """The address of `size` bytes, aligned to 64, and the object that owns them."""
        memory = _native.allocate_host(size)
        return memory.address, memory

    def copy_sync(self, to: int, source: int, size: int, direction: IoDirection) -> None:
        """Ordered after the kernels launched so far, and complete on return."""
        ctypes.memmove(to, source, size)

    def synchronize(self) -> None:
        """Waits for the kernels launched so far."""

    def run_segment(self, index: int, version: int, launch: Callable[[], None]) -> None:
        """Runs a stretch of this place's kernels, unless the place uses host memory.

        `launch` calls their `run` in turn; they have all been reshaped. While a segment's
        `version` stays the same, so do their shapes and addresses, and a recording of an earlier
        launch may be replayed instead.
        """
        launch()

    @property
    def place(self) -> Place:
        return self.backend.place

    def empty(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Tensor:
        tensor = self._unplaced(shape, dtype)
        tensor.address, tensor.owner = self.allocate(max(tensor.nbytes, 1))
        return tensor

    def temporary(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Tensor:
        """Scratch, which returns to `temporaries` when the last reference to it goes."""
        tensor = self._unplaced(shape, dtype)
        loan = self.temporaries.acquire(tensor.nbytes)
        tensor.address, tensor.owner = loan.address, loan
        return tensor

    def upload(self, values: ArrayLike) -> Tensor:
        """A copy on this place."""
        array = np.asarray(values, order="C")
        tensor = self.empty(array.shape, array.dtype.newbyteorder("="))
        tensor.copy_from(array)
        return tensor

    def _unplaced(self, shape: Sequence[int], dtype: DTypeLike) -> Tensor:
        tensor = Tensor(self, 0, np.dtype(dtype), tuple(map(int, shape)))
        if tensor.dtype.kind not in "biuf":
            raise LiteError(f"a tensor holds numbers, not {tensor.dtype}")
        if min(tensor.shape, default=0) < 0 or tensor.nbytes >= 2**63:
            raise LiteError(f"a tensor cannot have the shape {tensor.shape}")
        return tensor


def _weakly(method: Callable[..., Any]) -> Callable[..., Any]:
    """The collector cannot see through the native allocator, so a cycle would never be freed."""
    reference = weakref.WeakMethod(method)

    def call(*arguments: Any) -> Any:
        bound = reference()
        if bound is None:
            raise LiteError("the allocator's context no longer exists")
        return bound(*arguments)

    return call
