"""Values, nodes and graphs. A graph's nodes are always in an order that can be run."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lite.ir.conditions import Condition, collecting
from lite.ir.dims import Symbol
from lite.ir.entry_point import EntryPoint
from lite.ir.op import OpDef, op_of
from lite.ir.types import Array, DType, Grid, Shape, TensorType


@dataclass(eq=False, repr=False)
class Value:
    """A tensor: a graph input, a constant (it has `data`) or a node's output."""

    type: TensorType
    name: str = ""
    data: Array | None = None
    producer: Node | None = None
    users: dict[Node, None] = field(default_factory=dict)
    is_output: bool = False
    # The constants, itself included, that the file stores as one for as long as none changes.
    sharers: Sequence[Value] = ()

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def rank(self) -> int:
        return self.type.rank

    @property
    def is_private(self) -> bool:
        """Whether a single node needs it, so that a rewrite of that node may absorb it."""
        return len(self.users) == 1 and not self.is_output and not self.sharers

    def __repr__(self) -> str:
        return f"{self.name or '_'}: {self.type}"


def constant(data: Array, name: str = "", quantization: Grid | None = None) -> Value:
    # Read-only, since any number of nodes may share it.
    view = np.asarray(data).view()
    view.flags.writeable = False
    return Value(TensorType(DType.of(view.dtype), view.shape, quantization), name, view)


def moved_constant(x: Value, move: Callable[[Array], Array], name: str = "") -> Value:
    """The constant `x` with its elements rearranged, and still as quantized as it was."""
    assert x.data is not None
    grid = x.type.quantization
    return constant(move(x.data), name, grid and grid.moved(x.data.shape, move))


@dataclass(eq=False, repr=False)
class Node:
    op: OpDef
    param: Any
    inputs: list[Value]
    outputs: list[Value]
    name: str
    branches: tuple[Graph, ...] = ()
    binds: tuple[Symbol, ...] = ()
    removed: bool = False
    # Its index in its graph's nodes when it was last added. See `Graph.has`.
    position: int = 0
    # The names of the nodes that rewrites have replaced with it, in order.
    origins: tuple[str, ...] = ()

    @property
    def output(self) -> Value:
        (only,) = self.outputs
        return only

    @property
    def is_needed(self) -> bool:
        is_read = any(out.users or out.is_output for out in self.outputs)
        return bool(self.binds) or is_read or self.has_checks or self.op.has_effect

    @property
    def has_checks(self) -> bool:
        """Its branches' demands hold even if only the shapes of its results are read."""
        return any(block.conditions for branch in self.branches for block in branch.walk())

    def __repr__(self) -> str:
        return f"{self.outputs} = {self.op.name}({self.inputs})"


class Graph:
    """A model, or one branch of an `if`. A branch's inputs stand for the values it captures."""

    def __init__(self, parent: Graph | None = None) -> None:
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.nodes: list[Node] = []
        self.conditions: dict[Condition, None] = {}
        self.output_names: list[str] = []
        self.metadata: dict[str, str] = {}
        # Named bytes for whatever uses the model. The file holds those of its first entry point.
        self.attachments: dict[str, bytes] = {}
        self.entry = EntryPoint()
        self.source_op_count = 0
        # What rules have worked out during one sweep, each under a key of its own.
        self.memo: dict[object, Any] = {}
        self._symbol_ids: Iterator[int] = parent._symbol_ids if parent else itertools.count()

    def new_symbol(self, label: str = "", typical: int = 1, signed: bool = False) -> Symbol:
        return Symbol(next(self._symbol_ids), label, typical, signed)

    def add_input(self, name: str, type: TensorType) -> Value:
        self.inputs.append(Value(type, name))
        return self.inputs[-1]

    def add_output(self, name: str, value: Value) -> None:
        value.is_output = True
        self.outputs.append(value)
        self.output_names.append(name)

    def add(self, param: object, inputs: Sequence[Value], name: str = "") -> Node:
        """Appends the op that `param` belongs to, with the types that its shape rule gives."""
        op = op_of(param)
        name = name or op.name
        with collecting(self.conditions, name):
            types = op.infer(param, *(value.type for value in inputs))
        return self.add_typed(param, inputs, types, name)

    def add_typed(
        self, param: object, inputs: Sequence[Value], types: Sequence[TensorType], name: str
    ) -> Node:
        node = Node(op_of(param), param, list(inputs), [], name)
        node.outputs = [Value(type, producer=node) for type in types]
        for value in inputs:
            value.users[node] = None
        self.append(node)
        return node

    def append(self, node: Node) -> None:
        node.position = len(self.nodes)
        self.nodes.append(node)

    def has(self, node: Node) -> bool:
        """During a sweep: whether the node comes before the one in hand."""
        return node.position < len(self.nodes) and self.nodes[node.position] is node

    def replace(self, old: Value, new: Value) -> None:
        """Makes everything that reads `old` read `new`."""
        for user in old.users:
            user.inputs = [new if value is old else value for value in user.inputs]
            new.users[user] = None
        old.users = {}
        new.name = new.name or old.name
        if old.is_output:
            self.outputs = [new if value is old else value for value in self.outputs]
            old.is_output, new.is_output = False, True

    def release(self, node: Node) -> list[Node]:
        """Marks `node` removed if nothing needs it, and so on up its inputs. Gives those."""
        pending, removed = [node], []
        while pending:
            node = pending.pop()
            if node.removed or node.is_needed:
                continue
            node.removed = True
            removed.append(node)
            for value in node.inputs:
                value.users.pop(node, None)
                if value.producer:
                    pending.append(value.producer)
            # A node and its results refer to each other, and would keep its weights in memory.
            node.inputs = []
        return removed

    def remove_dead_nodes(self) -> None:
        for node in reversed(self.nodes):
            self.release(node)
        self.nodes = [node for node in self.nodes if not node.removed]

    def discard(self) -> None:
        """Frees its constants now. Its nodes refer to each other, and so wait for the collector."""
        for block in list(self.walk()):
            for node in block.nodes:
                for value in node.inputs:
                    value.data = None

    def walk(self) -> Iterator[Graph]:
        """This graph, then every branch below it."""
        yield self
        for node in self.nodes:
            for branch in node.branches:
                yield from branch.walk()
