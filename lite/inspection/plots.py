"""The memory plan over time, and the roofline."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from lite.inspection.graph_view import GraphView
from lite.inspection.markup import tag
from lite.inspection.summary import Summary
from lite.wording import byte_size

_WIDTH, _HEIGHT = 960, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 72, 940, 12, 296
_COLOURS = 6

Scale = Callable[[float], float]
Ticks = Iterable[tuple[float, str]]


def _scale(low: float, high: float, start: int, end: int, curve: Scale = float) -> Scale:
    return lambda at: start + (end - start) * (curve(at) - curve(low)) / (curve(high) - curve(low))


def _plot(title: str, across: str, xs: Ticks, ys: Ticks, marks: Iterable[Element]) -> Element:
    frame = [tag("text", across, x=(_LEFT + _RIGHT) // 2, y=_HEIGHT - 6, text_anchor="middle")]
    for x, label in xs:
        frame.append(tag("line", x1=x, x2=x, y1=_TOP, y2=_BOTTOM))
        frame.append(tag("text", label, x=x, y=_BOTTOM + 18, text_anchor="middle"))
    for y, label in ys:
        frame.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
        frame.append(tag("text", label, x=_LEFT - 8, y=y + 4, text_anchor="end"))
    box = f"0 0 {_WIDTH} {_HEIGHT}"
    return tag("svg", *frame, *marks, viewBox=box, role="img", aria_label=title, kind="plot")


def memory_plot(summary: Summary, graph: GraphView) -> Element:
    steps = max(summary.op_count, 1)
    top = summary.arena_bytes
    x, y = _scale(0.5, steps + 0.5, _LEFT, _RIGHT), _scale(0, top, _BOTTOM, _TOP)
    marks = []
    for index, buffer in enumerate(summary.buffers):
        lifetime = graph.lifetime(buffer.first, buffer.last)
        note = tag("title", f"{buffer.name}: {byte_size(buffer.nbytes)}, {lifetime}")
        left, right = x(graph.number_at(buffer.first) - 0.5), x(graph.number_at(buffer.last) + 0.5)
        upper = y(buffer.offset + buffer.nbytes)
        size = {"width": right - left, "height": max(y(buffer.offset) - upper, 1.0)}
        kind, maker = f"c{index % _COLOURS}", graph.first_op + buffer.first
        marks.append(tag("rect", note, x=left, y=upper, **size, kind=kind, data_node=maker))
    xs = [(x(step), str(step)) for step in range(1, steps + 1, math.ceil(steps / 10))]
    ys = [(y(top * part / 4), byte_size(top * part // 4)) for part in range(5)]
    return _plot("The memory plan", "ops, in running order", xs, ys, marks)


def roofline_plot(ops: Sequence[Mapping[str, Any]], gflops: float, gbytes: float) -> Element:
    """`ops` are profile rows that do arithmetic. The roof is at `gflops` and `gbytes` a second."""
    ridge = gflops / gbytes
    densities = [op["flops"] / op["bytes"] for op in ops]

    def decades(values: Sequence[float]) -> list[float]:
        low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
        return [10.0**power for power in range(low, high + 1)]

    across = decades([*densities, ridge])
    up = decades([*(op["gflops"] for op in ops), gflops, across[0] * gbytes])
    x = _scale(across[0], across[-1], _LEFT, _RIGHT, math.log10)
    y = _scale(up[0], up[-1], _BOTTOM, _TOP, math.log10)
    roof = f"M{_LEFT} {y(across[0] * gbytes):.1f}L{x(ridge):.1f} {y(gflops):.1f}H{_RIGHT}"
    marks = [tag("path", d=roof, kind="roof")]
    for op, density in zip(ops, densities, strict=True):
        note = f"{op['title']}, {op['name']}: {op['ms']:.3f} ms, {op['gflops']:.1f} GFLOP/s"
        place = {"cx": x(density), "cy": y(op["gflops"]), "r": 3 + 22 * math.sqrt(op["share"])}
        marks.append(tag("circle", tag("title", note), **place, kind="c0", data_node=op["node"]))
    xs, ys = [(x(at), f"{at:g}") for at in across], [(y(at), f"{at:g}") for at in up]
    return _plot("The roofline", "GFLOP/s against operations per byte", xs, ys, marks)
