"""Keeps converted models on disk, so that only a model's first use pays for converting it."""

from __future__ import annotations

import hashlib
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import lite
from lite._native import ModelFile
from lite.errors import LiteError
from lite.files import atomic_write, user_cache
from lite.format.header import FORMAT_VERSION
from lite.runtime.loading import open_file

Pieces = list[bytes | memoryview]

_LONGEST_WAIT_SECONDS = 600
_DEFAULT_MEGABYTES = 4000
# The folder may be one of the user's own, whose other files are not ours to remove.
_ENTRY = re.compile(r"[0-9a-f]{64}\.lite")


def digest_of_settings(settings: object) -> hashlib._Hash:
    """The start of a key. Another version of Lite may convert the same model differently."""
    return hashlib.sha256(repr((lite.__version__, FORMAT_VERSION, settings)).encode())


@dataclass(frozen=True)
class Cache:
    """`setting` is a folder, "off", or None for the default. What is not `usable` is made again."""

    name: str
    setting: str | None
    usable: Callable[[ModelFile], object] = lambda file: True

    def converted(self, key: str, convert: Callable[[], Pieces]) -> ModelFile:
        if self.setting == "off":
            return open_file(b"".join(convert()))
        path = Path(self.setting or user_cache(self.name), f"{key}.lite")
        if file := self._intact(path):
            with suppress(OSError):  # A folder that is read-only serves just as well.
                os.utime(path)
            return file
        limit = self._limit_bytes()
        with _conversion_lock(path):
            file = self._intact(path) or self._stored(path, convert())
        _evict(path, limit)
        return file

    def _limit_bytes(self) -> float:
        variable = f"LITE_{self.name.upper()}_CACHE_MB"
        text = os.environ.get(variable) or str(_DEFAULT_MEGABYTES)
        if not re.fullmatch(r"\d+(\.\d+)?", text):
            raise LiteError(f"{variable} must be a number of megabytes, got {text!r}")
        return float(text) * 1e6

    def _intact(self, path: Path) -> ModelFile | None:
        try:
            file = open_file(path)
            file.verify_weights()
        except LiteError:
            return None
        return file if self.usable(file) else None

    def _stored(self, path: Path, pieces: Pieces) -> ModelFile:
        try:
            with atomic_write(path) as output:
                output.writelines(pieces)
            return open_file(path)
        except LiteError as error:
            warnings.warn(
                f"{error}. Every start will convert the model again: set"
                f" LITE_{self.name.upper()}_CACHE to a folder that can be written, or to off",
                stacklevel=1,
            )
            return open_file(b"".join(pieces))


def _evict(newest: Path, limit: float) -> None:
    """Removes what was used longest ago. A process that has a file mapped goes on using it."""
    entries = []
    for path in newest.parent.glob("*.lite"):
        with suppress(OSError):  # Another process may be evicting too.
            if _ENTRY.fullmatch(path.name):
                status = path.stat()
                entries.append((path == newest, status.st_mtime_ns, status.st_size, path))
    total = 0
    for is_newest, _, size, path in sorted(entries, reverse=True):
        total += size
        if total > limit and not is_newest:
            with suppress(OSError):
                path.unlink()


@contextmanager
def _conversion_lock(path: Path) -> Iterator[None]:
    """Workers that start together convert once. Writes are atomic, so the lock only saves work."""
    # Imported late: it takes longer than opening a cached model does.
    from filelock import FileLock

    lock = path.with_suffix(".lock")
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock, timeout=_LONGEST_WAIT_SECONDS))
            stack.callback(lock.unlink, missing_ok=True)
        yield
