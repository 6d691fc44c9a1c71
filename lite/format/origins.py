"""Which of the source's nodes each op stands for, if not just the one that it is named after.

Only tools read this, so it trails the graph's FlatBuffer, where no runtime looks. It is compressed
JSON, with a list of names for each op of each block of each entry point, and then a footer.
"""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Sequence

from lite.errors import LiteError
from lite.format import schema
from lite.format.header import FIELDS, HEADER_SIZE

Origins = Sequence[Sequence[Sequence[str]]]

_FOOTER, _MARK = struct.Struct("<I8s"), b"origins\n"
_MOST_BYTES = 1 << 26


def origins_trailer(entries: Sequence[Origins]) -> bytes:
    if not any(any(block) for blocks in entries for block in blocks):
        return b""
    packed = zlib.compress(json.dumps(entries).encode())
    return packed + _FOOTER.pack(len(packed), _MARK)


def read_origins(file: memoryview, entry: int, blocks: Sequence[schema.Block]) -> Origins:
    end = HEADER_SIZE + FIELDS.unpack_from(file)[3] - _FOOTER.size
    size, mark = _FOOTER.unpack_from(file, end)
    if mark != _MARK:
        return [[()] * len(block.ops) for block in blocks]
    try:
        found = json.loads(zlib.decompressobj().decompress(file[end - size : end], _MOST_BYTES))
        return [
            [list(map(str, names)) for names, _ in zip(own, block.ops, strict=True)]
            for own, block in zip(found[entry], blocks, strict=True)
        ]
    except (zlib.error, ValueError, TypeError, LookupError, RecursionError) as error:
        raise LiteError(f"the names of the source's nodes are damaged: {error}") from None
