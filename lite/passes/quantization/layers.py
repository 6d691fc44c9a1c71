"""The ops whose weights can be narrowed, and how each is rebuilt on narrow ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ir.types import Array, DType, replaced
from lite.kernels.reference.quantized import to_bfloat16
from lite.ops import Arithmetic, Fn
from lite.ops.builder import Builder
from lite.ops.quantized import MAX_INTEGER_DEPTH, NO_WINDOW, Operands, pack_depthwise, pack_runs
from lite.passes.quantization.epilogues import Epilogue, floats, has_room
from lite.passes.quantization.narrow import Axes, Narrow
from lite.passes.weights import Weights

# Fewer weights than this save too little to be worth an op that widens them.
FEW_WEIGHTS = 4096
# Of `Layer.matrices`, the taps and the inputs.
DEPTH_AXES = (1, 2)
# With fewer weights to a scale, the scales would take what the weights save.
_MIN_CHANNEL = 8

_PRODUCTS = (ops.DenseParam, ops.ConvParam, ops.DepthwiseConvParam)
_LOOKUPS = (ops.GatherParam, ops.SliceParam)


def _weight_place(node: Node) -> tuple[int, Axes] | None:
    """Which input the weights would be, and the axes along which one channel's lie."""
    rank = node.inputs[0].rank if node.inputs else 0
    match node.param:
        case ops.GatherParam(axis):
            return 0, tuple(other for other in range(rank) if other != axis)
        case ops.SliceParam():
            return 0, (rank - 1,)
        case ops.RecurrentParam():
            return 2, (node.inputs[2].rank - 2,)
        case ops.MatMulParam(transpose_b):
            if node.inputs[1].data is None:
                return 0, (rank - 1,)
            return 1, (node.inputs[1].rank - 2 + transpose_b,)
    is_in_panels = isinstance(node.param, (*_PRODUCTS, ops.ConvTransposeParam))
    return (1, (node.inputs[1].rank - 2,)) if is_in_panels else None


@dataclass(frozen=True)
class Codes:
    """A tensor of codes, and the one that stands for zero."""

    values: Value
    zero: Value


@dataclass(frozen=True, eq=False)
class Layer:
    """An op with constant float32 weights. Its methods take the inputs to rebuild it on."""

    node: Node
    index: int
    axes: Axes

    @classmethod
    def of(cls, node: Node) -> Layer | None:
        place = _weight_place(node)
        if place is None:
            return None
        weights = node.inputs[place[0]]
        if weights.data is None or weights.dtype != DType.FLOAT32 or not weights.data.size:
            return None
        return cls(node, *place) if weights.rank > 1 else None

    @property
    def weights(self) -> Array:
        data = self.node.inputs[self.index].data
        assert data is not None
        return data

    @property
    def is_lookup(self) -> bool:
        return isinstance(self.node.param, _LOOKUPS)

    @property
    def is_depthwise(self) -> bool:
        return isinstance(self.node.param, ops.DepthwiseConvParam)

    @property
    def is_worth_shrinking(self) -> bool:
        channel = np.prod([self.weights.shape[axis] for axis in self.axes])
        return self.weights.size >= FEW_WEIGHTS and bool(channel >= _MIN_CHANNEL)

    @property
    def has_narrow_kernel(self) -> bool:
        node = self.node
        return (
            isinstance(node.param, _PRODUCTS)
            and isinstance(node.inputs[0].shape[-1], int)
            and self.weights.shape[-2] <= MAX_INTEGER_DEPTH
            and has_room(node.param.epilogue, node.inputs[2:])
        )

    @property
    def window(self) -> ops.Window:
        return getattr(self.node.param, "window", NO_WINDOW)

    @cached_property
    def matrices(self) -> Array:
        """[groups, taps, inputs, outputs], for a layer that has a narrow kernel."""
        return Weights.of(self.node).array[:, :, :, 0]

    def epilogue(self, inputs: Sequence[Value]) -> Epilogue:
        return Epilogue.of(self.node.param.epilogue, inputs[2:])

    def widening_first(self, build: Builder, inputs: Sequence[Value], narrow: Narrow) -> Node:
        """The op as it is, on weights that each run widens. A lookup widens only its result."""
        name, param = self.node.inputs[self.index].name, self.node.param

        def stored(data: Array) -> Value:
            if not self.is_lookup or data.ndim == 0:
                return constant(data, name)
            if isinstance(param, ops.SliceParam) and data.shape[-1] == 1:
                starts, steps = replaced(param.starts, data.ndim - 1, 0), param.steps
                own = ops.SliceParam(starts, steps, (*param.sizes[:-1], 1))
                return build.add(own, constant(data, name))
            return build.add(param, constant(data, name), *inputs[1:])

        if narrow.values.dtype == np.int8:
            zero = np.asarray(128 - (0 if narrow.offsets is None else narrow.offsets), np.float32)
            operands = narrow.values.view(np.uint8) ^ 0x80, narrow.scales, zero
            wide = build.apply(Fn.DEQUANTIZE, *map(stored, operands))
        else:
            wide = build.cast(stored(narrow.values), DType.FLOAT32)
            wide = build.apply(Fn.MUL, wide, stored(narrow.scales)) if narrow.scales.ndim else wide
        if self.is_lookup:
            assert wide.producer
            return wide.producer
        inputs = [wide if i == self.index else value for i, value in enumerate(inputs)]
        return build.graph.add(param, inputs, build.name)

    def as_bfloat16(self) -> Narrow:
        return Narrow(to_bfloat16(self.matrices), np.ones((), np.float32))

    def on_floats(
        self, build: Builder, inputs: Sequence[Value], narrow: Narrow, arithmetic: Arithmetic
    ) -> Value:
        """The narrow kernel on the op's own input. `narrow` has the form of `matrices`."""
        given = self._operands(inputs[0], narrow, arithmetic)
        return self._add(build, given, arithmetic, self.epilogue(inputs))

    def on_codes(
        self,
        build: Builder,
        x: Codes,
        narrow: Narrow,
        epilogue: Epilogue,
        addend: tuple[Value, Array] | None = None,
    ) -> Value:
        """The integer kernel. `narrow` includes the scale of `x`, and `addend` has its own."""
        given = replace(self._operands(x.values, narrow, Arithmetic.INT8), zero=x.zero)
        if addend:
            scales = floats(np.broadcast_to(addend[1], self.node.param.channels))
            given = replace(given, addend=addend[0], addend_scales=scales)
        if narrow.offsets is not None:
            epilogue = epilogue.after(Fn.ADD, self._offset_term(build, x, narrow))
        return self._add(build, given, Arithmetic.INT8, epilogue)

    def _offset_term(self, build: Builder, x: Codes, narrow: Narrow) -> Value:
        """Each channel's offset times the sum of what it reads, which weights of one give."""
        assert narrow.offsets is not None
        groups, _, _, outputs = shape = narrow.values.shape
        factors = (narrow.offsets * narrow.scales).reshape(-1)
        ones = np.ones((*shape[:-1], outputs if groups > 1 else 1), np.int8)
        given = self._operands(x.values, Narrow(ones, np.ones(())), Arithmetic.INT8)
        sums = self._add(build, replace(given, zero=x.zero), Arithmetic.INT8, Epilogue(), ones)
        return build.apply(Fn.MUL, sums, floats(factors))

    def _operands(self, x: Value, narrow: Narrow, arithmetic: Arithmetic) -> Operands[Value]:
        values = narrow.values
        groups, taps, _, outputs = values.shape
        if self.is_depthwise:
            packed = pack_depthwise(values.reshape(groups, taps).T, self.window)
        else:
            packed = pack_runs(values.reshape(groups, -1, outputs))
        scales = floats(narrow.scales.reshape(-1) if narrow.scales.ndim else narrow.scales)
        given = Operands(x, constant(packed, self.node.inputs[1].name), scales)
        if arithmetic < Arithmetic.INT8_DYNAMIC:
            return given
        return replace(given, weight_sums=constant(values.sum(DEPTH_AXES, np.int32).reshape(-1)))

    def _add(
        self,
        build: Builder,
        given: Operands[Value],
        arithmetic: Arithmetic,
        epilogue: Epilogue,
        matrices: Array | None = None,
    ) -> Value:
        groups, _, _, outputs = (self.matrices if matrices is None else matrices).shape
        (program, extras), has_addend = epilogue.emit(), given.addend is not None
        param: object
        if self.is_depthwise:
            param = ops.QuantizedDepthwiseConvParam(
                self.window, groups, has_addend, epilogue=program
            )
        else:
            param = ops.QuantizedConvParam(
                self.window, groups * outputs, arithmetic, groups, has_addend, epilogue=program
            )
        return build.add(param, *replace(given, extras=extras).in_order())
