"""Calibration: what each channel of a value holds on the samples, and the codes that suit it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lite.ir.graph import Graph, Node, Value
from lite.ir.types import Array
from lite.ops import Fn, ReduceKind
from lite.ops.builder import Builder
from lite.passes.quantization.layers import Layer
from lite.passes.quantization.samples import Sample
from lite.passes.quantization.trials import rebuilt, runner, with_progress

# A channel's step is the widest channel's, times its own share of that to one of these powers.
# Staying under 1 leaves a quiet channel room for inputs that the samples did not show.
_EXPONENTS = (0, 0.25, 0.5, 0.75)
_LEAST_SHARE = 1 / 256
# With fewer channels than a vector has lanes, one scale for all is much faster to apply.
_FEW_CHANNELS = 8


@dataclass(frozen=True)
class Observed:
    """For each channel. The range takes in zero, which padding needs."""

    low: Array
    high: Array
    mean: Array
    mean_square: Array


@dataclass(frozen=True)
class Coding:
    """A code stands for (code - zero) * scales, with one scale or one for each channel."""

    scales: Array
    zero: int


def observe(
    graph: Graph, values: Collection[Value], samples: Sequence[Sample]
) -> dict[Value, Observed]:
    """Leaves out a value that was always empty, or ever not finite."""
    probes: dict[Value, list[Value]] = {}

    def probe(build: Builder, node: Node, inputs: list[Value]) -> None:
        for value, copy in zip(node.inputs, inputs, strict=True):
            if value in values and value not in probes:
                rows = build.with_rank(copy, max(copy.rank, 2))
                squares, lead = build.apply(Fn.MUL, rows, rows), range(rows.rank - 1)
                kinds = ReduceKind.MIN, ReduceKind.MAX, ReduceKind.MEAN
                folds = [build.reduce(kind, rows, lead) for kind in kinds]
                folds.append(build.reduce(ReduceKind.MEAN, squares, lead))
                probes[value] = [build.reshape(build.concat(folds, 0), (4, rows.shape[-1]))]

    probed = rebuilt(graph, probe)
    for index, (made,) in enumerate(probes.values()):
        probed.add_output(f"{max(graph.output_names, key=len)} {index}", made)
    run = runner(probed)
    runs = [run(sample)[len(graph.outputs) :] for sample in with_progress(samples, "Calibrating")]
    observed = {}
    for value, seen in zip(probes, zip(*runs, strict=True), strict=True):
        folds = np.array([each for each in seen if not (each[0] > each[1]).any()], np.float64)
        if folds.size and np.isfinite(folds).all():
            low, high = folds[:, 0].min(0, initial=0), folds[:, 1].max(0, initial=0)
            observed[value] = Observed(low, high, *folds[:, 2:].mean(0))
    return observed


def _steps(seen: Observed, zero: int) -> Array:
    """Each channel's least step. Without codes on one side, half a step of it is still met."""
    steps = np.maximum(-seen.low / max(zero, 0.5), seen.high / max(255 - zero, 0.5))
    return np.asarray(steps if steps.max() > 1e-20 else np.full_like(steps, 1 / 255))


def _blended(steps: Array, exponent: float) -> Array:
    widest = steps.max()
    return np.asarray(widest * np.maximum(steps / widest, _LEAST_SHARE) ** exponent)


def _noise(reader: Layer, seen: Observed, scales: Array) -> float:
    """How much rounding the codes, and the weights that take in their scales, adds to the sums."""
    groups, taps, inputs, _ = reader.matrices.shape
    scales = scales.reshape(groups, inputs, 1)
    from_codes = (np.square(reader.matrices).sum(1) * scales**2).sum()
    steps = (np.abs(reader.matrices).max(1) * scales).max(1) / 127
    code_squares = taps * (seen.mean_square.reshape(scales.shape) / scales**2).sum(1)
    return float(from_codes + (steps**2 * code_squares).sum())


def choose_coding(seen: Observed, readers: Collection[Layer]) -> Coding:
    """A scale for each channel is free at run time: the readers' weights take it in.

    It makes those weights harder to round, so the exponent is the one that gives the least noise.
    """
    options = []
    for exponent in _EXPONENTS if len(seen.low) >= _FEW_CHANNELS else (0,):
        zeros = range(256) if seen.low.any() else (0,)
        zero = min(zeros, key=lambda z: np.log(_blended(_steps(seen, z), exponent)).sum())
        scales = _blended(_steps(seen, zero), exponent)
        noise = sum(_noise(reader, seen, scales) for reader in readers) if readers else scales.sum()
        options.append((noise, Coding(np.float32(1) * (scales if exponent else scales[0]), zero)))
    best = min(options, key=lambda option: option[0])[1]
    return Coding(np.asarray(best.scales, np.float32), best.zero)
