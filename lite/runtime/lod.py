"""LoD: sequences stacked along axis 0, and the offsets at which they start.

Each level of a tensor's offsets is an ordinary int64 input or output of the model, after all the
others. Those of `words` are `words@lod0`, `words@lod1` and so on, outermost first.
"""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from lite.errors import LiteError

Lod = list[list[int]]
Item = TypeVar("Item")


def offsets_name(name: str, level: int) -> str:
    return f"{name}@lod{level}"


def is_offsets_name(name: str) -> bool:
    return re.search(r"@lod\d+$", name) is not None


def levels_of(name: str, items: Mapping[str, Item]) -> list[Item]:
    """The items that stand for the offsets of the tensor `name`."""
    names = (offsets_name(name, level) for level in itertools.count())
    return [items[each] for each in itertools.takewhile(items.__contains__, names)]


def clean_lod(name: str, lod: Iterable[Iterable[int]]) -> Lod:
    """Checks all that can be told without the tensor's row count, which the model checks."""
    try:
        levels = [list(map(operator.index, level)) for level in lod]
    except TypeError:
        raise LiteError(
            f"input {name!r}: a LoD is a list of lists of offsets, such as [[0, 12, 40]]"
        ) from None
    for level in levels:
        if level[:1] != [0] or level != sorted(level):
            raise LiteError(
                f"input {name!r}: offsets must ascend from 0, got {level}."
                " For lengths 12 and 28, give [[0, 12, 40]]"
            )
    for outer, inner in itertools.pairwise(levels):
        if outer[-1] != len(inner) - 1:
            raise LiteError(
                f"input {name!r}: a level ends at {outer[-1]},"
                f" but the next holds {len(inner) - 1} sequences"
            )
    return levels
