"""Follows the ONNX types that Lite holds as others, which `lite.format.encodings` lists.

As with float16, the ops between bfloat16 tensors compute in float32. Casts and outputs round.
"""

from __future__ import annotations

from collections.abc import Sequence

from lite.errors import UnsupportedError
from lite.format.encodings import BFLOAT16, STRING
from lite.importers.lowering import logic
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.terms import Term
from lite.importers.onnx.source import Name, SourceNode
from lite.ir.graph import Value
from lite.ir.types import DType
from lite.ops import BitCastParam, Fn

MAP = "map"  # What ZipMap gives, which only a model's output can be.
# They only move or compare strings, so that an index does as well.
_ON_STRINGS = {
    *("ArrayFeatureExtractor", "CategoryMapper", "LabelEncoder", "OneHotEncoder"),
    *("Cast", "CastLike", "Compress", "Concat", "Equal", "Expand", "Flatten", "Gather"),
    *("GatherElements", "GatherND", "Identity", "Reshape", "Shape", "Size", "Slice", "Split"),
    *("Squeeze", "Tile", "Transpose", "Unsqueeze", "Where"),
}


def require_usable(node: SourceNode) -> None:
    encodings = {name.encoding for name in node.inputs if name}
    if STRING in encodings and node.op_type not in _ON_STRINGS:
        raise UnsupportedError("string tensors")
    if MAP in encodings and node.op_type != "Identity":
        raise UnsupportedError("map values")


def pass_on(sources: Sequence[Name | None], targets: Sequence[Name | None]) -> None:
    """Pairs them from the end, as a loop's results are with its body's."""
    for source, target in zip(sources[::-1], targets[::-1], strict=False):
        if source and target:
            target.encoding, target.map_keys = source.encoding, source.map_keys


def integer_limits(encoding: str) -> tuple[int, int]:
    count = 1 << int(encoding[-1])
    low = 0 if encoding.startswith("u") else -count // 2
    return low, low + count - 1


def narrowed(b: SourceBuilder, x: Value, encoding: str) -> Value:
    """`x` as a cast to bfloat16 rounds it, or as one to a short integer wraps it."""
    if encoding == BFLOAT16:
        wide = Term(b, b.cast(x, DType.FLOAT32))
        bits = Term(b, b.add(BitCastParam(DType.INT32), wide.value))
        to_even = bits(Fn.SHIFT_RIGHT, 16)(Fn.BIT_AND, 1)
        rounded = (bits + to_even + 0x7FFF)(Fn.BIT_AND, -0x10000).value
        return logic.is_nan(wide).choose(wide, b.add(BitCastParam(DType.FLOAT32), rounded)).value
    low, high = integer_limits(encoding)
    if x.dtype.is_float:
        # The standard leaves floats out of range undefined. Its evaluator and its cases give 0.
        real = Term(b, x)
        x = ((real > low - 1) & (real < high + 1)).choose(real, 0).value
    wrapped = (Term(b, b.cast(x, DType.INT32)) - low)(Fn.BIT_AND, high - low) + low
    return b.cast(wrapped.value, DType.INT8 if low else DType.UINT8)
