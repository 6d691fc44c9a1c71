"""Which convolutions the host kernels can compute by Winograd's method.

The passes and the tailoring tool ask here, and `tools/generate.py` gives the kernels the same
tables. Where the method applies, a kernel still uses it only if it pays at that image's size.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from lite.ops.image import Window


@dataclass(frozen=True)
class Tile:
    """F(outputs, kernel): a block of outputs that are computed together. Both are rows, columns."""

    kernel: tuple[int, int]
    outputs: tuple[int, int]

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    @property
    def size(self) -> int:
        return math.prod(self.outputs)

    @property
    def points(self) -> int:
        """The multiplies that it takes for each pair of channels."""
        return math.prod(a + b - 1 for a, b in zip(self.kernel, self.outputs, strict=True))


LONG_ROW_TILE = Tile((1, 5), (1, 4))


@dataclass(frozen=True)
class Winograd:
    """One kernel's tiles and conditions. Every kernel needs one group and strides of 1."""

    tiles: tuple[Tile, ...]
    takes_dilation: bool
    min_inputs: int
    input_multiple: int
    # The costs of the transforms, in multiply-adds for each point: of a tile's input channel, of
    # its output channel, and of a pair of channels' weights.
    input_cost: int
    output_cost: int
    weight_cost: int
    # A row of more taps than any tile has, up to this many, is a sum of `LONG_ROW_TILE`'s.
    most_row_taps: int = 0

    def tiles_for(
        self,
        window: Window,
        groups: int = 1,
        inputs: int | None = None,
        *,
        is_one_column: bool = False,
    ) -> tuple[Tile, ...]:
        """Those that can compute this convolution. An image of one column is taken as one row."""
        if groups != 1 or set(window.strides) != {1}:
            return ()
        if not self.takes_dilation and set(window.dilations) != {1}:
            return ()
        if inputs is not None and (inputs < self.min_inputs or inputs % self.input_multiple):
            return ()
        rows, columns = (1, *window.kernel)[-2:]
        kernel = (1, rows) if is_one_column and columns == 1 else (rows, columns)
        if kernel[0] == 1 and LONG_ROW_TILE.taps < kernel[1] <= self.most_row_taps:
            return (LONG_ROW_TILE,)
        return tuple(tile for tile in self.tiles if tile.kernel == kernel)


FLOAT_WINOGRAD = Winograd(
    tiles=(
        Tile((3, 3), (4, 4)),
        Tile((1, 3), (1, 4)),
        Tile((3, 1), (4, 1)),
        Tile((1, 5), (1, 4)),
        Tile((5, 1), (4, 1)),
    ),
    takes_dilation=True,
    min_inputs=1,
    input_multiple=1,
    input_cost=10,
    output_cost=10,
    weight_cost=6,
    most_row_taps=33,
)
QUANTIZED_WINOGRAD = Winograd(
    tiles=(Tile((3, 3), (2, 2)), Tile((3, 3), (4, 4)), Tile((1, 3), (1, 4)), Tile((1, 5), (1, 4))),
    takes_dilation=False,
    min_inputs=16,
    input_multiple=4,
    input_cost=8,
    output_cost=10,
    weight_cost=5,
)
