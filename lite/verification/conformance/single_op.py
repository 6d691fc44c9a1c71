"""One op as a model of its own, and how closely its results must match the reference's."""

from __future__ import annotations

import numpy as np

from lite.convert import compile_graph
from lite.ir.graph import Graph, constant
from lite.ir.types import Array, TensorType
from lite.verification.conformance.op_cases import Case

FLOAT32_TOLERANCE = 2e-5


def compile_case(case: Case) -> bytes:
    """Its inputs are named x0, x1 and so on, by their position among the op's."""
    graph = Graph()
    values = [
        constant(array) if i in case.constants else graph.add_input(f"x{i}", TensorType.of(array))
        for i, array in enumerate(case.inputs)
    ]
    for i, value in enumerate(graph.add(case.param, values).outputs):
        graph.add_output(f"y{i or ''}", value)
    return compile_graph(graph, passes=False)


def describe_case(case: Case) -> str:
    return f"{case.param} on {[str(TensorType.of(array)) for array in case.inputs]}"


def mismatch(actual: Array, expected: Array, tolerance: float = FLOAT32_TOLERANCE) -> str | None:
    """A float may be off by `tolerance` times the sum of its size and the typical one, or 1."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"it gives {TensorType.of(actual)}, not {TensorType.of(expected)}"
    if expected.dtype.kind == "f":
        finite = np.abs(expected[np.isfinite(expected)], dtype=np.float64)
        typical = max(finite.mean() if finite.size else 0, 1)
        is_right = np.isclose(actual, expected, tolerance, tolerance * typical, equal_nan=True)
    else:
        is_right = actual == expected
    wrong = np.flatnonzero(~is_right)
    if not wrong.size:
        return None
    first = wrong[0]
    return (
        f"{wrong.size} of {expected.size} elements are wrong:"
        f" number {first} is {actual.flat[first]}, not {expected.flat[first]}"
    )
