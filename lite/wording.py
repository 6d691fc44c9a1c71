"""How reports spell names, sizes and shapes."""

from __future__ import annotations

from collections.abc import Iterable

_SCALES = ("G", 10**9), ("M", 10**6), ("k", 10**3)


def plain(text: str) -> str:
    """One line in which nothing, such as a name from a model, can command the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def count_text(count: int, unit: str = "") -> str:
    for prefix, scale in _SCALES:
        if count >= scale:
            return f"{count / scale:.1f} {prefix}{unit}"
    return f"{count} {unit}".rstrip()


def byte_size(count: int) -> str:
    return count_text(count, "B")


def shape_text(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"
