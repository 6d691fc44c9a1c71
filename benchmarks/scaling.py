"""How conversion time grows with the graph: `python -m benchmarks.scaling`.

Each kind of graph is converted at a tenth of `--nodes` and at all of it. Times are CPU seconds.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import lite

_WIDTH = 8


class Net:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.members: list[str] = []
        self._rng = np.random.default_rng(0)

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name

    def constant(self, data: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.array(data), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape: int) -> str:
        return self.constant(self._rng.random(shape, np.float32))

    def dense(self, x: str) -> str:
        return self.op("Add", self.op("MatMul", x, self.weights(_WIDTH, _WIDTH)), self.weights(1))


def residual(net: Net, x: str) -> str:
    y = net.op("Conv", x, net.weights(_WIDTH, _WIDTH, 3, 3), pads=[1] * 4)
    y = net.op("BatchNormalization", y, *(net.weights(_WIDTH) for _ in range(4)))
    return net.op("Relu", net.op("Add", x, y))


def transformer(net: Net, x: str) -> str:
    centred = net.op("Sub", x, net.op("ReduceMean", x, axes=[-1]))
    variance = net.op("ReduceMean", net.op("Mul", centred, centred), axes=[-1])
    normal = net.op("Div", centred, net.op("Sqrt", net.op("Add", variance, net.weights())))
    q, k, v = (net.dense(normal) for _ in range(3))
    scores = net.op("MatMul", q, net.op("Transpose", k, perm=[0, 1, 3, 2]))
    mixed = net.op("MatMul", net.op("Softmax", scores), v)
    return net.op("Add", x, net.dense(net.op("Reshape", mixed, net.op("Shape", x))))


def elementwise(net: Net, x: str) -> str:
    return net.op("Tanh", net.op("Mul", net.op("Add", x, net.weights(_WIDTH)), x))


def integers(net: Net, x: str) -> str:
    """Small integer tensors, which might be shapes but come from data."""
    if x == "x":
        x = net.op("Cast", net.op("ReduceSum", x), to=TensorProto.INT64)
    return net.op("Abs", net.op("Sub", x, net.constant(3)))


def ensemble(net: Net, x: str) -> str:
    """Every member reads the input, and all their results are alive at the end."""
    net.members.append(net.op("Softmax", net.op("Relu", net.dense("x"))))
    return x


def branches(net: Net, x: str) -> str:
    def body(op_type: str) -> onnx.GraphProto:
        name = f"{op_type}{len(net.nodes)}"
        step, output = (
            helper.make_node(op_type, [x], [name]),
            helper.make_empty_tensor_value_info(name),
        )
        return helper.make_graph([step], name, [], [output])

    is_positive = net.op("Greater", net.op("ReduceSum", x, keepdims=0), net.weights())
    return net.op("If", is_positive, then_branch=body("Sin"), else_branch=body("Cos"))


Block = Callable[[Net, str], str]
BLOCKS = {
    block.__name__: block
    for block in (residual, transformer, elementwise, integers, ensemble, branches)
}


def build(block: Block, nodes: int) -> onnx.ModelProto:
    net, x = Net(), "x"
    while len(net.nodes) < nodes:
        x = block(net, x)
    y = net.op("Concat", x, *net.members, axis=0)
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", _WIDTH, "rows", _WIDTH])
    result = helper.make_empty_tensor_value_info(y)
    graph = helper.make_graph(net.nodes, "graph", [given], [result], net.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def seconds_to_convert(block: Block, nodes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(build(block, nodes), source := Path(folder, "model.onnx"))
        start = time.process_time()
        lite.optimize(source, source.with_suffix(".lite"))
        return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=50_000)
    parser.add_argument("--graphs", nargs="+", choices=BLOCKS, default=BLOCKS)
    options = parser.parse_args()
    sizes = options.nodes // 10, options.nodes
    print(f"| graph | {sizes[0]} nodes, s | {sizes[1]} nodes, s | ratio |\n|{' --- |' * 4}")
    for name in options.graphs:
        seconds_to_convert(BLOCKS[name], 10)  # Imports, and fills caches.
        small, large = (seconds_to_convert(BLOCKS[name], size) for size in sizes)
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
