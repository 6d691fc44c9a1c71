"""What a predictor shares with its clones."""

from __future__ import annotations

import copyreg
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from lite import _native
from lite.backends import Backend, Context, Place
from lite.errors import LiteError, TargetUnavailableError, reporting_memory
from lite.kernels.registry import Target, open_backend
from lite.runtime.scope import RootScope


class LoadedModel:
    """The mapped weights, and a prepared kernel for each op."""

    @reporting_memory("loading the model")
    def __init__(
        self, file: _native.ModelFile, targets: Target | Sequence[Target], threads: int | None
    ) -> None:
        self.file = file
        self._targets, self._threads = as_targets(targets), threads
        self.backends = _open_available(self._targets, threads)
        while True:
            try:
                return self._pick_kernels()
            except LiteError as error:
                failed = next((x for x in self.backends[:-1] if x.has_failed()), None)
                if not failed:
                    raise
                self.backends.remove(failed)
                _warn_once(f"{error} (running on {self.backends[0].place.label} instead)")

    def _pick_kernels(self) -> None:
        picker = _Picker(partial(self.pick, cache(self.file.fixed_registers)))
        self.schedule = _native.Schedule(self.file, self.backends, picker.pick)
        while failure := picker.finish_preparing():
            del self.schedule  # First, so that a device never holds the weights twice.
            try:
                self.schedule = _native.Schedule(self.file, self.backends, picker.pick)
            except LiteError as error:
                raise LiteError(f"{failure}\nIts op has nowhere else to go: {error}") from None
            _warn_once(f"{failure}\n(running such ops on the next target instead)")
        self.scope = RootScope(self.schedule)
        self._entries: dict[int, LoadedModel] = {}

    @reporting_memory("loading the model")
    def entry(self, index: int) -> LoadedModel:
        """The same for another entry point. Its kernels are picked when it is first asked for."""
        if index not in self._entries:
            other = object.__new__(type(self))
            vars(other).update(vars(self), file=self.file.entry(index))
            other._pick_kernels()
            self._entries[index] = other
        return self._entries[index]

    @staticmethod
    def pick(fixed_registers: Any, *op: Any) -> object:
        """A kernel written in Python, for an op that has no native one."""
        # Imported late, since a model on native kernels alone has no use for the op table.
        from lite.kernels.bridge import pick

        return pick(*(*op, fixed_registers()))

    def __reduce__(self) -> tuple[object, ...]:
        return LoadedModel, (self.file, self._targets, self._threads)


class _Picker:
    """Picks kernels written in Python, and passes over those that have failed to prepare."""

    def __init__(self, pick: Callable[..., Any]) -> None:
        self._pick = pick
        self._unfinished: list[tuple[object, str, Any]] = []
        self._failed: set[object] = set()

    def pick(self, context: Context, op_type: str, param: bytes, *operands: Any) -> object:
        types = [[(t, len(shape), bool(at)) for at, t, shape in rows] for rows in operands]
        key = id(context.backend), op_type, param, *map(tuple, types)
        kernel = None if key in self._failed else self._pick(context, op_type, param, *operands)
        if kernel:
            self._unfinished.append((key, f"{op_type} on {context.place.label}", kernel))
        return kernel

    def finish_preparing(self) -> str | None:
        """Waits for the kernels picked so far, and describes the first failure."""
        failures, unfinished, self._unfinished = [], self._unfinished, []
        for key, name, scheduled in unfinished:
            try:
                scheduled.kernel.finish_preparing()
            except LiteError as error:
                self._failed.add(key)
                failures.append(f"{name} cannot be prepared: {error}")
        return failures[0] if failures else None


def as_targets(targets: Target | Sequence[Target]) -> tuple[Target, ...]:
    listed: Any = [targets] if isinstance(targets, str | Place | Backend) else targets
    if not isinstance(listed, Sequence) or not listed:
        raise LiteError(f"name at least one target, such as ['host'], got {targets!r}")
    return tuple(listed)


def _file_from(data: bytes, entry: int = 0) -> _native.ModelFile:
    return _native.ModelFile.copy_of(data).entry(entry)


@reporting_memory("copying the model")
def _pickled(file: _native.ModelFile) -> tuple[Any, ...]:
    return _file_from, (bytes(file), file.entry_index)


# The bytes and not the path, which may be gone or mean another file where they arrive.
copyreg.pickle(_native.ModelFile, _pickled)


def _open_available(targets: Sequence[Target], threads: int | None) -> list[Backend]:
    backends, failures = [], []
    for target in targets:
        try:
            backends.append(open_backend(target, threads))
        except TargetUnavailableError as error:
            failures.append(error)
    if not backends:
        raise failures[0]
    for failure in failures:
        _warn_once(f"{failure} (running on {backends[0].place.label} instead)")
    return backends


@cache
def _warn_once(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=6)
