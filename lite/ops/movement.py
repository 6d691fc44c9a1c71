"""Ops that move elements of any type without computing."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from lite.ir import dims
from lite.ir.conditions import require, require_at_most, require_equal, require_stretches
from lite.ir.dims import Dim
from lite.ir.op import op
from lite.ir.types import DType, TensorType, replaced
from lite.ops.checks import require_axis, require_indices, require_numbers


@dataclass(frozen=True)
class ReshapeParam:
    shape: tuple[Dim, ...]


@op("reshape", ReshapeParam)
def reshape(param: ReshapeParam, x: TensorType) -> TensorType:
    require_equal(x.size, dims.product(param.shape), "the new shape has another element count")
    return x.with_shape(param.shape)


@dataclass(frozen=True)
class TransposeParam:
    perm: tuple[int, ...]


@op("transpose", TransposeParam)
def transpose(param: TransposeParam, x: TensorType) -> TensorType:
    require(
        sorted(param.perm) == list(range(x.rank)), f"{param.perm} does not permute {x.rank} axes"
    )
    return x.with_shape(x.shape[axis] for axis in param.perm)


@dataclass(frozen=True)
class SliceParam:
    """Per axis: `sizes` elements, `steps` apart, from `starts`. Nothing is clamped."""

    starts: tuple[Dim, ...]
    steps: tuple[int, ...]
    sizes: tuple[Dim, ...]


@op("slice", SliceParam)
def slice_(param: SliceParam, x: TensorType) -> TensorType:
    lengths = {len(param.starts), len(param.steps), len(param.sizes)}
    require(lengths == {x.rank}, "a slice needs a start, a step and a size for each axis")
    require(all(param.steps), "a step is zero")
    return x.with_shape(param.sizes)


@dataclass(frozen=True)
class ExpandParam:
    shape: tuple[Dim, ...]


@op("expand", ExpandParam)
def expand(param: ExpandParam, x: TensorType) -> TensorType:
    require(x.rank <= len(param.shape), "expanding cannot lower the rank")
    for size, whole in zip(reversed(x.shape), reversed(param.shape), strict=False):
        require_stretches(size, whole, "the operand does not broadcast to the shape")
    return x.with_shape(param.shape)


@dataclass(frozen=True)
class ConcatParam:
    axis: int


@op("concat", ConcatParam)
def concat(param: ConcatParam, first: TensorType, *others: TensorType) -> TensorType:
    require_axis(param.axis, first)
    shape = list(first.shape)
    for other in others:
        alike = (other.dtype, other.rank) == (first.dtype, first.rank)
        require(alike, f"cannot join {first} and {other}")
        for axis, size in enumerate(other.shape):
            if axis == param.axis:
                shape[axis] += size
            else:
                require_equal(shape[axis], size, "the joined tensors differ off the joining axis")
                shape[axis] = size if isinstance(size, int) else shape[axis]
    return first.with_shape(shape)


class PadMode(IntEnum):
    CONSTANT = 0
    REFLECT = 1
    EDGE = 2
    WRAP = 3


@dataclass(frozen=True)
class PadParam:
    """Input 1 is the scalar that constant mode fills with."""

    before: tuple[Dim, ...]
    after: tuple[Dim, ...]
    mode: PadMode = PadMode.CONSTANT


@op("pad", PadParam)
def pad(param: PadParam, x: TensorType, fill: TensorType) -> TensorType:
    require(len(param.before) == len(param.after) == x.rank, "padding needs two amounts an axis")
    require(fill.dtype == x.dtype and fill.size == 1, f"the fill value must be one {x.dtype}")
    shape = []
    for before, size, after in zip(param.before, x.shape, param.after, strict=True):
        require_at_most(0, dims.minimum(before, after), "padding is negative")
        if param.mode != PadMode.CONSTANT:
            require_at_most(dims.minimum(before + after, 1), size, "an empty axis has no edge")
        shape.append(before + size + after)
    return x.with_shape(shape)


@dataclass(frozen=True)
class GatherParam:
    """Negative indices count from the end. One out of range is an error."""

    axis: int


@op("gather", GatherParam)
def gather(param: GatherParam, x: TensorType, indices: TensorType) -> TensorType:
    require_axis(param.axis, x)
    require_indices(indices)
    return x.with_shape(replaced(x.shape, param.axis, *indices.shape))


class ScatterKind(IntEnum):
    REPLACE = 0
    ADD = 1
    MUL = 2
    MAX = 3
    MIN = 4


@dataclass(frozen=True)
class ScatterParam:
    """The input, with row `indices[i]` updated by row i of the updates, for each i in order.

    Indices are treated as in `gather`.
    """

    kind: ScatterKind = ScatterKind.REPLACE


@op("scatter", ScatterParam, in_place=True)
def scatter(
    param: ScatterParam, x: TensorType, indices: TensorType, updates: TensorType
) -> TensorType:
    require_indices(indices)
    if param.kind != ScatterKind.REPLACE:
        require_numbers(x)
    alike = indices.rank == 1 and x.rank == updates.rank > 0 and x.dtype == updates.dtype
    require(alike, f"cannot update {x} with {updates} at {indices}")
    for size, wanted in zip(updates.shape, (*indices.shape, *x.shape[1:]), strict=True):
        require_equal(size, wanted, "the updates do not fit the indices and the input")
    return x


@dataclass(frozen=True)
class BitCastParam:
    """The same bytes, read as another type of the same size."""

    dtype: DType


@op("bit_cast", BitCastParam)
def bit_cast(param: BitCastParam, x: TensorType) -> TensorType:
    fits = param.dtype.numpy.itemsize == x.dtype.numpy.itemsize and param.dtype != DType.BOOL
    require(fits, f"the bits of {x.dtype} cannot be read as {param.dtype}")
    return TensorType(param.dtype, x.shape)
