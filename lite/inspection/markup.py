"""Builds a page as a tree, so that a name from a model can only ever be text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from lite.wording import plain

Content = Element | str


def tag(name: str, /, *items: Content, **attributes: str | float) -> Element:
    """In an attribute's name `_` stands for `-`, and `kind` for `class`."""
    element = Element(name)
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        element.set("class" if key == "kind" else key.replace("_", "-"), text)
    for item in items:
        if not isinstance(item, str):
            element.append(item)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + plain(item)
        else:
            element.text = (element.text or "") + plain(item)
    return element


def table(
    heads: Sequence[str],
    rows: Iterable[Sequence[Content]],
    numbers: int = 0,
    nodes: Iterable[int] = (),
) -> Element:
    """The last `numbers` columns are set flush right. `nodes` are those that the rows lead to."""

    def row(cell: str, items: Sequence[Content]) -> Element:
        kinds = ["text"] * (len(heads) - numbers) + ["number"] * numbers
        return tag("tr", *(tag(cell, x, kind=kind) for x, kind in zip(items, kinds, strict=True)))

    body = tag("tbody", *(row("td", items) for items in rows))
    for element, node in zip(body, nodes, strict=False):
        element.set("data-node", str(node))
    return tag("div", tag("table", tag("thead", row("th", heads)), body), kind="scrolls")
