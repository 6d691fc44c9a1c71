"""One self-contained page on a model. It fetches nothing, and only its own script can run."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

from lite.inspection.graph_view import GraphView
from lite.inspection.markup import table, tag
from lite.inspection.plots import memory_plot, roofline_plot
from lite.inspection.summary import Summary
from lite.wording import byte_size, count_text

_SLOWEST = 20
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{}'"


class Profile(NamedTuple):
    """Rows as in `lite bench --profile --json`, and the first target's peaks if it has them."""

    ops: Sequence[Mapping[str, Any]]
    gflops: float | None
    gbytes_per_s: float | None


def _overview(summary: Summary) -> Iterator[Element]:
    figures = {
        "file": byte_size(summary.file_bytes),
        "weights": byte_size(sum(summary.weight_bytes.values())),
        "ops": summary.op_text(),
        "multiply-adds": count_text(summary.multiply_adds),
        "arena": byte_size(summary.arena_bytes),
    }
    yield tag("dl", *(tag("div", tag("dt", key), tag("dd", figures[key])) for key in figures))
    heads, *rows = summary.interface_rows()
    yield tag("div", table(heads, rows), kind="wraps")
    yield from (tag("p", f"The {key} are {names}.") for key, names in summary.content_rows())
    if summary.metadata:
        entries = table(("key", "value"), summary.metadata.items())
        yield tag("details", tag("summary", "Metadata"), entries)


def _profile(profile: Profile, graph: GraphView) -> Iterator[Element]:
    total = sum(op["ms"] for op in profile.ops)
    with_flops = [op for op in graph.timings() if op["flops"]]
    yield tag("p", f"The kernels took {total:.3f} ms on the machine that wrote this page.")
    if with_flops and profile.gflops and profile.gbytes_per_s:
        yield roofline_plot(with_flops, profile.gflops, profile.gbytes_per_s)
        caption = (
            f"The roof is the measured {profile.gflops:.0f} GFLOP/s, and {profile.gbytes_per_s:.0f}"
            " GB/s from main memory. A larger dot takes more time. Winograd's method, or data"
            " that stays in a cache, can put a dot above the roof."
        )
        yield tag("p", caption, kind="quiet")
    slowest = sorted(graph.timings(), key=lambda op: -op["ms"])[:_SLOWEST]
    rows = [
        (
            op["title"],
            op["name"],
            op["kernel"],
            f"{op['ms']:.3f}",
            f"{op['share']:.1%}",
            f"{op['gflops']:.1f}" if op["flops"] else "",
            f"{op['gbytes_per_s']:.1f}",
        )
        for op in slowest
    ]
    heads = "slowest ops", "name", "kernel", "ms", "share", "GFLOP/s", "GB/s"
    yield table(heads, rows, 4, (op["node"] for op in slowest))


def _memory(summary: Summary, graph: GraphView) -> Iterator[Element]:
    if not summary.arena_bytes:
        yield tag("p", "This model needs no arena.")
        return
    yield memory_plot(summary, graph)
    caption = "A box is a buffer: when it is in use, and where in the arena. A click finds its op."
    yield tag("p", caption, kind="quiet")


def render(title: str, summary: Summary, profile: Profile) -> bytes:
    graph = GraphView(summary, profile.ops)
    style, script = tag("style"), tag("script", type="module")
    style.text, script.text = (
        resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.css", "viewer.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.text.encode()).digest()).decode()
    nodes = tag("script", type="application/json", id="nodes")
    # With no `<`, no name can end the element.
    nodes.text = json.dumps(graph.data(), separators=(",", ":")).replace("<", "\\u003c")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY.format(digest)),
        tag("title", title),
        style,
        nodes,
        script,
    )
    body = tag(
        "body",
        tag("h1", title),
        *_overview(summary),
        tag("section", tag("h2", "Graph"), *graph.elements(), id="graph"),
        tag("section", tag("h2", "Profile"), *_profile(profile, graph), id="profile"),
        tag("section", tag("h2", "Memory plan"), *_memory(summary, graph), id="memory"),
    )
    page = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!doctype html>\n{page}\n".encode()
