"""Small models for the runtime's tests, as the bytes of a .lite file."""

from functools import cache

import numpy as np

from lite import ops
from lite.convert import compile_graph
from lite.ir.graph import Graph, constant
from lite.ir.types import DType, TensorType
from lite.ops import Fn, Step
from lite.ops.panels import pack
from tests.support.op_cases import floats


def build(body, **inputs):
    """`body(add, *values)` returns the outputs by name. An input is a shape or (dtype, shape).

    Sizes that are given as the same string are free, and must agree.
    """
    graph = Graph()
    values = []
    for name, spec in inputs.items():
        dtype, shape = spec if spec and isinstance(spec[0], DType) else (DType.FLOAT32, spec)
        sizes = [graph.new_symbol(size, 4).dim if isinstance(size, str) else size for size in shape]
        values.append(graph.add_input(name, TensorType(dtype, tuple(sizes))))

    def add(param, *operands, name=""):
        value = graph.add(param, operands, name).output
        value.name = name
        return value

    for name, value in body(add, *values).items():
        graph.add_output(name, value)
    return compile_graph(graph, passes=False)


def function(fn, count=1):
    return ops.ElementwiseParam((Step(fn, tuple(range(count))),))


@cache
def negation():
    return build(lambda add, x: {"y": add(function(Fn.NEG), x)}, x=("n", 3))


@cache
def classifier():
    """Takes x, an Nx3xHxW image, and gives `scores` [N, 5] and `features` [N, H x W, 8]."""
    rng = np.random.default_rng(0)

    def body(add, x):
        batch, _, height, width = x.shape
        window = ops.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
        filters = constant(pack(floats(rng, 1, 27, 8)), "filters")
        x = add(ops.TransposeParam((0, 2, 3, 1)), x, name="to_nhwc")
        x = add(ops.ConvParam(window, 8), x, filters, name="conv")
        x = add(function(Fn.TANH), x, name="tanh")
        features = add(ops.ReshapeParam((batch, height * width, 8)), x, name="flat")
        x = add(ops.ReduceParam(ops.ReduceKind.MEAN, (1,)), features, name="mean")
        x = add(ops.ReshapeParam((batch, 8)), x, name="squeeze")
        x = add(ops.DenseParam(5), x, constant(pack(floats(rng, 8, 5)), "head"), name="dense")
        return {"scores": add(ops.SoftmaxParam(1), x, name="softmax"), "features": features}

    return build(body, x=("n", 3, "h", "w"))


def images(batch=2, height=6, width=7, seed=0):
    return {"x": floats(np.random.default_rng(seed), batch, 3, height, width)}


def assert_same(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], name, strict=True)


def assert_close(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        assert actual[name].shape == expected[name].shape
        np.testing.assert_allclose(actual[name], expected[name], 2e-5, 2e-5, err_msg=name)
