"""Takes and gives the types that the runtime holds as others, such as bfloat16 and strings."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lite.errors import LiteError
from lite.format.encodings import CARRIERS, STRING, Encodings
from lite.ir.types import Array


class Codec:
    """An input may also be given as the file holds it."""

    @classmethod
    def of(cls, attachments: Mapping[str, memoryview]) -> Codec | None:
        encodings = Encodings.from_attachments(attachments)
        return cls(encodings) if encodings.inputs or encodings.outputs else None

    def __init__(self, encodings: Encodings) -> None:
        self._encodings = encodings
        self._strings = np.array(self._encodings.strings, str)
        self._indices = {text: index for index, text in enumerate(self._encodings.strings)}

    def run(self, run: Callable[[Any], dict[str, Array]], feeds: Any) -> dict[str, Array]:
        unknown: dict[str, int] = {}
        for name, encoding in self._encodings.inputs.items():
            if name in feeds:
                feeds = {**feeds, name: self._encoded(name, feeds[name], encoding, unknown)}
        outputs = run(feeds)
        for name in self._encodings.outputs.keys() & outputs.keys():
            outputs[name] = self._decoded(name, outputs[name], unknown)
        return outputs

    def _encoded(self, name: str, value: Any, encoding: str, unknown: dict[str, int]) -> Any:
        if encoding != STRING:
            is_narrow = isinstance(value, np.ndarray | np.generic) and value.dtype.name == encoding
            return value.astype(CARRIERS[encoding]) if is_narrow else value
        if getattr(value, "dtype", None) == np.int64:
            return value
        texts, known = np.asarray(value, object), self._indices
        if not all(isinstance(text, str) for text in texts.flat):
            raise LiteError(f"input {name!r} takes strings")
        indices = [
            known[text] if text in known else unknown.setdefault(text, len(known) + len(unknown))
            for text in texts.flat
        ]
        return np.array(indices, np.int64).reshape(texts.shape)

    def _decoded(self, name: str, array: Array, unknown: Mapping[str, int]) -> Array:
        if (encoding := self._encodings.outputs[name]) != STRING:
            return array.astype(_short_type(encoding))
        strings = np.append(self._strings, list(unknown)) if unknown else self._strings
        try:
            return np.asarray(strings[array])
        except IndexError:
            raise LiteError(f"output {name!r} holds an index that no string has") from None


def _short_type(name: str) -> Any:
    try:
        return getattr(importlib.import_module("ml_dtypes"), name)
    except ImportError as error:  # The slim package does not install it.
        raise LiteError(
            f"an output of {name} needs ml_dtypes. Run: pip install ml_dtypes"
        ) from error
