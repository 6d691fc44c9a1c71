"""A backend in a shared library that is written against lite_backend.h."""

from __future__ import annotations

import os

from lite import _native
from lite.backends import Backend, Context, IoDirection, Place
from lite.errors import LiteError, TargetUnavailableError


class LibraryBackend(Backend):
    """One of the library's devices. It may keep compiled code in `cache_folder`."""

    native: _native.PluginBackend

    def __init__(
        self, path: str, cache_folder: str | None, place: Place, threads: int | None = None
    ) -> None:
        super().__init__(place, threads)
        self._source = path, cache_folder
        folder = os.fsencode(cache_folder or "")
        try:
            self.native = _native.PluginBackend(
                os.fsencode(path), place.device, self.threads, folder
            )
        except LiteError as error:
            raise TargetUnavailableError(str(error)) from None
        vars(self)["uses_host_memory"], self.description = self.native.describe()

    def make_context(self) -> LibraryContext:
        return LibraryContext(self)

    def has_failed(self) -> bool:
        return self.native.has_failed()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (*self._source, self.place, self.threads)


class LibraryContext(Context):
    """An address only stands for a place in one of the device's opaque buffers."""

    native: _native.Context

    def __init__(self, backend: LibraryBackend) -> None:
        self.native = backend.native.make_context()
        self._device = backend.native
        super().__init__(backend)

    def allocate(self, size: int) -> tuple[int, object]:
        memory = self.native.allocate(size)
        return memory.address, memory

    def copy_sync(self, to: int, source: int, size: int, direction: IoDirection) -> None:
        self.native.copy_sync(to, source, size, direction)

    def synchronize(self) -> None:
        self.native.synchronize()

    def counters(self) -> dict[str, int]:
        """What the backend has counted in this context, such as its dispatches."""
        return self._device.counters(self.native)
