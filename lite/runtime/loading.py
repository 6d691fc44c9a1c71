"""`lite.load`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from lite import _native
from lite.errors import LiteError
from lite.runtime.predictor import Predictor

ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview

# Batch-1 inference gains little from more threads, and an app has other work for its cores.
_MAX_DEFAULT_THREADS = 8
_MAX_THREADS = 1024


def load(
    path_or_bytes: ModelSource, *, targets: Sequence[str] = ("host",), threads: int | None = None
) -> Predictor:
    """Maps a `.lite` file. Each op gets a kernel from the first of `targets` that has one."""
    if threads is None:
        threads = min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_THREADS)
    if not isinstance(threads, int) or not 1 <= threads <= _MAX_THREADS:
        raise LiteError(f"threads must be a whole number from 1 to {_MAX_THREADS}, got {threads!r}")
    for target in targets:
        if target != "host":
            raise LiteError(f"unknown target {target!r}")
    file = _open(path_or_bytes)
    return Predictor(file, _native.Executor(file, [_native.host_backend(threads)]))


def _open(source: ModelSource) -> _native.ModelFile:
    is_path = isinstance(source, str | os.PathLike)
    try:
        if isinstance(source, str | os.PathLike):
            return _native.ModelFile.map(os.fsencode(source))
        if isinstance(source, bytes | bytearray | memoryview):
            return _native.ModelFile.copy_of(source)
    except LiteError as error:
        what = repr(str(source)) if is_path else "the model's bytes"
        raise LiteError(f"cannot load {what}: {error}") from None
    raise LiteError(f"load takes a path or bytes, got {type(source).__name__}")
