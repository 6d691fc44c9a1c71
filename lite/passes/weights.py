"""One view of the weights of every op that is linear in its input."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ir.types import Array
from lite.ops.builder import Builder
from lite.ops.panels import pack, unpack

_LINEAR = (ops.DenseParam, ops.ConvParam, ops.DepthwiseConvParam, ops.ConvTransposeParam)


def is_linear(node: Node | None) -> bool:
    """Whether it is a product with constant weights, and has no epilogue yet."""
    if node is None or not isinstance(node.param, _LINEAR) or node.param.epilogue:
        return False
    weights = node.inputs[1].data
    return weights is not None and weights.size > 0 and isinstance(node.inputs[0].shape[-1], int)


@dataclass(frozen=True)
class Weights:
    """`array` is [groups, taps, inputs, columns, outputs], with inputs and outputs per group.

    Only a transposed convolution has several columns; its `taps` are then the kernel's rows.
    """

    node: Node
    array: Array

    @classmethod
    def of(cls, node: Node) -> Weights:
        param, panels = node.param, node.inputs[1].data
        assert panels is not None
        if isinstance(param, ops.DepthwiseConvParam):
            return cls(node, unpack(panels, param.channels).T[:, :, None, None, None])
        is_dense = isinstance(param, ops.DenseParam)
        groups, taps = (1, 1) if is_dense else (param.groups, param.window.taps)
        columns = param.window.kernel[-1] if isinstance(param, ops.ConvTransposeParam) else 1
        outputs = param.channels // groups
        matrices = unpack(panels, columns * outputs)
        return cls(node, matrices.reshape(groups, taps // columns, -1, columns, outputs))

    def _per_input(self, values: Array) -> Array:
        groups, _, inputs, _, _ = self.array.shape
        return np.broadcast_to(values, groups * inputs).reshape(groups, 1, inputs, 1, 1)

    def times_inputs(self, factors: Array) -> Weights:
        with np.errstate(all="ignore"):
            return Weights(self.node, self.array * self._per_input(factors))

    def times_outputs(self, factors: Array) -> Weights:
        groups, outputs = self.array.shape[0], self.array.shape[-1]
        factors = np.broadcast_to(factors, groups * outputs).reshape(groups, 1, 1, 1, outputs)
        with np.errstate(all="ignore"):
            return Weights(self.node, self.array * factors)

    def response(self, pixel: Array) -> Array:
        """Each output channel's value where every tap reads `pixel`."""
        terms = self.times_inputs(pixel.astype(np.float64)).array
        return np.asarray(terms.sum((1, 2, 3))).reshape(-1)

    def apply(self, build: Builder, x: Value) -> Value | None:
        """The node's op on `x` with these weights, unless they are not finite."""
        if not np.isfinite(self.array).all():
            return None
        groups, taps, inputs, columns, outputs = self.array.shape
        if isinstance(self.node.param, ops.DepthwiseConvParam):
            panels = pack(self.array.reshape(groups, taps).T)
        else:
            panels = pack(self.array.reshape(groups, taps * inputs, columns * outputs))
        old = self.node.inputs[1]
        weights = constant(panels.reshape(panels.shape[-old.rank :]), old.name)
        return Builder(build.graph, self.node.name).add(self.node.param, x, weights)
