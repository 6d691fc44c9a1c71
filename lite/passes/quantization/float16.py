"""Puts the layers of a float16 model on the kernel that widens weights in registers."""

from __future__ import annotations

from lite.ir.graph import Node, Value
from lite.ops import Arithmetic
from lite.ops.builder import Builder
from lite.passes.quantization.costs import widens_in_registers
from lite.passes.quantization.layers import Layer
from lite.passes.quantization.quantized_ops import on_packed_weights, pack_weights
from lite.passes.quantization.sparsity import pruned_layer
from lite.passes.quantization.weights import QuantizedWeights

# However many rows it has, a layer of so many weights would swell the arena by being widened.
_MANY_WEIGHTS = 1 << 22


def use_float16_weights(build: Builder, node: Node) -> Value | None:
    layer = Layer.of_float16(node)
    if not layer or not layer.has_quantized_kernel or layer.is_depthwise:
        return None
    if not widens_in_registers(layer) and layer.weights.size < _MANY_WEIGHTS:
        return None
    if pruned_layer(node):
        return None
    packed = pack_weights(layer, QuantizedWeights(layer.weights))
    return on_packed_weights(build, layer, node.inputs, packed, Arithmetic.FLOAT32)
