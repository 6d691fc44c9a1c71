"""Weights that are mostly zeros, and a network of them."""

import numpy as np

from lite import ops
from lite.ir.graph import constant
from lite.ops.panels import pack


def pruned(*shape, density=0.15, seed=0):
    rng = np.random.default_rng([seed, *shape])
    return rng.uniform(-1, 1, shape).astype("f") * (rng.random(shape) < density)


def pruned_dense(n, x, channels, **options):
    panels = constant(pack(pruned(x.shape[-1], channels, **options)))
    return n.add(ops.DenseParam(channels), x, panels)


def pruned_bottleneck(n):
    """A chain with two sparse layers, the second of two blocks, and then one outside any chain."""
    x = n.input(1, n.free(9), n.free(10), 37)
    wide = n.relu(n.plus(pruned_dense(n, x, 150), n.random(150)))
    y = n.plus(x, pruned_dense(n, n.relu(n.depthwise(wide, pad=1)), 37))
    return pruned_dense(n, n.add(ops.SoftmaxParam(3), y), 70, density=0.05)
