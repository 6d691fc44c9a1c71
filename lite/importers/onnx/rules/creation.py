"""Constants, shapes and ranges."""

from __future__ import annotations

import numpy as np

from lite.format.encodings import STRING
from lite.importers.lowering import masks, ranges, shapes
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import rule
from lite.ir.conditions import require
from lite.ir.graph import Value, constant
from lite.ir.types import DType
from lite.ops import Fn


@rule("Constant")
def constant_(op: OnnxOp) -> Value:
    if op.has("value_string") or op.has("value_strings"):
        op.encode(0, STRING)
        if op.has("value_strings"):
            return constant(op.strings.indices(op.texts("value_strings")))
        return constant(op.strings.indices([op.text("value_string")]).reshape(()))
    for name, read, dtype in (
        ("value_int", op.integer, np.int64),
        ("value_ints", op.integers, np.int64),
        ("value_float", op.number, np.float32),
        ("value_floats", op.numbers, np.float32),
    ):
        if op.has(name):
            return constant(np.array(read(name), dtype))
    is_sparse = op.has("sparse_value")
    name = "sparse_value" if is_sparse else "value"
    op.encode(0, op.tensor_encoding(name, is_sparse))
    return constant(op.tensor(name, is_sparse))


@rule("ConstantOfShape")
def constant_of_shape(op: OnnxOp) -> Value:
    fill = op.tensor("value") if op.has("value") else np.zeros((), np.float32)
    op.encode(0, op.tensor_encoding("value") if op.has("value") else "")
    require(fill.size == 1, f"the value must be one number, got {fill.size}")
    return op.b.expand(constant(fill.reshape(())), op.b.dims(op.input(0)))


@rule("Shape")
def shape(op: OnnxOp) -> Value:
    x = op.input(0)
    return op.b.vector(x.shape[op.integer("start", 0) : op.integer("end", x.rank)])


@rule("Size")
def size(op: OnnxOp) -> Value:
    return op.b.scalar(op.input(0).type.size, DType.INT64)


@rule("Range")
def range_(op: OnnxOp) -> Value:
    # It applies only to 16-bit floats, which are computed in float32 anyway.
    op.ignore("stash_type")
    return ranges.arange(op.b, *(op.b.folded(op.b.reshape(value, ())) for value in op.inputs(3)))


@rule("EyeLike")
def eye_like(op: OnnxOp) -> Value:
    b, x = op.b, op.input(0)
    require(x.rank == 2, f"the input must be a matrix, got {x.type}")
    dtype = op.dtype("dtype", op.stored(0).dtype)
    rows = b.apply(Fn.ADD, shapes.positions(b, x.shape[0], 1), op.integer("k", 0))
    return masks.one_hot(b, rows, shapes.positions(b, x.shape[1]), dtype)
