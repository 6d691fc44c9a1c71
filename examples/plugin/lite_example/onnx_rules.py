"""Teaches `lite opt` the custom ONNX op `com.example.Median`."""

from lite.importers.lowering.builder import axis_of
from lite.importers.onnx import OnnxOp, rule
from lite.ir.graph import Value
from lite_example.median import MedianParam


@rule("Median", domain="com.example")
def median(op: OnnxOp) -> Value:
    x = op.input(0)
    return op.b.add(MedianParam(axis_of(op.integer("axis", -1), x.rank)), x)
