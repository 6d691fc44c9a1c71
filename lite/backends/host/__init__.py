"""The `host` backend: native kernels on this machine's cores."""

from __future__ import annotations

from lite import _native
from lite.backends import Backend, Context, Place


class HostBackend(Backend):
    """Each of its contexts has threads of its own."""

    native: _native.Backend

    def __init__(self, place: Place, threads: int | None = None, isa: str = "") -> None:
        super().__init__(place, threads)
        self.isa = isa
        self.native = _native.host_backend(self.threads, isa)

    def make_context(self) -> HostContext:
        return HostContext(self)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.place, self.threads, self.isa)


class HostContext(Context):
    native: _native.Context
    backend: HostBackend

    def __init__(self, backend: HostBackend) -> None:
        self.native = backend.native.make_context()
        super().__init__(backend)
