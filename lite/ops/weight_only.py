"""A dense layer whose weights alone are quantized, so that its sums are those of float32."""

from __future__ import annotations

from dataclasses import dataclass

from lite.ir.conditions import require, require_equal
from lite.ir.op import op
from lite.ir.types import DType, TensorType
from lite.ops.checks import require_float32
from lite.ops.elementwise import Step, with_epilogue
from lite.ops.panels import PANEL

BITS = (2, 4, 8)
WORD_BITS = 32


@dataclass(frozen=True)
class WeightOnlyDenseParam:
    """[..., depth] times a depth x `channels` matrix of (code - zero point) * scale.

    The weights are int32, [panels, blocks, lines, 16], with a word for each channel in a line. A
    block's first line has its float32 scales, and with `has_zero_points` the next has those, also
    float32. Without, they are 2^(bits - 1). Each further word has consecutive codes, lowest first.
    """

    bits: int
    block: int
    has_zero_points: bool
    channels: int
    depth: int
    epilogue: tuple[Step, ...] = ()

    @property
    def weights_shape(self) -> tuple[int, int, int, int]:
        lines = 1 + self.has_zero_points + self.block * self.bits // WORD_BITS
        return -(-self.channels // PANEL), -(-self.depth // self.block), lines, PANEL


@op("weight_only_dense", WeightOnlyDenseParam)
def weight_only_dense(
    param: WeightOnlyDenseParam, x: TensorType, weights: TensorType, *extras: TensorType
) -> TensorType:
    require_float32(x)
    require(x.rank >= 1, "cannot multiply a scalar by a matrix")
    require(param.bits in BITS, f"the codes cannot have {param.bits} bits")
    require(param.block > 0 and param.block % 16 == 0, "a block must be a multiple of 16 weights")
    wanted = TensorType(DType.INT32, param.weights_shape)
    require(weights == wanted, f"the weights must be {wanted}, got {weights}")
    require_equal(x.shape[-1], param.depth, "the input's channels do not match the weights")
    return with_epilogue(x.with_shape((*x.shape[:-1], param.channels)), param.epilogue, extras)
