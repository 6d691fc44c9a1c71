"""Rebuilds a graph with each layer in the precision chosen for it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np

from lite import ops
from lite.ir.graph import Graph, Node, Value
from lite.ir.storage import HUGE_MODEL_BYTES, set_aside
from lite.ir.types import Array
from lite.ops import Arithmetic, Fn
from lite.ops.builder import Builder
from lite.passes.analysis.exactness import Exactness
from lite.passes.memory.plan import SymbolValues
from lite.passes.quantization.blocks.matrices import Matrix
from lite.passes.quantization.blocks.rewriting import BlockRewriter, block_lookup
from lite.passes.quantization.calibration import Observed, QuantizationParams
from lite.passes.quantization.costs import has_integer_winograd, widens_in_registers
from lite.passes.quantization.dequantizing import (
    as_unsigned,
    on_dequantized_weights,
    tied_layers,
    tied_lookup,
)
from lite.passes.quantization.epilogues import floats
from lite.passes.quantization.layers import DEPTH_AXES, Layer
from lite.passes.quantization.qdq import averages_when_quantized
from lite.passes.quantization.quantized_ops import (
    QuantizedTensor,
    on_packed_weights,
    on_quantized_input,
    pack_weights,
)
from lite.passes.quantization.trials import rebuilt
from lite.passes.quantization.weights import (
    QuantizedWeights,
    to_bfloat16,
    to_float16,
    to_int8,
    to_small_float16,
    to_small_pairs,
)


class Precision(str, Enum):
    """The modes of `--quantize`, which are also the precisions that one layer can have."""

    FP16 = "fp16"
    BF16 = "bf16"
    INT8_WEIGHTS = "int8-weights"
    INT8_DYNAMIC = "int8-dynamic"
    INT8 = "int8"
    INT4 = "int4"
    INT4_MIX = "int4-mix"
    FP16_ARITHMETIC = "fp16-arithmetic"


def origin_of(value: Value) -> Value:
    """The value whose scale and zero point it shares, as an average does with its input."""
    while value.producer and averages_when_quantized(value.producer.param):
        value = value.producer.inputs[0]
    return value


def residual_of(layer: Layer) -> Value | None:
    """The tensor that is added to the layer's biased sums, before any activation."""
    added = layer.epilogue(layer.node.inputs).split_bias()[1].first_addend()
    return added if added and added.producer and added.type == layer.node.output.type else None


def stays_quantized(value: Value, in_int8: Mapping[Node, Layer]) -> bool:
    """Whether int8 layers both make it and are all that read it."""
    source = value
    while source.producer and isinstance(source.producer.param, ops.PoolParam):
        source = source.producer.inputs[0]
    if source.producer not in in_int8 or value.is_output:
        return False
    return (source is value or source.is_private) and all(
        user in in_int8 and (value not in user.inputs[1:] or residual_of(in_int8[user]) is value)
        for user in value.users
    )


def _stored_weights(
    layer: Layer, precision: Precision, arithmetic: Arithmetic | None
) -> QuantizedWeights:
    """Its weights as the file stores them."""
    if precision == Precision.BF16:
        weights = to_bfloat16(layer.weights)
    elif precision == Precision.INT8_DYNAMIC:
        weights = to_small_pairs(layer.weights.reshape(-1, 1, *layer.weights.shape[-2:]))
    elif precision == Precision.FP16:
        weights = to_float16(layer.weights, layer.axes)
    elif precision == Precision.FP16_ARITHMETIC:
        weights = to_small_float16(layer.weights, layer.axes)
    else:
        weights = to_int8(layer.weights, layer.axes)
    return as_unsigned(weights) if arithmetic is None else pack_weights(layer, weights)


@dataclass(frozen=True)
class Quantizer:
    """Quantizes one graph many times, and keeps the rounded weights from trial to trial."""

    graph: Graph
    sizes: SymbolValues
    observed: Mapping[Value, Observed]
    # The scale and the zero point of each activation that is quantized.
    activations: Mapping[Value, QuantizationParams]
    # The layers that are in blocks, unless they are kept in float.
    matrices: Mapping[Layer, Matrix] = field(default_factory=dict)
    _rounded: dict[Layer, tuple[QuantizedWeights, Array]] = field(default_factory=dict)
    _forms: dict[Hashable, QuantizedWeights] = field(default_factory=dict)

    def apply(self, precisions: Mapping[Layer, Precision]) -> Graph:
        layers = {layer.node: layer for layer in precisions}
        in_int8 = {n: layer for n, layer in layers.items() if precisions[layer] == Precision.INT8}
        is_crowded = sum(layer.weights.nbytes for layer in precisions) >= HUGE_MODEL_BYTES
        exactness = Exactness(self.graph, tolerates_quantizing=True).with_branches()
        forms = self._forms
        in_blocks = {
            layer: matrix
            for layer, matrix in self.matrices.items()
            if precisions.get(layer, Precision.FP16) != Precision.FP16
        }
        rewriter = BlockRewriter(in_blocks)

        def form_of(layer: Layer) -> tuple[QuantizedWeights, Arithmetic | None]:
            source, precision = layer.node.inputs[layer.index], precisions[layer]
            arithmetic = self._arithmetic(layer, precision)
            layout = layer.axes if arithmetic is None else (arithmetic, layer.shape)
            key = next(iter(source.sharers), source), precision, layout
            if key not in forms:
                weights = _stored_weights(layer, precision, arithmetic)
                values = set_aside(weights.values) if is_crowded else weights.values
                forms[key] = replace(weights, values=values)
            return forms[key], arithmetic

        def substitute(build: Builder, node: Node, inputs: list[Value]) -> list[Value] | None:
            if result := rewriter.substitute(build, node, inputs):
                return [result]
            if node in in_int8:
                return [self._in_int8(build, layers[node], inputs, in_int8)]
            if layer := layers.get(node):
                weights, arithmetic = form_of(layer)
                if arithmetic is None:
                    return on_dequantized_weights(build, layer, inputs, weights).outputs
                in_float16 = precisions[layer] == Precision.FP16_ARITHMETIC
                return [on_packed_weights(build, layer, inputs, weights, arithmetic, in_float16)]
            tied = tied_layers(node, exactness)
            if tied and all(each in layers and each not in in_int8 for each in tied):
                if matrix := in_blocks.get(layers[tied[0]]):
                    return [block_lookup(build, node, inputs[1], matrix)]
                return [tied_lookup(build, node, inputs[1], form_of(layers[tied[0]])[0])]
            return None

        return rebuilt(self.graph, substitute)

    def _arithmetic(self, layer: Layer, precision: Precision) -> Arithmetic | None:
        """The quantized kernel's, or None if the layer keeps the float32 one."""
        if precision in (Precision.BF16, Precision.INT8_DYNAMIC):
            return Arithmetic.BFLOAT16 if precision == Precision.BF16 else Arithmetic.INT8_DYNAMIC
        is_narrow = precision == Precision.FP16_ARITHMETIC or widens_in_registers(layer, self.sizes)
        return Arithmetic.FLOAT32 if is_narrow else None

    def _in_int8(
        self, build: Builder, layer: Layer, inputs: list[Value], in_int8: Mapping[Node, Layer]
    ) -> Value:
        if layer not in self._rounded:
            self._rounded[layer] = self._round(layer)
        weights, correction = self._rounded[layer]
        bias, epilogue = layer.epilogue(inputs).split_bias()
        residual, addend = residual_of(layer), None
        if (
            residual
            and origin_of(residual) in self.activations
            and stays_quantized(residual, in_int8)
        ):
            params = self.activations[origin_of(residual)]
            copy = inputs[layer.node.inputs.index(residual)]
            addend = self._quantized(build, residual, copy).values, params.scales
            bias, epilogue = bias - params.zero_point * params.scales, epilogue.without_first()
        x = self._quantized(build, layer.node.inputs[0], inputs[0])
        epilogue = epilogue.with_bias(bias + correction)
        return on_quantized_input(build, layer.form, x, weights, epilogue, addend)

    def _quantized(self, build: Builder, value: Value, copy: Value) -> QuantizedTensor:
        if origin_of(value) is not value:
            assert value.producer and copy.producer
            inner = self._quantized(build, value.producer.inputs[0], copy.producer.inputs[0])
            pool = Builder(build.graph, value.producer.name).add(value.producer.param, inner.values)
            return QuantizedTensor(pool, inner.zero_point)
        params = self.activations[value]
        zero_point = floats(params.zero_point)
        values = build.apply(Fn.QUANTIZE, copy, floats(params.scales), zero_point)
        return QuantizedTensor(values, zero_point)

    def _round(self, layer: Layer) -> tuple[QuantizedWeights, Array]:
        """Its int8 weights, and the bias that undoes their rounding on the mean input."""
        x = origin_of(layer.node.inputs[0])
        groups, _, inputs, _ = layer.shape

        def per_input(values: Array) -> Array:
            return np.broadcast_to(values, groups * inputs).reshape(groups, 1, inputs, 1)

        scales = per_input(self.activations[x].scales)
        exact = layer.matrices * scales
        has_own_kernel = layer.is_depthwise or has_integer_winograd(layer, self.sizes)
        weights = to_int8(exact, DEPTH_AXES) if has_own_kernel else to_small_pairs(exact)
        mean = per_input(self.observed[x].mean) / scales
        lost = (exact - weights.values * weights.scales) * mean
        return weights, lost.sum(DEPTH_AXES).reshape(-1)
