"""Dense layers on weights that the source gives as short codes, with a scale for each block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lite.importers.lowering.block_weights import BlockMatrix
from lite.ir import storage
from lite.ir.graph import Value, constant
from lite.ir.types import Array
from lite.ops import BlockFormat, WeightOnlyDenseParam
from lite.ops.block_panels import BlockWeights
from lite.ops.blocks import SPAN
from lite.ops.builder import Builder
from lite.ops.panels import PANEL
from lite.ops.weight_only import WORD_BITS


@dataclass(frozen=True)
class CodedMatrix:
    """Each weight is (code - zero point) * scale. Those two are float32 [channels, blocks].

    `read` gives some channels' unsigned codes, a byte each, so that few are unpacked at a time.
    """

    bits: int
    block: int
    depth: int
    read: Callable[[slice], Array]
    scales: Array
    zero_points: Array

    @cached_property
    def _is_symmetric(self) -> bool:
        return bool((self.zero_points == 1 << self.bits - 1).all())

    @cached_property
    def _param(self) -> WeightOnlyDenseParam:
        return WeightOnlyDenseParam(
            self.bits, self.block, not self._is_symmetric, len(self.scales), self.depth
        )

    @cached_property
    def _words(self) -> Array:
        words = storage.zeros_in_file(self._param.weights_shape, np.int32)
        step = max(storage.BLOCK_BYTES // max(self.depth * PANEL, 1), 1)
        for start in range(0, len(words), step):
            part = self._packed(slice(start * PANEL, (start + step) * PANEL))
            part = np.pad(part, [(0, -len(part) % PANEL), (0, 0), (0, 0)])
            panels = part.reshape(len(part) // PANEL, PANEL, *part.shape[1:])
            words[start : start + step] = np.moveaxis(panels, 1, 3)
            storage.release(words)
        return words

    def _packed(self, rows: slice) -> Array:
        """[channels, blocks, lines]."""
        numbers = [self.scales[rows], self.zero_points[rows]][: 2 - self._is_symmetric]
        (channels, blocks), codes = numbers[0].shape, self.read(rows)
        codes = np.pad(codes, [(0, 0), (0, blocks * self.block - codes.shape[1])])
        lines = packed_codes(codes, self.bits).view(np.int32)
        lines = lines.reshape(channels, blocks, self.block * self.bits // WORD_BITS)
        return np.concatenate([np.stack(numbers, 2).view(np.int32), lines], 2)

    def dense(self, b: Builder, x: Value, name: str) -> Value:
        return b.add(self._param, x, constant(self._words, name))

    def dense_in_int8(self, b: Builder, x: Value, name: str) -> Value:
        """Faster, for a source that lets `x` be rounded. The scales become float16 if they can."""
        block = SPAN if self.block % SPAN == 0 else SPAN // 2
        numbers = [self.scales, -self.scales * self.zero_points][: 2 - self._is_symmetric]
        wide = np.stack(numbers, 2).repeat(self.block // block, 1)[:, : -(-self.depth // block)]
        with np.errstate(over="ignore", invalid="ignore"):
            halves = wide.astype(np.float16)
            room = np.abs(wide).max(1, keepdims=True, initial=0) / 1024
            if not (np.abs(halves - wide) <= room).all():
                return self.dense(b, x, name)
        form = BlockFormat(self.bits, block, has_minimums=not self._is_symmetric)

        def read(rows: slice) -> BlockWeights:
            return BlockWeights(form, self.read(rows)[:, : self.depth], halves[rows])

        return BlockMatrix.of(len(wide), read, name).dense(b, x)


def packed_codes(codes: Array, bits: int) -> Array:
    """The last axis's codes in as few bytes as hold them, each byte's first code lowest."""
    count = 8 // bits
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % count)])
    packed = np.zeros((*codes.shape[:-1], codes.shape[-1] // count), np.uint8)
    for place in range(count):
        packed |= codes[..., place::count] << np.uint8(place * bits)
    return packed
