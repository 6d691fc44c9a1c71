"""The passes, in order."""

from __future__ import annotations

from lite.ir.graph import Graph
from lite.passes.framework.driver import Driver
from lite.passes.fuse import (
    activations,
    affine,
    attention,
    depth_first,
    gating,
    linear,
    normalization,
)
from lite.passes.fuse.epilogues import fuse_epilogue, merge_chain
from lite.passes.layout import (
    norms,
    regrouping,
    shuffles,
    splitting,
    token_images,
    transposes,
    upsampling,
)
from lite.passes.layout.hoisting import hoist_above_concat, hoist_above_reshape
from lite.passes.phases import NeedsSharers, Phases, run_phases, without_rules
from lite.passes.quantization import imported, qdq
from lite.passes.quantization.float16 import use_float16_weights
from lite.passes.quantization.sparsity import use_sparse_weights
from lite.passes.simplify import (
    arithmetic,
    convolutions,
    float16,
    folding,
    lookups,
    narrowing,
    no_ops,
    sharing,
)
from lite.passes.simplify.duplicates import reuse_duplicate

_TIDY = (*float16.RULES, *no_ops.RULES, reuse_duplicate, *arithmetic.RULES)
_RECOGNISE = (*activations.RULES, *normalization.RULES)

FUSING: Phases = (
    (folding.fold_shape_arithmetic, *_TIDY),
    # Before layout, which may move a norm off the last axis, and after, when it may be on it.
    (*_TIDY, *_RECOGNISE),
    (*_TIDY, *transposes.SINKING, *norms.RULES),
    (*_TIDY, *transposes.ABSORBING, *_RECOGNISE, *convolutions.RULES),
    # Merging scales and shifts hides the spellings that recognition looks for, so it comes later.
    NeedsSharers(
        (*_TIDY, *lookups.RULES, hoist_above_reshape, hoist_above_concat, *affine.BACKWARD)
    ),
    (*_TIDY, *affine.FORWARD, *affine.BACKWARD),
    (*_TIDY, upsampling.dense_over_parts, *linear.RULES, *affine.BACKWARD),
    (*_TIDY, *gating.RULES, hoist_above_reshape, attention.keep_heads_apart),
    # Each layer takes its own bias and activation before chains can claim them.
    (*_TIDY, hoist_above_reshape, fuse_epilogue, *upsampling.RULES),
    (*_TIDY, hoist_above_reshape, fuse_epilogue, merge_chain, lookups.fold_into_table),
    (*_TIDY, splitting.split_dense, transposes.sink_through_reshape),
    (*_TIDY, transposes.merge_transposes, *attention.RULES),
    # The parts of a layer that was cut take the steps that followed each, such as a query's scale.
    (*_TIDY, hoist_above_reshape, fuse_epilogue, narrowing.narrow_early),
    # A merged transpose can no longer cancel another, or be absorbed by attention.
    (*_TIDY, *shuffles.RULES, regrouping.merge_across_reshape, *token_images.RULES),
    (*imported.RULES, use_float16_weights),
    *qdq.PHASES,
)
CHAINING: Phases = (
    (imported.store_as_typed, use_sparse_weights),
    # Large values are chained first, so that a chain that reaches its limits ends at a small one.
    NeedsSharers((sharing.look_up_in_panels, depth_first.chain_wide_values)),
    (depth_first.chain_any_values,),
)


def ahead_of_quantizing(phases: Phases) -> Phases:
    """The source's layers stay whole and apart, since users name those that are to stay float."""
    regrouping_layers = splitting.split_dense, linear.merge_layers
    return without_rules(phases, (*affine.HARMFUL_TO_QUANTIZING, *regrouping_layers))


def run_passes(graph: Graph, *, optimize: bool = True, driver: Driver | None = None) -> None:
    """Rewrites the model and its branches in place."""
    run_phases(graph, FUSING + CHAINING if optimize else (), driver)
