"""Rounds a layer's factors a little, so that kernels need not convert its sums to floats.

A small sum that starts from the bits of `ROUNDER` is the float `ROUNDER + sum`. Scaled as it is, it
gives the same bits as the sum would, if `bias - ROUNDER * scale` is exactly a float. The kernels
check that for themselves, so a file needs no flag.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lite.ir.graph import Graph, Node, Value
from lite.ir.types import Array, DType
from lite.ops import Arithmetic
from lite.ops.builder import Builder
from lite.ops.quantized import Operands, QuantizedParam
from lite.passes.framework.driver import Rule
from lite.passes.quantization.epilogues import Epilogue, floats

ROUNDER = 1.5 * 2**23
# A float holds every multiple of this up to 512, which covers the biases of bytes.
_GRID = 2.0**-15


def snapped(scales: Array, biases: Array) -> tuple[Array, Array]:
    """A bias moves by under one unit of the sum, as an int32 bias does, or by half of `_GRID`.

    A channel that has no such factors nearby keeps its own.
    """
    # Two bits fewer make room for the product with 3, and tiny scales must keep it on the grid.
    steps = np.maximum(4 * np.spacing(np.abs(scales)), _GRID * 2.0**-22).astype(np.float64)
    new_scales = np.rint(scales / steps) * steps
    products = ROUNDER * new_scales
    new_biases = (np.rint(biases / _GRID) * _GRID - products).astype(np.float32) + products
    fits = (new_biases.astype(np.float32) == new_biases) & (np.abs(scales) < 1)
    return np.where(fits, new_scales, scales), np.where(fits, new_biases, biases)


def snapping_rule(source: Graph) -> Rule:
    """It spares the layers that came quantized, whose results must stay the source's."""
    nodes = (node for block in source.walk() for node in block.nodes)
    spared = {node.name for node in nodes if isinstance(node.param, QuantizedParam)}

    def snap_factors(build: Builder, node: Node) -> Value | None:
        return None if node.name in spared else _with_snapped_factors(build, node)

    return snap_factors


def _with_snapped_factors(build: Builder, node: Node) -> Value | None:
    param = node.param
    if not isinstance(param, QuantizedParam) or param.dtype != DType.UINT8 or param.has_addend:
        return None
    given = Operands.of(param, node.inputs)
    biases, rest = Epilogue.of(param.epilogue, given.extras).split_bias()
    scales = given.scales.data
    if param.arithmetic != Arithmetic.INT8 or rest.terms or scales is None:
        return None
    if not np.all(np.abs(scales) < 1e20):
        return None
    new_scales, new_biases = snapped(scales, biases)
    if np.all((new_scales == scales) & (new_biases == biases)):
        return None
    program, extras = Epilogue().with_bias(new_biases).emit()
    given = replace(given, scales=floats(new_scales), extras=extras)
    return Builder(build.graph, node.name).add(replace(param, epilogue=program), *given.in_order())
