"""The standard ops' rules, one family a file."""

from lite.importers.onnx.rules import (
    activations,
    arithmetic,
    creation,
    indexing,
    movement,
    normalization,
    products,
    reductions,
    resizing,
    windows,
)

__all__ = [
    "activations",
    "arithmetic",
    "creation",
    "indexing",
    "movement",
    "normalization",
    "products",
    "reductions",
    "resizing",
    "windows",
]
