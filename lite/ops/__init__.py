"""The core ops, by family. Each is a frozen param dataclass and a shape rule.

Files store a param's fields by position and enums by number: only ever append to them.
"""

from lite.ir.op import OPS, op
from lite.ir.types import DType, TensorType
from lite.ops.blocks import BlockDenseParam, BlockFormat, BlockGatherParam
from lite.ops.control import CarryParam, IfParam, LoopParam, ReadDimsParam
from lite.ops.creation import AssignValueParam, DimsValueParam, RandomParam, RangeParam
from lite.ops.decoding import CachedAttentionParam, CacheWriteParam, RotaryParam
from lite.ops.elementwise import ElementwiseParam, Fn, Step
from lite.ops.fused import AttentionParam, ConvChainParam, FusedLayer, Link
from lite.ops.gemm import DenseParam, MatMulParam
from lite.ops.image import (
    ConvParam,
    ConvTransposeParam,
    Coordinates,
    DepthwiseConvParam,
    GridSampleParam,
    Interpolation,
    PoolKind,
    PoolParam,
    ResizeParam,
    RoiAlignParam,
    Window,
)
from lite.ops.movement import (
    BitCastParam,
    ConcatParam,
    ExpandParam,
    GatherParam,
    PadMode,
    PadParam,
    ReshapeParam,
    ScatterKind,
    ScatterParam,
    SliceParam,
    TransposeParam,
)
from lite.ops.quantized import Arithmetic, QuantizedConvParam, QuantizedDepthwiseConvParam
from lite.ops.reductions import CumulateParam, LayerNormParam, ReduceKind, ReduceParam, SoftmaxParam
from lite.ops.selection import NmsParam, NonZeroParam, TopKParam
from lite.ops.sequences import Cell, RecurrentParam, Squash, SquashKind, ViterbiParam
from lite.ops.sparse import SparseDenseParam
from lite.ops.trees import TreeEnsembleParam
from lite.ops.weight_only import WeightOnlyDenseParam

__all__ = [
    "OPS",
    "Arithmetic",
    "AssignValueParam",
    "AttentionParam",
    "BitCastParam",
    "BlockDenseParam",
    "BlockFormat",
    "BlockGatherParam",
    "CacheWriteParam",
    "CachedAttentionParam",
    "CarryParam",
    "Cell",
    "ConcatParam",
    "ConvChainParam",
    "ConvParam",
    "ConvTransposeParam",
    "Coordinates",
    "CumulateParam",
    "DType",
    "DenseParam",
    "DepthwiseConvParam",
    "DimsValueParam",
    "ElementwiseParam",
    "ExpandParam",
    "Fn",
    "FusedLayer",
    "GatherParam",
    "GridSampleParam",
    "IfParam",
    "Interpolation",
    "LayerNormParam",
    "Link",
    "LoopParam",
    "MatMulParam",
    "NmsParam",
    "NonZeroParam",
    "PadMode",
    "PadParam",
    "PoolKind",
    "PoolParam",
    "QuantizedConvParam",
    "QuantizedDepthwiseConvParam",
    "RandomParam",
    "RangeParam",
    "ReadDimsParam",
    "RecurrentParam",
    "ReduceKind",
    "ReduceParam",
    "ReshapeParam",
    "ResizeParam",
    "RoiAlignParam",
    "RotaryParam",
    "ScatterKind",
    "ScatterParam",
    "SliceParam",
    "SoftmaxParam",
    "SparseDenseParam",
    "Squash",
    "SquashKind",
    "Step",
    "TensorType",
    "TopKParam",
    "TransposeParam",
    "TreeEnsembleParam",
    "ViterbiParam",
    "WeightOnlyDenseParam",
    "Window",
    "op",
]
