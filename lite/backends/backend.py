"""What a target subclasses: a backend, opened on one place, and a context for each predictor."""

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

_MAX_THREADS = 1024


def usable_cores() -> int:
    """Those in this thread's affinity, or the process's CPU quota if that is less."""
    return _native.usable_cores()


def preferred_cores() -> int:
    """The usable cores, less the little ones of a CPU that has bigger ones."""
    return _native.preferred_cores()


class Backend:
    """Shared by a predictor and its clones. As it stands, it serves kernels that use NumPy.

    One that cannot work on this machine raises `TargetUnavailableError` from `__init__`.
    """

    # If not, the place has an arena of its own, and the executor copies values in and out.
    uses_host_memory: ClassVar[bool] = True
    precisions: ClassVar[tuple[str, ...]] = ("float32",)
    layouts: ClassVar[tuple[str, ...]] = ("NHWC",)
    native: _native.Backend | None = None  # Kernels in C++, which are asked first.
    isa = ""  # Caps the instruction set, as LITE_ISA does.

    def __init__(self, place: Place, threads: int | None = None) -> None:
        if threads is None:
            threads = _native.default_threads()
        if not isinstance(threads, int) or not 1 <= threads <= _MAX_THREADS:
            raise LiteError(
                f"threads must be a whole number from 1 to {_MAX_THREADS}, got {threads!r}"
            )
        for what, wanted, offered in (
            ("precision", place.precision, self.precisions),
            ("layout", place.layout, self.layouts),
        ):
            if wanted not in offered:
                raise LiteError(
                    f"target {place.target!r} has no {what} {wanted!r}: use {' or '.join(offered)}"
                )
        if not isinstance(place.device, int) or place.device < 0:
            raise LiteError(f"a device is a whole number from 0, got {place.device!r}")
        self.place = place
        self.threads = threads

    def make_context(self) -> Context:
        return Context(self)

    def has_failed(self) -> bool:
        """Whether it has reported a failure. A load then goes on with the targets after it."""
        return False

    def peak_flops(self) -> float | None:
        """The most float32 operations a second, as measured. A device overrides both peaks."""
        from lite.backends.peak import peak_flops

        return peak_flops(self.threads, self.isa) if self.uses_host_memory else None

    def peak_bandwidth(self, working_set: int) -> float | None:
        """The most bytes read and written a second, when `working_set` bytes are in use."""
        from lite.backends.peak import peak_bandwidth

        return peak_bandwidth(self.threads, working_set) if self.uses_host_memory else None


class Context:
    """As it stands, synchronous and in host memory. A device overrides the first four methods.

    Any thread may call it, but only one at a time, apart from freeing what it has allocated.
    """

    # Whether kernels return before their work is done.
    is_asynchronous: ClassVar[bool] = False
    # Whether the executor should use `copy_overlapped`, and `allocate_shared`.
    overlaps_copies = shares_memory = False
    kept_recordings = 1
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
        launch may be replayed instead. If `kept_recordings` is above 1, that many versions may come
        again, and `launch` then reshapes the kernels first.
        """
        launch()

    def records(self, kernel: Any) -> bool:
        """Whether a prepared kernel is run through `run_segment`, or else on its own."""
        return True

    def copy_overlapped(self, to: int, source: int, size: int, direction: IoDirection) -> None:
        """For a model's input or output, if `overlaps_copies`.

        Later kernels wait for an upload, but it need not wait for earlier ones. A download follows
        the kernels launched so far, and is complete after `synchronize`.
        """
        self.copy_sync(to, source, size, direction)

    def allocate_shared(self, size: int) -> tuple[int, object]:
        """If `shares_memory`, a block for an input or output that the host can use as well."""
        return self.allocate(size)

    def export(self, owner: object) -> object:
        """Takes the place of a tensor's owner, once another library has been given its address."""
        return owner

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
