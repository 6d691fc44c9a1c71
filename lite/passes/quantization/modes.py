"""`--quantize`: calibrates, chooses each layer's precision, and enforces `--max-error`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from lite.errors import LiteError
from lite.ir.graph import Graph, Value
from lite.ir.storage import is_finite
from lite.passes.analysis.exactness import Exactness
from lite.passes.memory.plan import sizes_for, typical_sizes
from lite.passes.phases import run_phases
from lite.passes.quantization import qdq
from lite.passes.quantization.accuracy import Fallback, FloatBaseline, keep_sensitive_layers
from lite.passes.quantization.blocks.choice import choose_bits
from lite.passes.quantization.blocks.matrices import Matrix, to_matrices
from lite.passes.quantization.blocks.rehearsal import samples_to_fit
from lite.passes.quantization.calibration import (
    Observed,
    QuantizationParams,
    choose_params,
    observe,
)
from lite.passes.quantization.costs import Costs
from lite.passes.quantization.layers import Layer
from lite.passes.quantization.quantizer import Precision, Quantizer, origin_of, residual_of
from lite.passes.quantization.samples import Sample
from lite.passes.quantization.selection import choose_precisions, least_bits
from lite.passes.quantization.snapping import snapping_rule
from lite.passes.quantization.trials import rebuilt

DEFAULT_MAX_ERROR = 0.05


@dataclass(frozen=True)
class LayerReport:
    """`form` is a mode, float32, or the blocks' int4 to int6. `reason` says why it is in float.

    A layer that is kept for `accuracy` has the `error` that quantizing it alone causes.
    """

    name: str
    op: str
    form: str
    reason: str | None = None
    error: float | None = None


@dataclass(frozen=True)
class QuantizationReport:
    """`errors` has each output's against float32, and is None when there were no samples."""

    mode: str
    weight_bytes_before: int
    weight_bytes_after: int
    samples: int
    max_error: float
    errors: dict[str, float] | None
    layers: tuple[LayerReport, ...]


def check_options(mode: str | None, has_samples: bool, max_error: float | None) -> None:
    modes = [precision.value for precision in Precision]
    if mode is None and (has_samples or max_error is not None):
        raise LiteError("calibration and max-error apply to quantization: give a quantize mode too")
    if mode is not None and mode not in modes:
        raise LiteError(f"quantize must be one of {', '.join(modes)}; got {mode!r}")
    if mode == Precision.INT8 and not has_samples:
        raise LiteError("int8 needs sample inputs: give calibration, or use int8-dynamic")
    if max_error is not None and not (isinstance(max_error, Real) and max_error >= 0):
        raise LiteError(f"max-error must be a number from 0, got {max_error!r}")
    if max_error is not None and not has_samples:
        raise LiteError("max-error is measured on sample inputs: give calibration too")


def quantize(
    graph: Graph,
    mode_name: str,
    samples: Sequence[Sample],
    max_error: float | None = None,
    is_only_entry: bool = True,
) -> tuple[Graph, QuantizationReport]:
    """A copy of `graph`, whose ops are fused but not yet chained.

    Entry points may share weights, which fitting them to each one's inputs would make differ.
    """
    mode, max_error = Precision(mode_name), DEFAULT_MAX_ERROR if max_error is None else max_error
    found = (Layer.of(node) for block in graph.walk() for node in block.nodes)
    layers = [layer for layer in found if layer and is_finite(layer.weights)]
    baseline = FloatBaseline(rebuilt(graph, lambda *_: None), samples) if samples else None
    costs = Costs(sizes_for(graph, _usual_shapes(samples)) if samples else typical_sizes)
    exactness = Exactness(graph, tolerates_quantizing=True).with_branches()
    exact = {x for x in layers if exactness.must_be_exact_in(x.node, x.node.inputs[x.index])}
    free = [layer for layer in layers if layer not in exact]
    observed = observe(graph, _to_observe(graph, free), samples) if mode == Precision.INT8 else {}
    precisions = choose_precisions(free, mode, costs, observed)
    bits = choose_bits(graph, least_bits(graph, free, mode), mode == Precision.INT4_MIX)
    matrices = to_matrices(graph, bits, samples_to_fit(graph, samples) if is_only_entry else [])
    precisions |= dict.fromkeys(matrices, mode)
    activations = _activation_params(precisions, observed)
    quantizer = Quantizer(graph, costs.sizes, observed, activations, matrices)
    phases = (*qdq.PHASES, (snapping_rule(graph),))

    def without(kept: Collection[Layer], in_float16: bool) -> Graph:
        result = quantizer.apply(_keeping(precisions, kept, in_float16))
        run_phases(result, phases)
        return result

    fallback = Fallback({}, {})
    if baseline:
        fallback = keep_sensitive_layers(baseline, without, _savings(precisions, costs), max_error)
    final = _keeping(precisions, fallback.kept, fallback.in_float16)
    reports = tuple(
        _report(x, mode, final.get(x), matrices.get(x), fallback, x in exact) for x in layers
    )
    errors = fallback.errors if baseline else None
    result = without(fallback.kept, fallback.in_float16)
    sizes = _weight_bytes(graph), _weight_bytes(result)
    return result, QuantizationReport(mode.value, *sizes, len(samples), max_error, errors, reports)


def _keeping(
    precisions: Mapping[Layer, Precision], kept: Collection[Layer], in_float16: bool
) -> dict[Layer, Precision]:
    others = {layer: own for layer, own in precisions.items() if layer not in kept}
    return others | {x: Precision.FP16 for x in kept if in_float16 and x.is_worth_shrinking}


def _weight_bytes(graph: Graph) -> int:
    values = {value for block in graph.walk() for node in block.nodes for value in node.inputs}
    arrays = (next(iter(value.sharers), value).data for value in values)
    return sum({x.ctypes.data: x.nbytes for x in arrays if x is not None}.values())


def _usual_shapes(samples: Sequence[Sample]) -> dict[str, Sequence[int]]:
    by_size = sorted(samples, key=lambda each: sum(array.size for array in each.feeds.values()))
    return {name: array.shape for name, array in by_size[len(samples) // 2].feeds.items()}


def _to_observe(graph: Graph, layers: Sequence[Layer]) -> set[Value]:
    """Only the main block's values can be observed."""
    main = set(graph.nodes)
    candidates = [layer for layer in layers if layer.has_quantized_kernel and layer.node in main]
    read = (value for layer in candidates for value in (layer.node.inputs[0], residual_of(layer)))
    return {origin_of(value) for value in read if value}


def _activation_params(
    precisions: Mapping[Layer, Precision], observed: Mapping[Value, Observed]
) -> dict[Value, QuantizationParams]:
    readers: dict[Value, list[Layer]] = {value: [] for value in observed}
    for layer, precision in precisions.items():
        if precision == Precision.INT8:
            readers[origin_of(layer.node.inputs[0])].append(layer)
    return {value: choose_params(observed[value], own) for value, own in readers.items()}


def _savings(layers: Collection[Layer], costs: Costs) -> dict[Layer, float]:
    """Each layer's share of the weights and of the work, and a little for being there at all."""
    weights = sum(layer.weights.size for layer in layers)
    work = max(sum(map(costs.multiply_adds, layers)), 1)
    return {
        layer: layer.weights.size / weights + costs.multiply_adds(layer) / work + 1 / len(layers)
        for layer in layers
    }


def _report(
    layer: Layer,
    mode: Precision,
    precision: Precision | None,
    matrix: Matrix | None,
    fallback: Fallback,
    is_exact: bool,
) -> LayerReport:
    name, op = layer.node.name, layer.node.op.name
    form = precision.value if precision else "float32"
    if is_exact:
        return LayerReport(name, op, form, "must be exact")
    if layer in fallback.kept:
        return LayerReport(name, op, form, "accuracy", fallback.kept[layer])
    if matrix and mode != Precision.INT8_DYNAMIC:
        return LayerReport(name, op, f"int{matrix.format.bits}")
    integers = (Precision.INT8, Precision.INT8_DYNAMIC, Precision.INT4, Precision.INT4_MIX)
    reason = None
    if mode in integers and precision not in integers and not layer.is_lookup:
        reason = "speed" if layer.has_quantized_kernel else "no integer kernel"
    elif precision is None:
        reason = "few weights"
    return LayerReport(name, op, form, reason)
