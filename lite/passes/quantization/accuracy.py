"""Measures a quantized model against float32, and finds the layers that must stay in float."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from lite.errors import LiteError
from lite.ir.graph import Graph
from lite.ir.types import Array
from lite.passes.quantization.layers import Layer
from lite.passes.quantization.samples import Sample
from lite.passes.quantization.sensitivity import affordable_trials, own_errors
from lite.passes.quantization.trials import runner
from lite.progress import with_progress

# Each layer's own error is measured on at most this many samples.
_PROBES = 12

Errors = dict[str, float]


def _squares(actual: Array, wanted: Array) -> tuple[float, float]:
    """Those of the difference and of `wanted`. Integers count as right or wrong."""
    if wanted.dtype.kind != "f":
        if actual.shape != wanted.shape:
            return (max(wanted.size, 1),) * 2
        return float(np.count_nonzero(actual != wanted)), wanted.size
    finite = np.isfinite(wanted)
    size = float(np.square(wanted[finite], dtype=np.float64).sum())
    if actual.shape != wanted.shape:
        return (size or 1,) * 2
    if (
        not np.array_equal(actual[~finite], wanted[~finite])
        or not np.isfinite(actual[finite]).all()
    ):
        return math.inf, size
    return float(np.square(actual[finite].astype(np.float64) - wanted[finite]).sum()), size


class FloatBaseline:
    """The float32 model's outputs on the samples."""

    def __init__(self, graph: Graph, samples: Sequence[Sample]) -> None:
        run, self._names = runner(graph), graph.output_names
        self._pairs = [(each, run(each)) for each in with_progress(samples, "Running float32")]
        for sample, outputs in self._pairs:
            for name, output in zip(self._names, outputs, strict=True):
                if output.dtype.kind == "f" and np.isnan(output).any():
                    raise LiteError(f"{sample.source}{_cause(sample)} makes output {name!r} NaN")

    def errors(self, graph: Graph, description: str = "") -> Errors:
        """Each output's relative L2 error over the samples, or its share of wrong integers.

        Without a `description` for the progress bar, only a few samples are run.
        """
        pairs: Iterable[tuple[Sample, list[Array]]]
        few = self._pairs[:: math.ceil(len(self._pairs) / _PROBES)]
        pairs = with_progress(self._pairs, description) if description else few
        run, totals = runner(graph), np.zeros((len(self._names), 2))
        for sample, wanted in pairs:
            try:
                totals += [_squares(*pair) for pair in zip(run(sample), wanted, strict=True)]
            except LiteError:  # An index or a size that depends on data has gone wrong.
                return dict.fromkeys(self._names, math.inf)
        errors = {}
        for name, (wrong, size), output in zip(self._names, totals, self._pairs[0][1], strict=True):
            share = float(wrong / size) if size else math.inf if wrong else 0.0
            errors[name] = math.sqrt(share) if output.dtype.kind == "f" else share
        return errors


def _cause(sample: Sample) -> str:
    names = [name for name, array in sample.feeds.items() if np.isinf(array).any()]
    return f": input {names[0]!r} holds infinity, which" if names else ""


@dataclass(frozen=True)
class Fallback:
    """`kept` has the layers that stay in float, and the error that each would cause alone."""

    errors: Errors
    kept: dict[Layer, float]
    # Whether the weights of those layers may be float16.
    in_float16: bool = False


def keep_sensitive_layers(
    baseline: FloatBaseline,
    without: Callable[[Collection[Layer], bool], Graph],
    savings: Mapping[Layer, float],
    max_error: float,
) -> Fallback:
    """Keeps first the layers that err most for their `savings`.

    `without` quantizes all layers but some, whose weights it makes float16 if told to.
    """

    def worst(errors: Errors) -> float:
        return max(errors.values(), default=0)

    errors = baseline.errors(without((), False), "Checking accuracy")
    if worst(errors) <= max_error:
        return Fallback(errors, {})
    layers = list(savings)
    alone = own_errors(
        layers,
        lambda group: worst(baseline.errors(without(savings.keys() - group, False))),
        affordable_trials(layers),
    )
    # The layers' errors are nearly independent, so their squares add up.
    ranked = sorted(savings, key=lambda layer: -(alone[layer] ** 2) / savings[layer])
    in_float16 = worst(baseline.errors(without(ranked, True), "Trying float16")) < max_error / 10

    @cache
    def keeping(count: int) -> Errors:
        trial = without(ranked[:count], in_float16)
        return baseline.errors(trial, f"Keeping {count} layers in float")

    count = bisect.bisect(
        range(len(ranked)), False, lo=1, key=lambda count: worst(keeping(count)) <= max_error
    )
    return Fallback(keeping(count), {layer: alone[layer] for layer in ranked[:count]}, in_float16)
