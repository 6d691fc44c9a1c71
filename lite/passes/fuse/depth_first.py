"""Groups image ops into chains, which run depth first and keep their inner values in the cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from lite import ops
from lite.ir import dims
from lite.ir.dims import Dim
from lite.ir.graph import Node, Value
from lite.ir.types import Shape, TensorType
from lite.ops.builder import Builder
from lite.ops.fused import fused_layer
from lite.ops.winograd import FLOAT_WINOGRAD
from lite.passes.analysis.queries import typical_size

_MAX_LAYERS = 12
# A chain hands its layers to the threads as one job, unless its image is too tiny to be worth that,
# or is small and has too few rows to cut into bands.
_SMALL_BYTES, _TINY_BYTES, _FEWEST_ROWS = 192 << 10, 4 << 10, 4
# Every step reads all of a chain's weights, which must share the L2 cache with its rows.
_MAX_WEIGHT_BYTES = 512 << 10
# Two threads both make the rows where their bands meet. Counted in output rows, this many are worth
# making twice, and no more than a share of them all.
_MAX_OVERLAP, _MAX_OVERLAP_SHARE = Fraction(4), Fraction(1, 20)
# A value that may outgrow the cache is always worth one window's rows.
_LARGE_BYTES, _LARGE_OVERLAP = 512 << 10, Fraction(2)

_WINDOWED = (ops.ConvParam, ops.DepthwiseConvParam, ops.ConvTransposeParam, ops.PoolParam)
_QUANTIZED = (ops.QuantizedConvParam, ops.QuantizedDepthwiseConvParam)
_WEIGHTED = (*_WINDOWED, *_QUANTIZED, ops.DenseParam, ops.SparseDenseParam)
_UNWEIGHTED = (ops.ResizeParam, ops.ElementwiseParam, ops.LayerNormParam)


def _is_windowed(param: object) -> bool:
    return isinstance(param, (*_WINDOWED, *_QUANTIZED)) and bool(param.window.kernel)


def _can_chain(node: Node) -> bool:
    if len(node.outputs) != 1 or node.output.rank != 4:
        return False
    if node.output.dtype == ops.DType.UINT8:
        return isinstance(node.param, (*_QUANTIZED, ops.PoolParam, ops.ElementwiseParam))
    if node.output.dtype != ops.DType.FLOAT32:
        return False
    match node.param:
        case ops.SliceParam(starts, steps):
            keeps_pixels = node.inputs[0].shape[:3] == node.output.shape[:3]
            return keeps_pixels and starts[:3] == (0, 0, 0) and steps == (1, 1, 1, 1)
        case ops.ConcatParam(axis):
            return axis == 3
        case ops.PadParam(before, after):
            return all(amount == 0 for amount in before[:3] + after[:3])
        case ops.TransposeParam(perm):
            return perm == (0, 2, 3, 1)
    return isinstance(node.param, (*_WEIGHTED, *_UNWEIGHTED))


def _layers(node: Node) -> tuple[ops.FusedLayer, ...]:
    if isinstance(node.param, ops.ConvChainParam):
        return node.param.layers
    return (
        (fused_layer(node.param, range(len(node.inputs)), node.output.type),)
        if _can_chain(node)
        else ()
    )


def _reads_by_rows(reader: ops.FusedLayer, position: int, shape: Shape) -> bool:
    is_weighted = isinstance(reader.param, _WEIGHTED)
    if isinstance(reader.param, ops.TransposeParam) or (is_weighted and position == 1):
        return False
    resamples = _is_windowed(reader.param) or isinstance(reader.param, ops.ResizeParam)
    is_windowed = position == 0 and resamples
    # Two free sizes that broadcast against each other are nearly always equal.
    sizes = zip(shape[:2], reader.shape, strict=False)
    return is_windowed or all(size != 1 or whole == 1 for size, whole in sizes)


def _overlap(layers: Sequence[ops.FusedLayer], input_count: int) -> Fraction:
    """How far the inner values that one output row needs reach, at most."""
    # For each layer: the output rows that one of its own rows spans, and its reach.
    spans = {len(layers) - 1: (Fraction(1), Fraction(0))}
    for index, reader in reversed(list(enumerate(layers))):
        for position, arg in enumerate(reader.args):
            pitch, reach = spans[index]
            if position == 0 and _is_windowed(reader.param):
                window = reader.param.window
                stride, spare = window.strides[0], max(window.extent(0) - window.strides[0], 0)
                if isinstance(reader.param, ops.ConvTransposeParam):
                    pitch, reach = pitch * stride, reach + pitch * spare
                else:
                    pitch, reach = pitch / stride, reach + pitch * spare / stride
            if arg >= input_count:
                known = spans.get(arg - input_count, (pitch, reach))
                spans[arg - input_count] = (pitch, max(reach, known[1]))
    return max(reach for _, reach in spans.values())


def _weight_growth(param: object) -> int:
    """How many times as large Winograd's form of a 2-D filter is. The others grow far less."""
    tiles = FLOAT_WINOGRAD.tiles_for(param.window) if isinstance(param, ops.ConvParam) else ()
    return max((tile.points // tile.taps for tile in tiles if min(tile.kernel) > 1), default=1)


def _weight_bytes(layers: Sequence[ops.FusedLayer], inputs: Sequence[Value]) -> int:
    total = 0
    for own in layers:
        if isinstance(own.param, _WEIGHTED) and len(own.args) > 1:
            total += dims.typical(inputs[own.args[1]].type.nbytes) * _weight_growth(own.param)
    return total


def _most_overlap(image_bytes: Dim, rows: Dim) -> Fraction:
    is_large = not isinstance(image_bytes, int) or image_bytes > _LARGE_BYTES
    share = dims.typical(rows) * _MAX_OVERLAP_SHARE
    return min(max(share, _LARGE_OVERLAP * is_large), _MAX_OVERLAP)


def _joined(build: Builder, value: Value, node: Node) -> Value | None:
    """One chain for the op that makes `value` and then `node`, if it is worth having."""
    source = value.producer
    first, second = _layers(source) if source else (), _layers(node)
    if not source or not first or not second or len(first + second) > _MAX_LAYERS:
        return None
    image_bytes = TensorType(value.dtype, value.shape[1:]).nbytes
    rows = node.output.shape[1]
    least_bytes = _SMALL_BYTES if dims.typical(rows) < _FEWEST_ROWS else _TINY_BYTES
    if isinstance(image_bytes, int) and image_bytes <= least_bytes:
        return None
    for reader in second:
        for position, arg in enumerate(reader.args):
            is_read = arg < len(node.inputs) and node.inputs[arg] is value
            if is_read and not _reads_by_rows(reader, position, value.shape):
                return None
    inputs = [x for x in dict.fromkeys(source.inputs + node.inputs) if x is not value]
    layers: list[ops.FusedLayer] = []
    for part, own in ((source, first), (node, second)):
        start = len(inputs) + len(layers)
        slots = [start - 1 if x is value else inputs.index(x) for x in part.inputs]
        slots += range(start, start + len(own))
        layers += (replace(one, args=tuple(slots[arg] for arg in one.args)) for one in own)
    if (
        _overlap(layers, len(inputs)) > _most_overlap(image_bytes, rows)
        or _weight_bytes(layers, inputs) > _MAX_WEIGHT_BYTES
    ):
        return None
    return build.add(ops.ConvChainParam(tuple(layers)), *inputs)


def _join_largest(build: Builder, node: Node, values: Sequence[Value]) -> Value | None:
    for value in sorted(values, key=typical_size, reverse=True):
        if value.is_private and (result := _joined(build, value, node)):
            return result
    return None


def _is_waist(value: Value, node: Node) -> bool:
    """Whether it is smaller than the values on both sides, and so a good place to end a chain."""
    if not value.producer or not value.producer.inputs or not (layers := _layers(value.producer)):
        return False
    before = layers[-2].shape if len(layers) > 1 else value.producer.inputs[0].shape
    after = next(iter(_layers(node)), layers[-1]).shape
    return typical_size(value) < min(dims.typical(dims.product(shape)) for shape in (before, after))


def chain_wide_values(build: Builder, node: Node) -> Value | None:
    if not _layers(node):
        return None
    return _join_largest(build, node, [x for x in node.inputs if not _is_waist(x, node)])


def chain_any_values(build: Builder, node: Node) -> Value | None:
    return _join_largest(build, node, node.inputs) if _layers(node) else None
