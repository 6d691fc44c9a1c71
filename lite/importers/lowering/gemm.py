"""Matrix multiplication, and the packing of weights."""

from __future__ import annotations

from lite.importers.lowering import shapes
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.typed_gemm import typed_matmul
from lite.importers.lowering.weights import stored_weights
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import DType, fixed
from lite.ops import DenseParam, Fn, MatMulParam, PadMode
from lite.ops.panels import PANEL


def in_panels(b: SourceBuilder, matrices: Value, name: str = "") -> Value:
    """Packs [..., K, N] now if it is constant, else on every run. `name` is the source's."""
    if stored := stored_weights(b.statics, matrices):
        return b.cast(stored.panels(b.statics, name), matrices.dtype)
    (width,), rank = fixed(matrices.shape[-1:]), matrices.rank
    after = [0] * (rank - 1) + [-width % PANEL]
    zero = b.scalar(0, matrices.dtype)
    padded = shapes.pad(b, matrices, [0] * rank, after, PadMode.CONSTANT, zero)
    split = b.reshape(padded, (*padded.shape[:-1], padded.shape[-1] // PANEL, PANEL))
    return b.transpose(split, (*range(rank - 2), rank - 1, rank - 2, rank))


def matmul(b: SourceBuilder, left: Value, right: Value, transpose_right: bool = False) -> Value:
    """As `numpy.matmul`: a vector on either side loses its axis."""
    require(left.rank > 0 and right.rank > 0, "cannot multiply a scalar by a matrix")
    if right.rank == 1:
        return shapes.squeeze(b, matmul(b, left, shapes.unsqueeze(b, right, [1])), [-1])
    if left.dtype != DType.FLOAT32:
        return typed_matmul(b, left, right, transpose_right)
    if right in b.coded and not transpose_right:
        return b.coded[right].dense(b, left, right.name)
    if right.rank == 2 and stored_weights(b.statics, right):
        matrix = b.transpose(right, (1, 0)) if transpose_right else right
        return b.add(DenseParam(fixed(matrix.shape)[1]), left, in_panels(b, matrix, right.name))
    result = b.add(MatMulParam(transpose_right), b.with_rank(left, max(left.rank, 2)), right)
    return shapes.squeeze(b, result, [-2]) if left.rank == 1 else result


def scaled_matmul(
    b: SourceBuilder,
    left: Value,
    right: Value,
    transpose_left: bool,
    transpose_right: bool,
    alpha: float,
) -> Value:
    """As BLAS's GEMM with no addend. Transposing a vector leaves it as it is."""
    if transpose_left and left.rank > 1:
        left = shapes.move_axis(b, left, -1, -2)
    result = matmul(b, left, right, transpose_right)
    return result if alpha == 1 else b.apply(Fn.MUL, result, alpha)
