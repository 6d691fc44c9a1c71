"""What a command has to say, for programs and for people."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from lite.wording import plain


@dataclass(frozen=True)
class Report:
    data: dict[str, Any]
    lines: list[str]
    failed: bool = False


def table(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
