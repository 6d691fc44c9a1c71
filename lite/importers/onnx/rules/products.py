"""Matrix products."""

from __future__ import annotations

from lite.importers.lowering import products, shapes
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ops import (
    Fn,
)


@rule("MatMul")
def matmul(op: OnnxOp) -> Value:
    return products.matmul(op.b, op.input(0), op.input(1))


@rule("Gemm")
def gemm(op: OnnxOp) -> Value:
    b, (left, right), addend = op.b, op.inputs(2), op.optional(2)
    alpha, beta = op.number("alpha", 1), op.number("beta", 1)
    require(left.rank == right.rank == 2, f"cannot multiply {left.type} by {right.type}")
    if op.flag("transA"):
        left = b.transpose(left, (1, 0))
    result = products.matmul(b, left, right, op.flag("transB"))
    if alpha != 1:
        result = b.apply(Fn.MUL, result, alpha)
    if addend is None or beta == 0:
        return result
    addend = addend if beta == 1 else b.apply(Fn.MUL, addend, beta)
    return shapes.apply_within(b, Fn.ADD, result, b.folded(addend))
