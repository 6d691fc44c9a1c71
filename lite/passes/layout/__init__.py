"""Rewrites that move transposes and reshapes out of the way."""

# These are released names: `lite.passes.layout` was the module that is now `transposes`.
from lite.passes.layout.transposes import (
    ABSORBING,
    SINKING,
    enlarge_planes,
    fold_transpose_into_matmul,
    hoist_to_cancel,
    merge_transposes,
    reshape_instead_of_transpose,
    sink_through_axis_op,
    sink_through_join,
    sink_through_reshape,
)

__all__ = [
    "ABSORBING",
    "SINKING",
    "enlarge_planes",
    "fold_transpose_into_matmul",
    "hoist_to_cancel",
    "merge_transposes",
    "reshape_instead_of_transpose",
    "sink_through_axis_op",
    "sink_through_join",
    "sink_through_reshape",
]
