"""The graph: its nodes as data for `viewer.js`, and the same as a list."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

from lite.inspection.markup import Content, table, tag
from lite.inspection.summary import OpInfo, Summary, TensorInfo, ValueInfo
from lite.wording import byte_size, count_text, plain, shape_text

Timing = Mapping[str, Any]
# A key, its text, and the node that it leads to.
Fact = tuple[str, str, int | None]

_HELP = (
    "Click an op for its params, source nodes, kernel, time and buffers. A bar shows an op's time."
    " Drag or scroll to move, and pinch or hold Ctrl to zoom. The arrow keys follow the edges."
)


@dataclass
class Node:
    """An op, or an end of the graph. As in the text report, views are not numbered."""

    role: str
    name: str
    tensors: Sequence[TensorInfo]
    reads: Sequence[int] = ()
    writes: Sequence[int] = ()
    op: OpInfo | None = None
    number: int = 0
    timing: Timing = field(default_factory=dict)

    @property
    def title(self) -> str:
        if self.op is None:
            return self.name
        return f"{self.number}. {self.op.type}" if self.number else f"{self.op.type} (view)"

    @property
    def shapes(self) -> str:
        return ", ".join(shape_text(tensor.sizes) for tensor in self.tensors)


class GraphView:
    """`timings` are the profile's rows, in order, without the ops that did not run."""

    def __init__(self, summary: Summary, timings: Sequence[Timing]) -> None:
        self.nodes = list(_sources(summary))
        self.first_op, number = len(self.nodes), 0
        pending = [row for row in reversed(timings) if row["type"] != "copy"]
        for op in summary.ops:
            number += (is_counted := op.kernel != "view")
            node = Node("op", op.name, op.outputs, op.reads, op.writes, op, number * is_counted)
            if pending and (pending[-1]["name"], pending[-1]["type"]) == (op.name, op.type):
                node.timing = pending.pop()
            self.nodes.append(node)
        self.nodes += _sinks(summary)
        self._makers = {value: at for at, node in enumerate(self.nodes) for value in node.writes}
        self._buffers = {buffer.value: buffer for buffer in summary.buffers}
        self._readers: dict[int, dict[int, None]] = {}
        for at, node in enumerate(self.nodes):
            for value in node.reads:
                self._readers.setdefault(value, {})[at] = None

    def data(self) -> list[dict[str, Any]]:
        items, owners = [], list[int]()
        for at, node in enumerate(self.nodes):
            depth = node.op.depth if node.op else 0
            del owners[depth:]
            reads = {self._makers.get(value, at) for value in node.reads} - {at}
            if owners and max(reads, default=0) < owners[-1]:
                reads.add(owners[-1])  # A branch hangs below its `if` or its loop.
            facts = [
                (heading, [(plain(key), plain(text), target) for key, text, target in rows])
                for heading, rows in self._sections(node, owners[-1] if owners else None)
                if rows
            ]
            op, owners = node.op, [*owners, at]
            words = [op.name, op.kernel, *op.links, *op.source_nodes] if op else [node.role]
            words += [tensor.name for tensor in (*node.tensors, *(op.inputs if op else ()))]
            items.append(
                {
                    "title": plain(node.title),
                    "name": plain(node.name),
                    "note": node.shapes if op else f"{node.role} {node.shapes}",
                    "type": op.type if op else "",
                    "number": node.number,
                    "depth": depth,
                    "share": node.timing.get("share", 0),
                    "reads": sorted(each for each in reads if each < at),
                    "keywords": list(map(plain, dict.fromkeys(words))),
                    "facts": facts,
                }
            )
        return items

    def timings(self) -> list[Timing]:
        """The profile's rows, each with its `node` and that one's `title`."""
        timed = ((at, node) for at, node in enumerate(self.nodes) if node.timing)
        return [{**node.timing, "node": at, "title": node.title} for at, node in timed]

    def _link(self, key: str, at: int) -> Fact:
        return key, self.nodes[at].title, at

    def _sections(self, node: Node, owner: int | None) -> Iterator[tuple[str, list[Fact]]]:
        if (op := node.op) is None:
            (tensor,) = node.tensors
            formula = f"{tensor.dtype}[{', '.join(map(str, tensor.shape))}]"
            yield node.role, [("type", formula, None), ("taken as", node.shapes, None)]
            makers = [self._makers[value] for value in node.reads if value in self._makers]
            yield "Edges", [*(self._link("from", at) for at in makers), *self._uses(node.writes)]
            return
        facts = {
            "name": op.name,
            "kernel": f"{op.kernel} on {op.target}",
            **_costs(op, node.timing),
        }
        inside = [] if owner is None else [self._link("inside", owner)]
        yield "Op", [*((key, text, None) for key, text in facts.items()), *inside]
        yield "Source nodes", [("", name, None) for name in op.source_nodes]
        yield "Params", [(key, text, None) for key, text in op.params.items()]
        inputs: list[Fact] = []
        for index, value in enumerate(op.inputs):
            inputs += self._value_facts(f"x{index}", value)
            inputs += (
                [self._link("", self._makers[value.value])] if value.value in self._makers else []
            )
        yield "Inputs", inputs
        outputs = [fact for value in op.outputs for fact in self._value_facts("y", value)]
        yield "Outputs", [*outputs, *self._uses(node.writes)]

    def _uses(self, values: Sequence[int]) -> list[Fact]:
        return [self._link("to", at) for value in values for at in self._readers.get(value, ())]

    def _value_facts(self, key: str, value: ValueInfo) -> list[Fact]:
        is_weight = value.storage == "constant"
        place = "in the weights" if is_weight else f"in the {value.storage}'s buffer"
        if buffer := self._buffers.get(value.owner):
            place = f"in the arena at {buffer.offset:,}, {self.lifetime(buffer.first, buffer.last)}"
        size = f"{value.dtype} {shape_text(value.sizes)}, {byte_size(value.nbytes)}"
        lines = [size, value.name, place + ", shared" * (value.owner != value.value)]
        return [(key if index == 0 else "", line, None) for index, line in enumerate(lines) if line]

    def number_at(self, position: int) -> int:
        """Of the op at that place in the summary's list, or for a view of the op before it."""
        earlier = (self.nodes[at] for at in range(self.first_op + position, -1, -1))
        return next((node.number for node in earlier if node.number), 1)

    def lifetime(self, first: int, last: int) -> str:
        return f"ops {self.number_at(first)} to {self.number_at(last)}"

    def elements(self) -> Iterator[Element]:
        yield tag(
            "div",
            tag("output", id="found"),
            tag("button", "\N{MINUS SIGN}", data_key="-", aria_label="Zoom out"),
            tag("output", id="zoom"),
            tag("button", "+", data_key="+", aria_label="Zoom in"),
            tag("button", "Fit", data_key="0"),
            kind="tools",
        )
        canvas = tag("canvas", id="canvas", tabindex=0, aria_label="The graph")
        yield tag(
            "div", canvas, tag("aside", tag("p", _HELP, kind="quiet"), id="panel"), kind="graph"
        )
        heads = "op", "name", "kernel", "result", "weights", "multiply-adds"
        listed = table(heads, map(_cells, self.nodes), 2, range(len(self.nodes)))
        yield tag("details", tag("summary", "The same, as a list in running order"), listed)


def _costs(op: OpInfo, timing: Timing) -> dict[str, str]:
    costs = {}
    if timing:
        costs["time"] = f"{timing['ms']:.4f} ms, {timing['share']:.1%} of the run"
        rates = [f"{timing['gflops']:.1f} GFLOP/s"] if timing["flops"] else []
        costs["speed"] = ", ".join([*rates, f"{timing['gbytes_per_s']:.1f} GB/s"])
    if op.multiply_adds:
        costs["work"] = f"{count_text(op.multiply_adds)} multiply-adds"
    return costs


def _cells(node: Node) -> list[Content]:
    if (op := node.op) is None:
        return [tag("i", node.role), node.name, "", node.shapes, "", ""]
    layers = tag("span", f" {' > '.join(op.links)}", kind="quiet")
    return [
        tag("span", tag("b", node.title), layers, style=f"padding-left:{op.depth * 1.5}em"),
        op.name,
        f"{op.target}: {op.kernel}",
        node.shapes,
        byte_size(op.weight_bytes) if op.weight_bytes else "",
        count_text(op.multiply_adds) if op.multiply_adds else "",
    ]


def _sources(summary: Summary) -> Iterator[Node]:
    for tensor, value in zip(summary.inputs, summary.input_values, strict=True):
        yield Node("input", tensor.name, [tensor], writes=[value])
    for state in summary.states:
        if state.read_value is not None:
            yield Node("state", state.name, [state], writes=[state.read_value])


def _sinks(summary: Summary) -> Iterator[Node]:
    for tensor, value in zip(summary.outputs, summary.output_values, strict=True):
        yield Node("output", tensor.name, [tensor], reads=[value])
    for state in summary.states:
        if state.written_value is not None:
            yield Node("next state", state.name, [state], reads=[state.written_value])
