"""How much rounding noise a value carries before any rewrite touches it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value
from lite.ir.storage import release
from lite.ir.types import Array
from lite.ops import Fn, PoolKind, ReduceKind, Step
from lite.ops.elementwise import Program
from lite.ops.fn_traits import Errors
from lite.passes.analysis.float16 import float16_source
from lite.passes.analysis.queries import IN_PANELS, is_square, squares, sums_squares


class Noise(IntEnum):
    # IEEE arithmetic fixes its bits, and it may well be exact, as raw inputs and integers are.
    NONE = 0
    # A sum of products that is exact in any order on integers, as a box filter's is.
    EXACT_SUM = 1
    # Rounded in most places, but exact where it is clipped, masked or saturated.
    PARTIAL = 2
    # It follows from a sum of products, whose last bits differ from one runtime to the next.
    FULL = 3


LINEAR_OPS = (*IN_PANELS, ops.MatMulParam)
# Each element of their result is an element of an input, or a plain sum of some.
CARRIERS = (
    ops.ReshapeParam,
    ops.TransposeParam,
    ops.SliceParam,
    ops.ExpandParam,
    ops.ConcatParam,
    ops.PadParam,
    ops.GatherParam,
    ops.ScatterParam,
    ops.ReduceParam,
    ops.CumulateParam,
    ops.PoolParam,
    ops.ResizeParam,
)
NOISY_OPS = (
    ops.LayerNormParam,
    ops.AttentionParam,
    ops.CacheWriteParam,
    ops.CachedAttentionParam,
    ops.RotaryParam,
    ops.RecurrentParam,
    ops.BlockDenseParam,
    ops.WeightOnlyDenseParam,
    ops.SparseDenseParam,
    ops.QuantizedConvParam,
    ops.QuantizedDepthwiseConvParam,
    ops.ConvChainParam,
)

# Sixteenths cover the usual box, difference, Sobel and binomial filters.
_SHORT_STEP = 16
_SAMPLE = 1 << 12


def is_short(numbers: Array) -> bool:
    """Whether sums of them, and of their products with integers, are exact."""
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN would warn.
        steps = _sample(numbers, _SAMPLE).astype(np.float64) * _SHORT_STEP
    return bool(np.all(steps == np.rint(steps)))


def _sample(numbers: Array, count: int) -> Array:
    """Enough to tell trained weights by. The odd stride visits every lane of a panel."""
    sample = numbers.flat[:: numbers.size // count | 1]
    release(numbers)
    return sample


def weights_of(node: Node) -> Array | None:
    operands = (float16_source(x) or x for x in node.inputs[1::-1])
    return next((x.data for x in operands if x.data is not None), None)


def own_inputs(node: Node) -> list[Value]:
    """Its inputs, less those that only its steps read."""
    if isinstance(node.param, ops.ElementwiseParam):
        return []
    if isinstance(node.param, LINEAR_OPS):
        return node.inputs[:2]
    return node.inputs[:1] if isinstance(node.param, ops.LayerNormParam) else node.inputs


def steps_of(node: Node) -> tuple[Program, list[Value]]:
    """Its program or epilogue, and the operands. The output stands for an op's bare result."""
    if isinstance(node.param, ops.ElementwiseParam):
        return node.param.program, node.inputs
    if isinstance(node.param, (*LINEAR_OPS, ops.LayerNormParam)):
        return node.param.epilogue, [node.output, *node.inputs[len(own_inputs(node)) :]]
    return (), node.outputs[:1]


class NoiseLevels:
    """Works each value out once. A rewrite that keeps meanings keeps the answers valid."""

    def __init__(self) -> None:
        self._slots: dict[Node, list[Noise]] = {}

    def of(self, value: Value) -> Noise:
        if value.producer is None or not value.dtype.is_float:
            return Noise.NONE
        return self.of_slots(value.producer)[-1]

    def of_slots(self, target: Node) -> list[Noise]:
        """The noise in each operand of `steps_of`, and then in each step."""
        pending = [target]
        while pending:
            node = pending[-1]
            sources = (x.producer for x in node.inputs if x.dtype.is_float)
            if node in self._slots:
                pending.pop()
            elif missing := [each for each in sources if each and each not in self._slots]:
                pending += missing
            else:
                self._slots[node] = self._work_out(node)
        return self._slots[target]

    def _work_out(self, node: Node) -> list[Noise]:
        steps, operands = steps_of(node)
        levels = [self._bare(node) if x.producer is node else self.of(x) for x in operands]
        for step in steps:
            is_variance = _is_variance(step, steps, levels, operands)
            levels.append(Noise.FULL if is_variance else _after_step(step, levels, operands))
        return levels

    def _bare(self, node: Node) -> Noise:
        param = node.param
        computed = [self.of(x) for x in own_inputs(node) if x.data is None and x.dtype.is_float]
        if isinstance(param, NOISY_OPS):
            return Noise.FULL
        if isinstance(param, LINEAR_OPS):
            return Noise.FULL if _rounds_its_sums(node) else max([Noise.EXACT_SUM, *computed])
        if isinstance(param, ops.SoftmaxParam):
            return Noise.PARTIAL
        if sums_squares(node):
            return max([Noise.EXACT_SUM, *computed])
        if not isinstance(param, CARRIERS):
            return Noise.NONE
        least = min(computed, default=Noise.NONE)
        has_plateaus = (
            any(x.data is not None and x.dtype.is_float for x in node.inputs)
            or (isinstance(param, ops.PoolParam) and param.kind == PoolKind.MAX)
            or (isinstance(param, ops.ReduceParam) and param.kind == ReduceKind.PROD)
        )
        return min(least, Noise.PARTIAL) if has_plateaus else least


def _rounds_its_sums(node: Node) -> bool:
    """Not with short weights, nor where each output has a single term."""
    weights = weights_of(node)
    if weights is None or is_short(weights):
        return False
    channels = node.output.shape[-1]
    if not isinstance(channels, int):
        return True
    return any(
        np.count_nonzero(x) > channels for x in (_sample(weights, 4 * channels + 1), weights)
    )


def _is_variance(
    step: Step, steps: Program, levels: Sequence[Noise], operands: Sequence[Value]
) -> bool:
    """Whether it is a sum of products less a square, as in mean(x * x) - mean(x) * mean(x)."""
    if step.fn != Fn.SUB or levels[step.args[0]] != Noise.EXACT_SUM:
        return False
    taken = step.args[1] - len(operands)
    return is_square(operands[step.args[1]]) if taken < 0 else squares(steps[taken], operands)


def _after_step(step: Step, levels: Sequence[Noise], operands: Sequence[Value]) -> Noise:
    def is_known(arg: int) -> bool:
        return arg < len(operands) and operands[arg].data is not None

    def is_uniform(arg: int) -> bool:
        return is_known(arg) or (arg < len(operands) and operands[arg].type.size == 1)

    errors = step.fn.traits.errors
    if not step.dtype.is_float or errors == Errors.DROPPED:
        return Noise.NONE
    args = step.args[1:] if step.fn == Fn.WHERE else step.args
    most = max(levels[arg] for arg in args)
    if errors == Errors.ADDED:
        return most
    if step.fn == Fn.MUL and any(
        levels[a] == Noise.EXACT_SUM and b < len(operands) and _is_layer_scale(operands[b])
        for a, b in (args, args[::-1])
    ):
        return Noise.FULL
    if errors == Errors.SCALED:
        # A factor that varies may be a mask.
        keeps_noise = all(levels[arg] == Noise.FULL or is_uniform(arg) for arg in args)
        return most if keeps_noise else min(most, Noise.PARTIAL)
    if errors == Errors.SELECTED:
        least = min((levels[arg] for arg in args if not is_known(arg)), default=Noise.NONE)
        return min(least, Noise.PARTIAL)
    return Noise.PARTIAL


def _is_layer_scale(factor: Value) -> bool:
    """A batch norm's or a quantizer's, which ends an exact sum as one fixed number does not."""
    is_one_number = factor.data is not None and factor.data.size == 1
    return not is_one_number and all(size == 1 for size in factor.shape[:-1])
