"""GEMMs and convolutions on weights of 8 or 16 bits.

A quantized value q is a uint8 that stands for (q - zero point) * scale.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from lite.ir.conditions import require, require_equal
from lite.ir.dims import Dim, ceil_div
from lite.ir.op import op
from lite.ir.traits import EnumWithTraits
from lite.ir.types import Array, DType, Shape, TensorType
from lite.ops import panels
from lite.ops.elementwise import Step, with_epilogue
from lite.ops.image import Window, split_channels, window_positions

Operand = TypeVar("Operand")

NO_WINDOW = Window((), (), (), (), ())
# How many weights of one column lie side by side, as dot-product instructions want them.
# A uint16 holds the bits of a bfloat16.
RUNS = {DType.INT8: 4, DType.UINT16: 2, DType.FLOAT16: 1}
# No int32 sum of this many products can overflow. Zero points make weights twice as large.
MAX_INTEGER_DEPTH = 65_000
MAX_DEPTH_WITH_ZERO_POINTS = MAX_INTEGER_DEPTH // 2


@dataclass(frozen=True)
class ArithmeticTraits:
    """The input's type, the types that the weights may have, and whether sums are int32."""

    input: DType
    weights: tuple[DType, ...]
    is_integer: bool


class Arithmetic(EnumWithTraits):
    """What the weights are multiplied by."""

    traits: ArithmeticTraits

    FLOAT32 = 0, ArithmeticTraits(DType.FLOAT32, (DType.INT8, DType.FLOAT16), is_integer=False)
    BFLOAT16 = 1, ArithmeticTraits(DType.FLOAT32, (DType.UINT16,), is_integer=False)
    INT8_DYNAMIC = 2, ArithmeticTraits(DType.FLOAT32, (DType.INT8,), is_integer=True)
    INT8 = 3, ArithmeticTraits(DType.UINT8, (DType.INT8,), is_integer=True)


@dataclass(frozen=True)
class QuantizedConvParam:
    """A convolution, or with a window of no axes a GEMM, on low-precision weights.

    Per group the weights are in panels, [N / 16][K / run][16][run]. With FLOAT32 the input is used
    as it is, and with BFLOAT16 it is rounded. With INT8_DYNAMIC what each window reads is
    quantized to its own range. With INT8 the input is quantized already, and each channel may have
    a zero point that comes off its weights.

    The sums are multiplied by `scales`, and gain the addend times its scales, if there is one.
    The epilogue follows. A `dtype` of uint8 then rounds and saturates the result, and a NaN in it
    is an error.

    With `allows_float16_sums` and FLOAT32, a kernel may round the inputs to float16's precision,
    and sum up to 64 products at a time in float16. The weights must be float16, and below 2.
    """

    window: Window
    channels: int
    arithmetic: Arithmetic
    groups: int = 1
    has_addend: bool = False
    dtype: DType = DType.FLOAT32
    epilogue: tuple[Step, ...] = ()
    has_weight_zero_points: bool = False
    allows_float16_sums: bool = False


@dataclass(frozen=True)
class QuantizedDepthwiseConvParam:
    """As `quantized_conv` with INT8. A channel's weights go by kernel column.

    Its K axis is [rows / 4][columns][4], with zeros for the rows that fill the last run.
    """

    window: Window
    channels: int
    has_addend: bool = False
    dtype: DType = DType.FLOAT32
    epilogue: tuple[Step, ...] = ()
    has_weight_zero_points: bool = False

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic.INT8


QuantizedParam = QuantizedConvParam | QuantizedDepthwiseConvParam


@dataclass(frozen=True)
class Operands(Generic[Operand]):
    """An op's inputs, in order. Those that it does without are None.

    `weight_sums` has each channel's, as int32. `zero` is the input's zero point, as a float32.
    `weight_zero_points` are int8, and the sums are of the weights less those.
    """

    x: Operand
    weights: Operand
    scales: Operand
    weight_sums: Operand | None = None
    zero: Operand | None = None
    weight_zero_points: Operand | None = None
    addend: Operand | None = None
    addend_scales: Operand | None = None
    extras: tuple[Operand, ...] = ()

    @classmethod
    def of(cls, param: QuantizedParam, inputs: Sequence[Operand]) -> Operands[Operand]:
        traits, has_zero_points = param.arithmetic.traits, param.has_weight_zero_points
        is_static = traits.input == DType.UINT8
        require(is_static or not has_zero_points, "weights with zero points need a uint8 input")
        wanted = (traits.is_integer, is_static, has_zero_points, *[param.has_addend] * 2)
        require(len(inputs) >= 3 + sum(wanted), "an operand is missing")
        rest = iter(inputs[3:])
        sums, zero, points, addend, factors = (next(rest) if is_in else None for is_in in wanted)
        return cls(
            inputs[0], inputs[1], inputs[2], sums, zero, points, addend, factors, tuple(rest)
        )

    def in_order(self) -> list[Operand]:
        zero_points = self.zero, self.weight_zero_points
        optional = (self.weight_sums, *zero_points, self.addend, self.addend_scales)
        present = (each for each in optional if each is not None)
        return [self.x, self.weights, self.scales, *present, *self.extras]


class _Matrices(NamedTuple):
    groups: int
    depth: Dim
    width: int


def pack_runs(matrices: Array) -> Array:
    """[..., K, N] to [..., panels, runs, 16, run]."""
    run, whole = RUNS[DType.of(matrices.dtype)], panels.pack(matrices)
    padded = np.pad(whole, [(0, 0)] * (whole.ndim - 2) + [(0, -whole.shape[-2] % run), (0, 0)])
    split = padded.reshape(*whole.shape[:-2], padded.shape[-2] // run, run, panels.PANEL)
    return np.ascontiguousarray(split.swapaxes(-1, -2))


def unpack_runs(weights: Array, depth: int, width: int) -> Array:
    *lead, runs, lanes, run = weights.shape
    whole = weights.swapaxes(-1, -2).reshape(*lead, runs * run, lanes)
    return panels.unpack(whole[..., :depth, :], width)


def _kernel_rows(window: Window) -> tuple[int, int, int]:
    """The kernel's rows, the runs of them, and its columns."""
    rows, columns = (1, *window.kernel)[-2:]
    return rows, -(-rows // 4), columns


def pack_depthwise(taps: Array, window: Window) -> Array:
    """The weights of a quantized depthwise convolution, from [taps, channels]."""
    rows, runs, columns = _kernel_rows(window)
    padded = np.pad(taps.reshape(rows, columns, -1), [(0, 4 * runs - rows), (0, 0), (0, 0)])
    by_column = padded.reshape(runs, 4, columns, -1).swapaxes(1, 2)
    return pack_runs(by_column.reshape(1, 4 * runs * columns, -1))


def unpack_depthwise(weights: Array, window: Window, channels: int) -> Array:
    rows, runs, columns = _kernel_rows(window)
    by_column = unpack_runs(weights, 4 * runs * columns, channels).reshape(runs, columns, 4, -1)
    return by_column.swapaxes(1, 2).reshape(4 * runs, columns, -1)[:rows].reshape(-1, channels)


def _require_type(operand: TensorType | None, name: str, dtype: DType, *shapes: Shape) -> None:
    fits = operand is None or (operand.dtype == dtype and operand.shape in shapes)
    require(fits, f"{name} cannot be {operand}")


def _result(param: QuantizedParam, given: Operands[TensorType], held: _Matrices) -> TensorType:
    x, weights, channels = given.x, given.weights, (param.channels,)
    traits = param.arithmetic.traits
    require(x.dtype == traits.input, f"the input must be {traits.input}, got {x.dtype}")
    require(weights.dtype in traits.weights, f"the weights cannot be {weights}")
    run = RUNS[weights.dtype]
    shape = (held.groups, ceil_div(held.width, panels.PANEL), ceil_div(held.depth, run))
    _require_type(weights, "the weights", weights.dtype, (*shape, panels.PANEL, run))
    _require_type(given.scales, "the scales", DType.FLOAT32, (), channels)
    _require_type(given.weight_sums, "the weights' sums", DType.INT32, channels)
    _require_type(given.zero, "the zero point", DType.FLOAT32, ())
    _require_type(given.weight_zero_points, "the weights' zero points", DType.INT8, channels)
    _require_type(given.addend_scales, "the addend's scales", DType.FLOAT32, channels)
    require(param.dtype in (DType.FLOAT32, DType.UINT8), f"the result cannot be {param.dtype}")
    is_gemm = param.window == NO_WINDOW
    lead = x.shape[:-1] if is_gemm else (x.shape[0], *window_positions(param.window, x))
    sums = TensorType(DType.FLOAT32, (*lead, param.channels))
    if addend := given.addend:
        require(addend.dtype == DType.UINT8 and addend.rank == sums.rank, f"cannot add {addend}")
        for size, whole in zip(addend.shape, sums.shape, strict=True):
            require_equal(size, whole, "the addend's size differs from the result's")
    return TensorType(param.dtype, with_epilogue(sums, param.epilogue, given.extras).shape)


@op("quantized_conv", QuantizedConvParam)
def quantized_conv(param: QuantizedConvParam, *inputs: TensorType) -> TensorType:
    given = Operands.of(param, inputs)
    require(given.x.rank >= 1, "cannot multiply a scalar by a matrix")
    depth, width = split_channels(given.x, param.channels, param.groups)
    return _result(param, given, _Matrices(param.groups, param.window.taps * depth, width))


@op("quantized_depthwise_conv", QuantizedDepthwiseConvParam)
def quantized_depthwise_conv(param: QuantizedDepthwiseConvParam, *inputs: TensorType) -> TensorType:
    given = Operands.of(param, inputs)
    window_positions(param.window, given.x)
    require_equal(given.x.shape[-1], param.channels, "the input's channels do not fit the weights")
    _, runs, columns = _kernel_rows(param.window)
    return _result(param, given, _Matrices(1, 4 * runs * columns, param.channels))
