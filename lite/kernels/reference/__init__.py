"""The `reference` target: each op in plain NumPy, as its readable definition.

It is also the constant folder and the oracle that every other kernel is tested against.
"""

from lite.kernels.reference import (
    blocks,
    creation,
    decoding,
    elementwise,
    fused,
    gemm,
    image,
    movement,
    quantized,
    reductions,
    regions,
    selection,
    sequences,
    trees,
)
from lite.kernels.reference.table import DEFINITIONS, definition, evaluate

products = gemm  # A released name.

__all__ = [
    "DEFINITIONS",
    "blocks",
    "creation",
    "decoding",
    "definition",
    "elementwise",
    "evaluate",
    "fused",
    "gemm",
    "image",
    "movement",
    "products",
    "quantized",
    "reductions",
    "regions",
    "selection",
    "sequences",
    "trees",
]
