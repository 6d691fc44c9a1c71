"""An ONNX model to convert, and the digests that identify it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import lite
from lite.format.header import FORMAT_VERSION

_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Source:
    """`path` names the model in errors, and its folder holds any external data."""

    content: bytes
    path: str
    passes: bool
    free_dimensions: Mapping[str, int]

    def key(self) -> str:
        """Differs whenever the converted file would, external data aside."""
        settings = self.passes, sorted(self.free_dimensions.items())
        digest = hashlib.sha256(repr((lite.__version__, FORMAT_VERSION, settings)).encode())
        digest.update(self.content)
        return digest.hexdigest()

    def data_digests(self, locations: Iterable[str]) -> dict[str, str]:
        return {name: _file_digest(Path(self.path).parent / name) for name in sorted(locations)}


def _file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    except OSError:
        return ""  # The importer names the cause.
    return digest.hexdigest()
