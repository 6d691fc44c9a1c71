"""Chooses the precision of each layer for a mode, by what it saves and how fast it would run."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from lite import ops
from lite.ir.graph import Graph, Node, Value
from lite.passes.quantization.blocks.choice import fits_blocks, generates
from lite.passes.quantization.calibration import Observed
from lite.passes.quantization.costs import Costs, winograd_gain
from lite.passes.quantization.layers import Layer
from lite.passes.quantization.quantizer import Precision, origin_of

# Integers must save this share of a layer's time. A smaller gain is a loss on some CPUs.
_MARGIN = 0.1
# Against Winograd on widened weights a near tie goes to integers, which dot products speed up.
_NEAR_TIE = 1.1
_FEW_ROWS, _UNSTEADY = 4, 16
_FOUR_BITS = (Precision.INT4, Precision.INT4_MIX)


def _maker(value: Value) -> Node | None:
    """The op in whose epilogue the value could be requantized."""
    while value.producer and isinstance(value.producer.param, ops.PoolParam | ops.ReshapeParam):
        value = value.producer.inputs[0]
    return value.producer


def faster_in_int8(candidates: Sequence[Layer], costs: Costs) -> set[Layer]:
    """Starts from all, and drops runs of layers while that saves time, quantize steps counted."""
    gains = {x: (1 - _MARGIN) * costs.in_float(x) - costs.in_int8(x) for x in candidates}
    chosen = {layer.node: layer for layer in candidates}

    def quantizing(values: Collection[Value], dropped: Collection[Node]) -> float:
        total = 0.0
        for value in values:
            stays = [
                node in chosen and node not in dropped for node in (_maker(value), *value.users)
            ]
            if any(stays[1:]) and not all(stays):
                total += costs.quantizing(value)
        return total

    def drop_if_slower(run: Sequence[Layer]) -> bool:
        nodes = {layer.node for layer in run}
        values = dict.fromkeys(
            v for layer in run for v in (layer.node.inputs[0], layer.node.output)
        )
        if sum(gains[layer] for layer in run) > quantizing(values, ()) - quantizing(values, nodes):
            return False
        for node in nodes:
            del chosen[node]
        return True

    count = -1
    while count != len(chosen):
        count = len(chosen)
        for layer in candidates:
            run: list[Layer] = []
            node: Node | None = layer.node
            while (
                node in chosen and len(run) < 8 and not drop_if_slower(run := [*run, chosen[node]])
            ):
                node = _maker(node.inputs[0])
    return set(chosen.values())


def _suits_calibration(layer: Layer, costs: Costs, observed: Mapping[Value, Observed]) -> bool:
    """A few rows that vary widely, such as pooled features, are better quantized in each run."""
    seen = observed.get(origin_of(layer.node.inputs[0]))
    if not layer.has_quantized_kernel or seen is None:
        return False
    return layer.is_depthwise or costs.rows(layer) > _FEW_ROWS or seen.headroom < _UNSTEADY


def _time_to_beat(layer: Layer, mode: Precision, costs: Costs) -> float:
    if mode == Precision.INT8_DYNAMIC and winograd_gain(layer, costs.sizes) > 1.5:
        return _NEAR_TIE * (costs.in_float(layer) + costs.widening(layer))
    return (1 - _MARGIN) * costs.in_float(layer)


def _uncalibrated(layer: Layer, mode: Precision, costs: Costs) -> Precision | None:
    is_gemm = layer.has_quantized_kernel and not layer.is_depthwise
    if mode in (Precision.INT8, Precision.INT8_DYNAMIC):
        if is_gemm and costs.dynamic(layer) < _time_to_beat(layer, mode, costs):
            return Precision.INT8_DYNAMIC
        if mode == Precision.INT8 and not costs.hides_widening(layer):
            return None
        mode = Precision.INT8_WEIGHTS
    if not layer.is_worth_shrinking:
        return None
    is_16_bits = mode in (Precision.BF16, Precision.FP16_ARITHMETIC)
    if is_16_bits and not (is_gemm and costs.hides_rounding(layer)):
        return Precision.FP16
    return mode


def least_bits(graph: Graph, layers: Sequence[Layer], mode: Precision) -> dict[Layer, int]:
    """For the layers that go into blocks, whatever `choose_precisions` gives them."""
    if mode in _FOUR_BITS:
        return {layer: 4 for layer in layers if fits_blocks(layer, 4)}
    if mode == Precision.INT8_DYNAMIC and generates(graph):
        return {layer: 8 for layer in layers if not layer.is_lookup and fits_blocks(layer, 8)}
    return {}


def choose_precisions(
    layers: Sequence[Layer], mode: Precision, costs: Costs, observed: Mapping[Value, Observed]
) -> dict[Layer, Precision]:
    """A layer that is left out stays as it is."""
    if mode in _FOUR_BITS:
        mode = Precision.INT8_DYNAMIC
    candidates = [layer for layer in layers if _suits_calibration(layer, costs, observed)]
    in_int8 = faster_in_int8(candidates, costs)
    chosen = {x: Precision.INT8 if x in in_int8 else _uncalibrated(x, mode, costs) for x in layers}
    return {layer: precision for layer, precision in chosen.items() if precision}
