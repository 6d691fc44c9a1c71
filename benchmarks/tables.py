"""Markdown tables, which the benchmarks print and the docs keep."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def digits(number: float) -> str:
    """Three significant digits, with no exponent."""
    return np.format_float_positional(number, 3, fractional=False, trim="-")


def leads_cell(leads: Iterable[float]) -> str:
    return ", ".join(f"{lead:.2f}x" for lead in leads)
