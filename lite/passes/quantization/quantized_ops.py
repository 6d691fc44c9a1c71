"""Builds the quantized op that takes a layer's place, and packs its weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite import ops
from lite.ir import storage
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import Arithmetic
from lite.ops.builder import Builder
from lite.ops.panels import PANEL
from lite.ops.quantized import (
    MAX_DEPTH_WITH_ZERO_POINTS,
    MAX_INTEGER_DEPTH,
    RUNS,
    Operands,
    QuantizedParam,
    pack_depthwise,
    pack_runs,
)
from lite.passes.quantization.epilogues import Epilogue, floats
from lite.passes.quantization.layers import DEPTH_AXES, Layer, LayerForm
from lite.passes.quantization.weights import QuantizedWeights


@dataclass(frozen=True)
class QuantizedTensor:
    """Activations as uint8. Their scale is in the weights of the op that reads them."""

    values: Value
    zero_point: Value


def pack_weights(layer: Layer, weights: QuantizedWeights) -> QuantizedWeights:
    """From the layout of `Layer.weights` to the quantized kernel's, with a scale a channel."""
    groups, taps, inputs, outputs = layer.shape
    run = RUNS[DType.of(weights.values.dtype)]
    panels = weights.values.reshape(groups, -1, taps * inputs, PANEL)
    if run == 1:
        runs = panels[..., None]
    else:
        shape = (*panels.shape[:2], -(-taps * inputs // run), PANEL, run)
        runs = storage.zeros_beside(layer.weights, shape, panels.dtype)
        for block in storage.blocks(panels, (0, 1)):
            runs[block] = pack_runs(panels[block])[:, :, 0]
            storage.release(runs)
    if not weights.scales.ndim:
        return QuantizedWeights(runs, weights.scales)
    return QuantizedWeights(runs, weights.scales.reshape(groups, -1)[:, :outputs].reshape(-1))


def on_packed_weights(
    build: Builder,
    layer: Layer,
    inputs: Sequence[Value],
    packed: QuantizedWeights,
    arithmetic: Arithmetic,
    allows_float16_sums: bool = False,
) -> Value:
    """The quantized op on the layer's float32 input. `packed` is from `pack_weights`."""
    given = Operands(inputs[0], constant(packed.values, layer.stored.name), floats(packed.scales))
    if arithmetic == Arithmetic.INT8_DYNAMIC:
        sums = packed.values.sum(2, np.int32).sum(-1, np.int32).reshape(layer.shape[0], -1)
        storage.release(packed.values)
        given = replace(given, weight_sums=constant(sums[:, : layer.shape[-1]].reshape(-1)))
    epilogue = layer.epilogue(inputs)
    return _add(build, layer.form, layer.shape, given, arithmetic, epilogue, allows_float16_sums)


def on_float_input(
    build: Builder,
    form: LayerForm,
    x: Value,
    matrices: QuantizedWeights,
    epilogue: Epilogue,
    arithmetic: Arithmetic = Arithmetic.FLOAT32,
) -> Value:
    """The quantized op on a float32 input. The weights have the layout of `Layer.matrices`."""
    given = _operands(form, x, matrices, arithmetic)
    return _add(build, form, matrices.values.shape, given, arithmetic, epilogue)


def sums_fit(matrices: QuantizedWeights) -> bool:
    """Whether the integer op's sums cannot overflow."""
    _, taps, inputs, _ = matrices.values.shape
    is_plain = matrices.offsets is None
    return bool(taps * inputs <= (MAX_INTEGER_DEPTH if is_plain else MAX_DEPTH_WITH_ZERO_POINTS))


def on_quantized_input(
    build: Builder,
    form: LayerForm,
    x: QuantizedTensor,
    matrices: QuantizedWeights,
    epilogue: Epilogue,
    addend: tuple[Value, Array] | None = None,
) -> Value:
    """The integer op. The weights include the scale of `x`, and `addend` comes with its own."""
    groups, _, _, outputs = shape = matrices.values.shape
    given = replace(_operands(form, x.values, matrices, Arithmetic.INT8), zero=x.zero_point)
    if addend:
        scales = floats(np.broadcast_to(addend[1], groups * outputs))
        given = replace(given, addend=addend[0], addend_scales=scales)
    return _add(build, form, shape, given, Arithmetic.INT8, epilogue)


def _operands(
    form: LayerForm, x: Value, matrices: QuantizedWeights, arithmetic: Arithmetic
) -> Operands[Value]:
    values, scales = matrices.values, matrices.scales
    groups, taps, inputs, outputs = values.shape
    if form.is_depthwise:
        packed = pack_depthwise(values.reshape(groups, taps).T, form.window)
    else:
        packed = pack_runs(values.reshape(groups, -1, outputs))
    weights = constant(packed, form.name)
    given = Operands(x, weights, floats(_shared_if_equal(scales.reshape(-1))))
    if not arithmetic.traits.is_integer:
        return given
    sums = values.sum(DEPTH_AXES, np.int32).reshape(-1)
    if matrices.offsets is not None:
        offsets = matrices.offsets.reshape(-1).astype(np.int32)
        sums += offsets * (taps * inputs)
        given = replace(given, weight_zero_points=constant((-offsets).astype(np.int8)))
    return replace(given, weight_sums=constant(sums))


def _shared_if_equal(scales: Array) -> Array:
    return scales[:1].reshape(()) if np.all(scales == scales[0]) else scales


def _add(
    build: Builder,
    form: LayerForm,
    shape: Sequence[int],
    given: Operands[Value],
    arithmetic: Arithmetic,
    epilogue: Epilogue,
    allows_float16_sums: bool = False,
) -> Value:
    groups, _, _, outputs = shape
    (program, extras), has_addend = epilogue.emit(), given.addend is not None
    param: QuantizedParam
    if form.is_depthwise:
        param = ops.QuantizedDepthwiseConvParam(form.window, groups, has_addend, epilogue=program)
    else:
        param = ops.QuantizedConvParam(
            form.window, groups * outputs, arithmetic, groups, has_addend, epilogue=program
        )
        param = replace(param, allows_float16_sums=allows_float16_sums)
    param = replace(param, has_weight_zero_points=given.weight_zero_points is not None)
    return build.add(param, *replace(given, extras=extras).in_order())
