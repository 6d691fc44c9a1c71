"""The time that each op takes."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

from lite import _native
from lite.errors import LiteError
from lite.ir.types import DType, TensorType
from lite.kernels.bridge import decode_param


class OpProfile(NamedTuple):
    """`seconds` is the median, over the runs, of the time that one run spent in the op."""

    name: str
    type: str
    target: str
    kernel: str
    seconds: float
    param: Any
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]


def profile(executor: _native.Executor, run: Callable[[], object], repeats: int) -> list[OpProfile]:
    if repeats < 1:
        raise LiteError(f"repeats must be at least 1, got {repeats}")
    run()  # So that neither planning nor the first touch of the weights is timed.
    return timed_runs(executor, run, repeats)


def timed_runs(
    executor: _native.Executor, run: Callable[[], object], repeats: int
) -> list[OpProfile]:
    laps = []
    try:
        for _ in range(repeats):
            executor.set_profiling(True)
            run()
            registers, rows = executor.profile()
            laps.append([row[4] for row in rows])
    finally:
        executor.set_profiling(False)
    ops = []
    for row, seconds in zip(rows, zip(*laps, strict=True), strict=True):
        name, op_type, target, kernel, _, encoded, inputs, outputs = row
        if any(shape is None for _, shape in inputs + outputs):
            continue  # It is in a branch that was not taken.
        param = decode_param(op_type, encoded, registers)
        types = (
            tuple(TensorType(DType(dtype), shape) for dtype, shape in group)
            for group in (inputs, outputs)
        )
        ops.append(
            OpProfile(name, op_type, target, kernel, statistics.median(seconds), param, *types)
        )
    return ops
