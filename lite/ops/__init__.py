"""The core ops, by family. Each is a frozen param dataclass and a shape rule.

Files store a param's fields by position and enums by number: only ever append to them.
"""

from lite.ir.op import OPS, op
from lite.ir.types import DType, TensorType
from lite.ops.control import IfParam, ReadDimsParam
from lite.ops.creation import AssignValueParam, DimsValueParam, RangeParam
from lite.ops.elementwise import ElementwiseParam, Fn, Step
from lite.ops.image import (
    ConvParam,
    ConvTransposeParam,
    Coordinates,
    DepthwiseConvParam,
    Interpolation,
    PoolKind,
    PoolParam,
    ResizeParam,
    Window,
)
from lite.ops.movement import (
    ConcatParam,
    ExpandParam,
    GatherParam,
    PadMode,
    PadParam,
    ReshapeParam,
    SliceParam,
    TransposeParam,
)
from lite.ops.products import DenseParam, MatMulParam
from lite.ops.reductions import LayerNormParam, ReduceKind, ReduceParam, SoftmaxParam
from lite.ops.sequences import Cell, RecurrentParam, Squash, SquashKind, ViterbiParam

__all__ = [
    "OPS", "AssignValueParam", "ConcatParam", "ConvParam", "ConvTransposeParam", "Coordinates",
    "DType", "DenseParam", "DepthwiseConvParam", "DimsValueParam", "ElementwiseParam", "ExpandParam", "Fn",
    "GatherParam", "IfParam", "Interpolation", "LayerNormParam", "MatMulParam", "PadMode", "PadParam",
    "PoolKind", "PoolParam", "RangeParam", "ReadDimsParam", "ReduceKind", "ReduceParam", "ReshapeParam",
    "ResizeParam", "SliceParam", "SoftmaxParam", "Step", "TensorType", "TransposeParam", "Window", "op",
    "Cell", "RecurrentParam", "Squash", "SquashKind", "ViterbiParam",
]
