"""Draws a race: each engine's run time as a multiple of Lite's, a panel for each thread count."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

from lite.inspection.markup import tag

Rows = Mapping[str, Mapping[str, Mapping[str, float]]]  # By model, engine and measure.

_COLOURS = "#1f6feb", "#8c959f", "#d4a72c", "#57ab5a"
_NAMES, _PANEL, _TOP, _BAR, _GAP = 110, 360, 56, 11, 12


def _panel(rows: Rows, engines: Sequence[str], left: int) -> Iterator[Element]:
    times = [
        {engine: row[engine]["run_ms"] / row["lite"]["run_ms"] for engine in row}
        for row in rows.values()
    ]
    unit = (_PANEL - 50) / max(max(row.values()) for row in times)
    for number, row in enumerate(times):
        for place, engine in enumerate(engines):
            if engine in row:
                y, width = _top_of(number, engines) + place * _BAR, row[engine] * unit
                yield tag("rect", x=left, y=y, width=width, height=_BAR - 1, fill=_COLOURS[place])
                yield tag("text", f"{row[engine]:.2f}", x=left + width + 4, y=y + 9, font_size=10)


def _top_of(number: int, engines: Sequence[str]) -> int:
    return _TOP + number * (len(engines) * _BAR + _GAP)


def chart(results: Mapping[int, Rows], engines: Sequence[str]) -> str:
    models = list(next(iter(results.values())))
    width, height = _NAMES + _PANEL * len(results), _top_of(len(models), engines)
    parts = [tag("rect", width=width, height=height, fill="white")]
    for place, engine in enumerate(engines):
        x = _NAMES + 110 * place
        parts.append(tag("rect", x=x, y=10, width=10, height=10, fill=_COLOURS[place]))
        parts.append(tag("text", engine, x=x + 14, y=19))
    for number, name in enumerate(models):
        parts.append(tag("text", name, x=8, y=_top_of(number, engines) + 2 * _BAR))
    for number, (threads, rows) in enumerate(results.items()):
        left = _NAMES + number * _PANEL
        title = f"{threads} thread{'s' * (threads > 1)}: time over Lite's"
        parts += [
            tag("text", title, x=left, y=44, font_weight="bold"),
            *_panel(rows, engines, left),
        ]
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {width} {height}"}
    drawing = tag("svg", *parts, **frame, width=width, font_family="sans-serif", font_size=12)
    return tostring(drawing, "unicode") + "\n"
