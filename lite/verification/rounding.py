"""Ops as another correct runtime might round them (Monte Carlo arithmetic).

A run in float64 would not do: `reference` already sums in float64, so it would show the noise of
the most careful runtime, not of a usual one. And one such run misses most near ties.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lite import ops
from lite.ir.graph import Graph, Node, Value
from lite.ir.types import Array, DType, fixed
from lite.kernels.reference.elementwise import FUNCTIONS, run_program, saturate_uint8
from lite.kernels.reference.table import evaluate
from lite.ops import Fn, PoolKind, ReduceKind
from lite.ops.fn_traits import Curve
from lite.ops.quantized import QuantizedParam

_LINEAR_OPS = (
    ops.DenseParam,
    ops.SparseDenseParam,
    ops.MatMulParam,
    ops.ConvParam,
    ops.DepthwiseConvParam,
    ops.ConvTransposeParam,
)
# Sums whose terms are their first input's, or products of those.
_OTHER_SUMS = (
    ops.ReduceParam,
    ops.CumulateParam,
    ops.PoolParam,
    ops.ResizeParam,
    ops.RoiAlignParam,
    ops.GridSampleParam,
    ops.SoftmaxParam,
    ops.LayerNormParam,
    ops.AttentionParam,
    ops.CachedAttentionParam,
    ops.RotaryParam,
    ops.RecurrentParam,
    ops.ViterbiParam,
)
_CHOOSING = {ReduceKind.MAX, ReduceKind.MIN, ReduceKind.ARG_MAX, ReduceKind.ARG_MIN}
# IEEE 754 fixes their results, which only a rewrite can change.
_CORRECTLY_ROUNDED = {Fn.CAST, Fn.ADD, Fn.SUB, Fn.MUL, Fn.DIV, Fn.SQRT}
# Many engines get these right to the last bit of 1, and so lose their small results.
_SATURATING = {Fn.SIGMOID, Fn.TANH, Fn.ERF}
# What each type of low-precision weights keeps of a number. A uint16 holds a bfloat16.
_FLOAT_UNITS = {DType.FLOAT16: 2.0**-11, DType.UINT16: 2.0**-8}
# In steps. An engine that requantizes in fixed point rounds on the way, and so tips near ties.
_FIXED_POINT_ERROR = 1 / 64
# Vector lanes and blocks keep a long sum's error from growing further.
_LONGEST_SUM = 4096
QUANTIZED_TYPES = (DType.INT8, DType.UINT8, *reversed(_FLOAT_UNITS))  # The coarsest first.


def exact_nodes(graph: Graph, exact: set[Value] | None = None) -> set[Node]:
    """Those whose results go on to be rounded or compared, so that no rewrite may change them.

    The passes have an analysis of their own, which this must not share if it is to check them.
    """
    found, exact = set(), set() if exact is None else exact
    for node in reversed(graph.nodes):
        steps = node.param.program if isinstance(node.param, ops.ElementwiseParam) else ()
        jumps = any(step.fn.traits.curve == Curve.JUMPS for step in steps)
        if jumps or any(each in exact or not each.dtype.is_float for each in node.outputs):
            found.add(node)
            exact.update(() if isinstance(node.param, _LINEAR_OPS) else node.inputs)
        for branch in node.branches:
            exact.update(branch.outputs if node in found else ())
            found |= exact_nodes(branch, exact)
            pairs = zip(branch.inputs, node.inputs[1:], strict=True)
            exact.update(outer for inner, outer in pairs if inner in exact)
    return found


def _span(x: Array) -> float:
    """The largest number in units that all are whole in: ones, or sixteenths. Else infinity."""
    for unit in (1, 1 / 16):
        # Most tensors are told by their first few.
        if all((part % unit == 0).all() for part in (x.flat[:64], x)):
            return float(np.abs(x).max(initial=0)) / unit
    return math.inf


def _sums_exactly(param: object, inputs: Sequence[Array]) -> bool:
    """As with pixels, counts and box filters, whose every partial sum is a float32."""
    if not isinstance(param, (*_LINEAR_OPS, ops.ReduceParam, ops.CumulateParam, ops.PoolParam)):
        return False
    if math.isinf(first := _span(inputs[0])):
        return False
    weights, *extras = [*map(_span, inputs[1:])] or [1]
    return first * weights * _depth(param, inputs) + sum(extras) <= 2**24


def _depth(param: object, inputs: Sequence[Array]) -> float:
    """How many terms each sum has."""
    x = inputs[0]
    if isinstance(param, ops.ReduceParam):
        return math.prod(x.shape[axis] for axis in param.axes)
    if isinstance(param, ops.CumulateParam | ops.SoftmaxParam):
        return int(x.shape[param.axis])
    if isinstance(param, ops.PoolParam | ops.DepthwiseConvParam):
        return param.window.taps
    if isinstance(param, ops.ConvParam | ops.ConvTransposeParam):
        return int(inputs[1].shape[-2])
    if isinstance(param, ops.RecurrentParam):
        return param.hidden
    is_bilinear = isinstance(param, ops.ResizeParam | ops.RoiAlignParam | ops.GridSampleParam)
    return 4 if is_bilinear else int(x.shape[-1])


@dataclass
class Rounding:
    """One run's errors. `gain` scales them, so a run with the opposite gain errs the other way.

    `quantized_to` adds those of weights and activations that are stored in that type, where
    bytes may hold weights of fewer `weight_bits`. If `is_foreign`, it stands for another engine,
    with random numbers and approximations of its own.
    """

    seed: int = 0
    gain: float = 1
    quantized_to: DType | None = None
    is_foreign: bool = False
    weight_bits: int = 8
    _rng: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)

    def results(
        self, param: Any, inputs: Sequence[Array], is_exact: bool = False
    ) -> Sequence[Array] | None:
        """None for an op that rounds nothing."""
        with np.errstate(all="ignore"):
            if isinstance(param, ops.ElementwiseParam):
                return [
                    self._program(param.program, inputs, _CORRECTLY_ROUNDED if is_exact else ())
                ]
            if isinstance(param, ops.RandomParam) and self.is_foreign:
                return [self._rng.random(fixed(param.shape), np.float32)]
            if isinstance(param, ops.ConvChainParam):
                values = list(inputs)
                for layer in param.layers:
                    own = [values[arg] for arg in layer.args]
                    values += self.results(layer.param, own) or evaluate(layer.param, *own)
                return values[-1:]
            is_lookup = isinstance(param, ops.GatherParam) and inputs[0].dtype.kind == "f"
            if is_lookup and self.quantized_to and not is_exact:
                return [self._quantized(evaluate(param, *inputs)[0], None, self.weight_bits)]
            if isinstance(param, ops.BlockDenseParam | ops.WeightOnlyDenseParam):
                moved = [self._moved(x, 2) for x in inputs]
                return [self._moved(evaluate(param, *moved)[0], 2)]
            if isinstance(param, QuantizedParam):
                return self._low_precision(param, [self._moved(x, 2) for x in inputs])
            return self._sums(param, inputs) if self._adds_up(param, inputs) else None

    def _low_precision(self, param: QuantizedParam, inputs: Sequence[Array]) -> Sequence[Array]:
        """Another engine quantizes a float input to ranges of its own."""
        x, *others = inputs
        if self.is_foreign and param.arithmetic == ops.Arithmetic.INT8_DYNAMIC:
            x = self._quantized(x, None)
        if not self.is_foreign or param.dtype != DType.UINT8:
            return evaluate(param, x, *others)
        (steps,) = evaluate(replace(param, dtype=DType.FLOAT32), x, *others)
        return [saturate_uint8(self._in_fixed_point(steps, 1))]

    def _in_fixed_point(self, x: Array, step: Array | float) -> Array:
        return np.asarray(x + self._draws(x) * (self.gain * _FIXED_POINT_ERROR) * step, x.dtype)

    def _adds_up(self, param: Any, inputs: Sequence[Array]) -> bool:
        if not isinstance(param, _LINEAR_OPS + _OTHER_SUMS) or inputs[0].dtype.kind != "f":
            return False
        if isinstance(param, ops.ReduceParam) and param.kind in _CHOOSING:
            return False
        if isinstance(param, ops.PoolParam) and param.kind == PoolKind.MAX:
            return False
        if isinstance(param, ops.ResizeParam):
            return param.interpolation == ops.Interpolation.LINEAR
        return self.quantized_to is not None or not _sums_exactly(param, inputs)

    def _sums(self, param: Any, inputs: Sequence[Array]) -> list[Array]:
        """Each partial sum is rounded, so n terms err as a random walk of n steps does.

        Moving the terms gives an error that stays when they cancel; moving the result gives one
        that grows when they do not. A weight moves by the bit that folding may cost it.
        """
        units = 1 + math.sqrt(min(_depth(param, inputs), _LONGEST_SUM)) / 4
        x, *others = inputs
        if isinstance(param, ops.SoftmaxParam):  # Its sum has other terms.
            return [self._moved(evaluate(param, self._moved(x, 1))[0], units)]
        x, others = self._moved(x, units), [self._moved(each, 1) for each in others]
        if self.quantized_to and isinstance(param, (*_LINEAR_OPS, ops.RecurrentParam)):
            at = int(isinstance(param, ops.RecurrentParam))
            x = self._quantized(x, None)
            others[at] = self._quantized(others[at], -2, self.weight_bits)
        return [self._moved(each, units) for each in evaluate(param, x, *others)]

    def _program(
        self, program: Sequence[ops.Step], operands: Sequence[Array], kept: Collection[Fn]
    ) -> Array:
        values = list(np.broadcast_arrays(*operands))
        for step in program:
            args = [values[arg] for arg in step.args]
            if self.is_foreign and step.fn == Fn.QUANTIZE:
                args[0] = self._in_fixed_point(args[0], args[1])
            result = run_program((ops.Step(step.fn, (*range(len(args)),), step.dtype),), args)
            if step.dtype.is_float and step.fn not in kept:
                moved = self._moved(result, 1 if step.fn in _CORRECTLY_ROUNDED else 2)
                result = np.where(_is_rounded(step.fn, args, result), moved, result)
            if self.is_foreign and step.fn in _SATURATING:
                result = result + self._draws(result) * (self.gain * np.finfo(result.dtype).epsneg)
            values.append(np.asarray(result))
        return values[-1]

    def _draws(self, x: Array) -> Array:
        """From -1 to 1."""
        return np.asarray(self._rng.random(x.shape, np.float32) * 2 - 1)

    def _moved(self, x: Array, units: float) -> Array:
        """By up to this many units in the last place."""
        if x.dtype.kind != "f":
            return x
        share = self._draws(x) * np.float32(self.gain * units * float(np.finfo(x.dtype).eps))
        moved = np.asarray(x + x * share, x.dtype)
        return np.where(np.isfinite(moved), moved, x)

    def _quantized(self, x: Array, axis: int | None, bits: int = 8) -> Array:
        """Integers share one step along `axis`, or over the whole tensor."""
        size = np.where(np.isfinite(x), np.abs(x), 0)
        if self.quantized_to in _FLOAT_UNITS:
            half_step = size * _FLOAT_UNITS[self.quantized_to]
        else:
            half_step = (size > 0) * size.max(axis, keepdims=True, initial=0) / (2**bits - 1)
        return np.asarray(x + self._draws(x) * half_step, x.dtype)


def _is_rounded(fn: Fn, args: Sequence[Array], result: Array) -> Any:
    """An exact result, such as 41 / 41 or a maximum, is the same in every runtime."""
    if result.dtype == np.float64:  # There is no wider type to tell by.
        is_choice = fn in (Fn.CAST, Fn.NEG, Fn.ABS, Fn.MIN, Fn.MAX, Fn.CLIP, Fn.WHERE)
        return not is_choice and result != np.rint(result)
    wide = (each.astype(np.float64) if each.dtype.kind == "f" else each for each in args)
    return FUNCTIONS[fn](*wide) != result
