"""Ops on channels-last images, [N, H, W, C], and signals, [N, W, C]."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum

from lite.errors import UnsupportedError
from lite.ir import dims
from lite.ir.conditions import require, require_at_most, require_equal
from lite.ir.dims import Dim
from lite.ir.op import op
from lite.ir.types import DType, TensorType
from lite.ops.checks import require_float32, require_indices
from lite.ops.elementwise import Step, with_epilogue
from lite.ops.panels import require_panels

_TOO_SMALL = "the input is smaller than the window"


@dataclass(frozen=True)
class Window:
    """A sliding window. Each field has one entry per spatial axis."""

    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pad_before: tuple[Dim, ...]
    pad_after: tuple[Dim, ...]

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    def extent(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilations[axis] + 1


def _check_window(window: Window, x: TensorType) -> None:
    count = len(window.kernel)
    if count not in (1, 2):
        raise UnsupportedError(f"{count}-D windows")
    require(x.rank == count + 2, f"a {count}-D window needs rank {count + 2}, got {x.rank}")
    fields = (window.strides, window.dilations, window.pad_before, window.pad_after)
    require(all(len(field) == count for field in fields), f"the window is not all {count}-D")
    positive = min(window.kernel + window.strides + window.dilations) > 0
    require(positive, "kernel sizes, strides and dilations must be positive")


def _slack(window: Window, axis: int, size: Dim) -> Dim:
    """By how much a padded axis is longer than the window."""
    before, after = window.pad_before[axis], window.pad_after[axis]
    require_at_most(0, dims.minimum(before, after), "padding is negative")
    return before + size + after - window.extent(axis)


def _whole_positions(slack: Dim, stride: int) -> Dim:
    require_at_most(0, slack, _TOO_SMALL)
    return dims.as_size(slack) // stride + 1


def window_positions(window: Window, x: TensorType) -> list[Dim]:
    _check_window(window, x)
    sizes = enumerate(x.shape[1:-1])
    return [_whole_positions(_slack(window, axis, n), window.strides[axis]) for axis, n in sizes]


def pool_positions(window: Window, axis: int, size: Dim, ceil_mode: bool) -> Dim:
    """As in onnxruntime, an axis shorter than the window is rounded as in ceil mode.

    So one that falls short by less than a stride has a partial window, and by less than two, none.
    """
    slack, stride = _slack(window, axis, size), window.strides[axis]
    if dims.lower(slack - size) >= -1 or dims.lower(slack) >= 0:
        count = _whole_positions(slack + (stride - 1) * ceil_mode, stride)
    else:
        require_at_most(1, dims.minimum(size, slack + 2 * stride), _TOO_SMALL)
        count = dims.as_size(dims.ceil_div(slack, stride) + 1)
        if not ceil_mode and stride > 1:
            is_never_empty = dims.lower(slack - size) >= -stride
            partial = 1 if is_never_empty else dims.minimum(count, 1)
            count = dims.maximum(slack // stride + 1, partial)
    if ceil_mode:
        # A last window that starts in the trailing padding is dropped.
        count = count - dims.is_less(window.pad_before[axis] + size - 1, (count - 1) * stride)
    return count


def split_channels(x: TensorType, channels: int, groups: int) -> tuple[Dim, int]:
    require(groups > 0 and channels % groups == 0, f"{groups} groups do not divide {channels}")
    inputs = x.shape[-1] // groups
    require_equal(inputs * groups, x.shape[-1], "the groups do not divide the input's channels")
    return inputs, channels // groups


@dataclass(frozen=True)
class ConvParam:
    """Per group, the weights are a (taps x inputs) by outputs matrix in panels."""

    window: Window
    channels: int
    groups: int = 1
    epilogue: tuple[Step, ...] = ()


@op("conv", ConvParam)
def conv(param: ConvParam, x: TensorType, weights: TensorType, *extras: TensorType) -> TensorType:
    require_float32(x, weights)
    positions = window_positions(param.window, x)
    inputs, outputs = split_channels(x, param.channels, param.groups)
    require_panels(weights, param.window.taps * inputs, outputs, param.groups)
    result = x.with_shape((x.shape[0], *positions, param.channels))
    return with_epilogue(result, param.epilogue, extras)


@dataclass(frozen=True)
class DepthwiseConvParam:
    """The weights are a taps by channels matrix in panels."""

    window: Window
    channels: int
    epilogue: tuple[Step, ...] = ()


@op("depthwise_conv", DepthwiseConvParam)
def depthwise_conv(
    param: DepthwiseConvParam, x: TensorType, weights: TensorType, *extras: TensorType
) -> TensorType:
    require_float32(x, weights)
    positions = window_positions(param.window, x)
    require_equal(x.shape[-1], param.channels, "the input's channels do not match the weights")
    require_panels(weights, param.window.taps, param.channels)
    result = x.with_shape((x.shape[0], *positions, param.channels))
    return with_epilogue(result, param.epilogue, extras)


@dataclass(frozen=True)
class ConvTransposeParam:
    """Per group, the weights are a (kernel rows x inputs) by (kernel columns x outputs) matrix.

    The window's padding is cut from the result; negative padding extends it with zeros.
    """

    window: Window
    channels: int
    groups: int = 1
    epilogue: tuple[Step, ...] = ()


@op("conv_transpose", ConvTransposeParam)
def conv_transpose(
    param: ConvTransposeParam, x: TensorType, weights: TensorType, *extras: TensorType
) -> TensorType:
    window = param.window
    require_float32(x, weights)
    _check_window(window, x)
    inputs, outputs = split_channels(x, param.channels, param.groups)
    columns = window.kernel[-1]
    require_panels(weights, window.taps // columns * inputs, columns * outputs, param.groups)
    sizes = []
    for axis, size in enumerate(x.shape[1:-1]):
        whole = (size - 1) * window.strides[axis] + window.extent(axis)
        sizes.append(whole - window.pad_before[axis] - window.pad_after[axis])
    return with_epilogue(x.with_shape((x.shape[0], *sizes, param.channels)), param.epilogue, extras)


class PoolKind(IntEnum):
    MAX = 0
    AVERAGE = 1
    AVERAGE_WITH_PADDING = 2


@dataclass(frozen=True)
class PoolParam:
    """Takes uint8 too, whose averages are rounded."""

    kind: PoolKind
    window: Window
    ceil_mode: bool = False


@op("pool", PoolParam)
def pool(param: PoolParam, x: TensorType) -> TensorType:
    if x.dtype != DType.UINT8:
        require_float32(x)
    _check_window(param.window, x)
    sizes = enumerate(x.shape[1:-1])
    positions = [pool_positions(param.window, axis, size, param.ceil_mode) for axis, size in sizes]
    return x.with_shape((x.shape[0], *positions, x.shape[-1]))


class Interpolation(IntEnum):
    FLOOR = 0
    CEIL = 1
    ROUND_HALF_DOWN = 2
    ROUND_HALF_UP = 3
    LINEAR = 4


class Coordinates(IntEnum):
    """How an output index maps to a position in the input."""

    HALF_PIXEL = 0
    PYTORCH_HALF_PIXEL = 1
    ALIGN_CORNERS = 2
    ASYMMETRIC = 3


LONGEST_SNAPPED_AXIS = 1 << 23
TIE_WIDTH = 1e-6


@dataclass(frozen=True)
class ResizeParam:
    """`sizes` and `scales` are for H and W. A scale of 0 means the ratio of the sizes.

    Any other was rounded to float32, so 1 / scale may just miss the pixel that is meant. As in
    onnxruntime, such a quotient is rounded to float32 too, and a position within `TIE_WIDTH` of a
    half is a tie. Linear interpolation rounds only the quotients that become whole numbers or
    halves. Past `LONGEST_SNAPPED_AXIS`, float32 is too coarse for this.
    """

    sizes: tuple[Dim, ...]
    scales: tuple[float, ...]
    interpolation: Interpolation
    coordinates: Coordinates

    def snaps(self, old: int, new: int, scale: float) -> bool:
        uses_scale = scale != 0 and self.coordinates != Coordinates.ALIGN_CORNERS
        return uses_scale and max(old, new) <= LONGEST_SNAPPED_AXIS


@op("resize", ResizeParam)
def resize(param: ResizeParam, x: TensorType) -> TensorType:
    require_float32(x)
    require(x.rank == 4 and len(param.sizes) == len(param.scales) == 2, "resize takes an image")
    require(min(param.scales) >= 0, "a scale is negative")
    for old, new in zip(x.shape[1:3], param.sizes, strict=True):
        require_at_most(dims.minimum(new, 1), old, "cannot resize an empty axis")
    return x.with_shape((x.shape[0], *param.sizes, x.shape[3]))


@dataclass(frozen=True)
class RoiAlignParam:
    """Pools each region of an image into `height` by `width` bins of bilinear samples.

    Regions are [R, 4]: left, top, width and height, with pixel centres at whole numbers. Input 2
    says which image each is in. A bin has `samples` a side, or if that is 0 about one a pixel.
    It holds their mean, or with `takes_max` the largest weighted corner of any.
    """

    height: int
    width: int
    samples: int = 0
    takes_max: bool = False


@op("roi_align", RoiAlignParam)
def roi_align(
    param: RoiAlignParam, x: TensorType, regions: TensorType, images: TensorType
) -> TensorType:
    require_float32(x, regions)
    require_indices(images)
    require((x.rank, regions.rank, images.rank) == (4, 2, 1), f"{regions} are not regions of {x}")
    require(min(param.height, param.width) > 0 <= param.samples, "the bins must be positive")
    require_equal(regions.shape[1], 4, "a region is four numbers")
    require_equal(regions.shape[0], images.shape[0], "each region needs its image's index")
    require_at_most(1, x.shape[1] * x.shape[2], "the image is empty")
    return x.with_shape((regions.shape[0], param.height, param.width, x.shape[3]))


@dataclass(frozen=True)
class GridSampleParam:
    """Reads each image of [N, H, W, C] bilinearly at P points, which gives [N, P, C].

    Inputs 1 and 2 are the points' rows and columns, [N, P], with pixel centres at whole numbers.
    All is zero around an image, and a point that is not finite gives NaN.
    """


@op("grid_sample", GridSampleParam)
def grid_sample(
    param: GridSampleParam, x: TensorType, rows: TensorType, columns: TensorType
) -> TensorType:
    require_float32(x, rows, columns)
    require((x.rank, rows.rank, columns.rank) == (4, 2, 2), f"{rows} are not points of {x}")
    require_equal(rows.shape[0], x.shape[0], "each image needs its own points")
    for ours, theirs in zip(rows.shape, columns.shape, strict=True):
        require_equal(ours, theirs, "each point needs a row and a column")
    return x.with_shape((*rows.shape, x.shape[3]))
