"""Checks one kernel against `reference`, and times it."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence

import numpy as np

from lite.backends import Backend
from lite.errors import LiteError
from lite.ir.op import op_of
from lite.ir.types import Array, TensorType
from lite.kernels import reference
from lite.kernels.measure.costs import Cost, cost_of
from lite.kernels.measure.workloads import Call
from lite.kernels.standalone import StandaloneKernel, make_kernel

# The largest error allowed in any element, as a share of the largest expected value.
_TOLERANCES = {"float32": 1e-4}
_LOW_PRECISION_TOLERANCE = 2e-2
_SHORTEST_LAP = 2e-4


def checked_kernel(call: Call, backend: Backend) -> tuple[StandaloneKernel, Cost]:
    """The kernel, ready to run again, once it has given the reference's results."""
    kernel = make_kernel(op_of(call.param).name, backend)
    kernel.set_param(call.param)
    kernel.set_inputs(*call.inputs, constants=call.constants)
    kernel.launch()
    expected = reference.evaluate(call.param, *call.inputs)
    tolerance = _TOLERANCES.get(backend.place.precision, _LOW_PRECISION_TOLERANCE)
    for output, right in zip(kernel.outputs, expected, strict=True):
        allowed = tolerance * np.abs(right).max(initial=0) if right.dtype.kind == "f" else 0
        if not np.allclose(output.to_numpy(), right, rtol=0, atol=allowed):
            raise LiteError(
                f"kernel {kernel.name} on {backend.place.label} disagrees with reference"
            )
    return kernel, cost_of(call.param, _types(call.inputs), _types(expected))


def seconds_per_run(kernel: StandaloneKernel, warmup: int, repeats: int) -> float:
    """The median of `repeated_seconds`."""
    return statistics.median(repeated_seconds(kernel, warmup, repeats))


def repeated_seconds(kernel: StandaloneKernel, warmup: int, repeats: int) -> list[float]:
    """A run's time in each repeat. A quick kernel runs many times, to share the waiting out."""

    def lap(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            kernel.run()
        kernel.context.synchronize()
        return (time.perf_counter() - start) / max(runs, 1)

    lap(warmup)
    runs = int(_SHORTEST_LAP / lap(1)) + 1
    return [lap(runs) for _ in range(repeats)]


def _types(arrays: Sequence[Array]) -> list[TensorType]:
    return list(map(TensorType.of, arrays))
