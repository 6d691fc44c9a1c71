"""Which form of a layer runs fastest, estimated in cycles of a core with no dot products.

That is where integers gain least, so what pays there pays on the others. Nothing is timed, so that
the same source gives the same file on every machine.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from lite import ops
from lite.ir import dims
from lite.ir.graph import Value
from lite.ops.winograd import FLOAT_WINOGRAD, QUANTIZED_WINOGRAD, Tile
from lite.passes.memory.plan import SymbolValues, typical_sizes
from lite.passes.quantization.layers import Layer

_FLOAT_RATE, _SHORT_RATE, _INTEGER_RATE = 15, 21, 29  # Multiply-adds in a cycle.
_BYTES_RATE = 12  # Of weights, which come from beyond the L2 cache.
# Cycles for each element.
_QUANTIZING, _QUANTIZING_ROWS, _PACKING, _REQUANTIZING, _STORING = 0.8, 0.6, 0.08, 0.35, 0.1
_ROUNDING, _SCALING = 0.25, 0.15
_OP = 1000
# With this many rows, widening the weights once is lost in the GEMM.
_MANY_ROWS = 160
# Up to this many, Winograd's method transforms weights in the L1 cache, and widens them on the way.
_FEW_TILES_ROWS = 400
# By a filter's taps, the most that Winograd's method gains in float32.
_BEST_WINOGRAD_GAIN = {9: 3.2, 3: 1.8, 5: 2.3}
_LONG_ROW_GAIN = 1.8


def _count(value: Value, sizes: SymbolValues) -> int:
    return dims.lower(dims.substitute(value.type.size, sizes))


def _rows(layer: Layer, sizes: SymbolValues) -> int:
    return _count(layer.node.output, sizes) // int(layer.node.param.channels)


def _leader(layer: Layer, sizes: SymbolValues) -> Layer:
    """Layers that share weights must agree on their form. One with few rows has most at stake."""
    return min(layer.sharers, key=lambda each: _rows(each, sizes), default=layer)


def _is_shared_dense(layer: Layer) -> bool:
    return isinstance(layer.node.param, ops.DenseParam) and bool(layer.node.inputs[1].sharers)


def winograd_gain(layer: Layer, sizes: SymbolValues = typical_sizes) -> float:
    """How many times faster than direct convolution the float32 kernel is."""
    layer = _leader(layer, sizes)
    window, (groups, _, inputs, outputs) = layer.window, layer.shape
    method, gains = FLOAT_WINOGRAD, [1.0]
    for tile in method.tiles_for(window, groups, inputs):
        # Tiles are transformed on their way in and out, and the weights once in each run.
        tiles = max(_rows(layer, sizes) / tile.size, 1)
        transforms = 1 + method.output_cost / inputs + method.input_cost / outputs
        best = _BEST_WINOGRAD_GAIN[tile.taps] if tile.taps == window.taps else _LONG_ROW_GAIN
        gains.append(best / (transforms + method.weight_cost / tiles))
    return max(gains)


def _overhang(layer: Layer, tile: Tile, sizes: SymbolValues) -> float:
    """The outputs that square tiles cover, over those of the image."""
    sides = [dims.lower(dims.substitute(x, sizes)) for x in layer.node.output.shape[1:-1]]
    if len(sides) != 2 or min(tile.outputs) == 1 or 0 in sides:
        return 1
    return math.prod(-(-side // n) * n / side for side, n in zip(sides, tile.outputs, strict=True))


def _integer_winograd_rate(layer: Layer, sizes: SymbolValues) -> float:
    """In the direct method's multiply-adds. It is 0 if there is no such kernel."""
    window, (groups, taps, inputs, outputs) = layer.window, layer.shape
    method, shape = QUANTIZED_WINOGRAD, layer.node.output.type.shape
    is_one_column = len(shape) == 4 and shape[2] == 1
    rows, rates = _rows(layer, sizes), [0.0]
    for tile in method.tiles_for(window, groups, inputs, is_one_column=is_one_column):
        transforms = 1 + method.input_cost / outputs + method.output_cost / inputs
        cost = tile.points * (
            max(rows * _overhang(layer, tile, sizes) / tile.size, 1) * transforms
            + method.weight_cost
        )
        rates.append(_SHORT_RATE * taps * rows / cost)
    return max(rates)


def has_integer_winograd(layer: Layer, sizes: SymbolValues) -> bool:
    return _integer_winograd_rate(layer, sizes) > _INTEGER_RATE


def widens_in_registers(layer: Layer, sizes: SymbolValues = typical_sizes) -> bool:
    """Whether the quantized kernel beats widening the weights for the float32 one."""
    if not layer.has_quantized_kernel or layer.is_depthwise:
        return False
    layer = _leader(layer, sizes)
    rows, gain = _rows(layer, sizes), winograd_gain(layer, sizes)
    has_few_tiles = layer.window.kernel == (3, 3) and gain > 1 and rows <= _FEW_TILES_ROWS
    return has_few_tiles or (rows < _MANY_ROWS and gain < 1.5)


@dataclass(frozen=True)
class Costs:
    sizes: SymbolValues = typical_sizes

    def rows(self, layer: Layer) -> int:
        return _rows(layer, self.sizes)

    def multiply_adds(self, layer: Layer) -> int:
        if not layer.has_quantized_kernel:
            return 0
        return _rows(layer, self.sizes) * math.prod(layer.shape)

    def _gemm(self, layer: Layer, rate: float, run: int, item_size: int) -> float:
        groups, taps, inputs, outputs = layer.shape
        padded = groups * math.ceil(taps * inputs / run) * run * math.ceil(outputs / 8) * 8
        return max(_rows(layer, self.sizes) * padded / rate, padded * item_size / _BYTES_RATE)

    def in_float(self, layer: Layer) -> float:
        layer = _leader(layer, self.sizes)
        made = _count(layer.node.output, self.sizes)
        if layer.is_depthwise:
            return made * (layer.window.taps / _FLOAT_RATE + 0.2)
        rate = _FLOAT_RATE * winograd_gain(layer, self.sizes)
        return self._gemm(layer, rate, 1, 4) + made * _STORING

    def in_int8(self, layer: Layer) -> float:
        if _is_shared_dense(layer):
            return math.inf  # Its weights would take in the scales of its own input.
        made = _count(layer.node.output, self.sizes)
        if layer.is_depthwise:
            return made * (layer.window.taps / _FLOAT_RATE + _REQUANTIZING)
        if has_integer_winograd(layer, self.sizes):
            rate = _integer_winograd_rate(layer, self.sizes)
            return self._gemm(layer, rate, 4, 1) + made * _REQUANTIZING
        return self._directly(layer)

    def _directly(self, layer: Layer) -> float:
        packing = self._read(layer) * _PACKING * (layer.window.taps > 1)
        requantizing = _count(layer.node.output, self.sizes) * _REQUANTIZING
        return self._gemm(layer, _INTEGER_RATE, 4, 1) + packing + requantizing

    def dynamic(self, layer: Layer) -> float:
        layer = _leader(layer, self.sizes)
        quantizing = _OP + self._read(layer) * _QUANTIZING_ROWS + 30 * _rows(layer, self.sizes)
        return math.inf if layer.is_depthwise else self._directly(layer) + quantizing

    def hides_rounding(self, layer: Layer) -> bool:
        """Whether 16-bit arithmetic costs little on a CPU that must do it in float32.

        There the inputs are still rounded, and the sums pass through memory.
        """
        layer = _leader(layer, self.sizes)
        if winograd_gain(layer, self.sizes) > 1:
            return False
        passes = self._read(layer) * _ROUNDING + _count(layer.node.output, self.sizes) * _SCALING
        return self.rows(layer) < _MANY_ROWS or passes < 0.06 * self.in_float(layer)

    def quantizing(self, value: Value) -> float:
        return _OP + _count(value, self.sizes) * _QUANTIZING

    def widening(self, layer: Layer) -> float:
        return float(layer.weights.size) * _QUANTIZING

    def hides_widening(self, layer: Layer) -> bool:
        """Whether int8 weights for the float32 kernel cost next to no time."""
        if layer.is_lookup:
            return _count(layer.node.output, self.sizes) < layer.weights.size
        if _is_shared_dense(layer):
            return True
        if layer.has_quantized_kernel:
            return self.widening(layer) < 0.01 * self.in_float(layer)
        uses = _count(layer.node.inputs[0], self.sizes) // layer.weights.shape[-2]
        return uses >= _MANY_ROWS and not isinstance(layer.node.param, ops.RecurrentParam)

    def _read(self, layer: Layer) -> int:
        return _rows(layer, self.sizes) * math.prod(layer.shape[:3])
