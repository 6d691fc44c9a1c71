"""Layers with weights in blocks, which the GPU reads in the file's own layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lite.backends import Tensor
from lite.errors import LiteError
from lite.kernels import Operand, kernel
from lite.kernels.cuda.base import THREADS, CudaKernel, Launch, blocks_for, read, require_indexable
from lite.kernels.cuda.indexing import ceil_div, divisor
from lite.kernels.cuda.movement import indices_fields
from lite.kernels.cuda.programs import can_compile, epilogue_source, program_fields
from lite.kernels.cuda.quantized import byte_mma_source
from lite.kernels.cuda.reductions import Segments
from lite.ops import BlockDenseParam, BlockFormat, WeightOnlyDenseParam
from lite.ops.blocks import SPAN
from lite.ops.panels import PANEL

# Up to this many rows each read the weights, since tiles would leave most of the GPU idle.
_MOST_SINGLE_ROWS = 4
_TILE_ROWS, _WARP_TILES, _BLOCK_PANELS = 8, 4, THREADS // 32
_ROUNDING_BYTES = 8


def _format_source(form: BlockFormat) -> str:
    return (
        f"constexpr int kBits = {form.bits}, kBlock = {form.block}, kZero = {form.zero};\n"
        f"constexpr int kSpanBytes = {form.span_bytes}, kFactorBytes = {form.factor_bytes};\n"
        f"constexpr bool kHasMinimums = {form.has_minimums:d}, kHasGroups = {form.has_groups:d};\n"
    ) + read("block_weights.cuh")


def _panels_fields(weights: Tensor, depth: int) -> tuple[int, ...]:
    if weights.address % 16:
        raise LiteError("weights in blocks must be aligned to 16 bytes")
    return weights.address, weights.shape[1], ceil_div(depth, SPAN)


@kernel("block_dense", "cuda")
class BlockDense(CudaKernel):
    """Each run first rounds its rows into the scratch."""

    @classmethod
    def supports(
        cls, param: BlockDenseParam, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> bool:
        return can_compile(param.epilogue, inputs)

    def sources(self) -> list[str]:
        return [
            epilogue_source(self.param.epilogue, self.inputs[2:])
            + read("teams.cuh", "tensor_cores.cuh")
            + byte_mma_source(self.context)
            + _format_source(self.param.format)
            + f"constexpr int kTiles = {_WARP_TILES};\n"
            + read("block_dense.cu")
        ]

    def _rows(self) -> int:
        return int(self.outputs[0].size // max(self.param.channels, 1))

    def _padded_rows(self) -> int:
        rows = self._rows()
        return rows if rows <= _MOST_SINGLE_ROWS else rows + -rows % _TILE_ROWS

    def _code_count(self) -> int:
        return self._padded_rows() * ceil_div(self.param.depth, SPAN) * SPAN

    def scratch_bytes(self) -> int:
        codes = self._code_count()
        require_indexable(codes)
        return int(codes + codes // self.param.format.block * _ROUNDING_BYTES)

    def _quads(self) -> Segments:
        """A panel gets one warp, or more while that leaves the GPU idle and each has spans."""
        panels, spans = self.inputs[1].shape[0], ceil_div(self.param.depth, SPAN)
        warp_bits, wanted = 0, 32 * self.context.device.multiprocessors
        while warp_bits < 3 and 8 << warp_bits < spans and panels << warp_bits < wanted:
            warp_bits += 1
        return Segments(panels * PANEL // 4, spans, 3 + warp_bits, 2, divisor(1))

    def launches(self) -> Iterator[Launch]:
        (x, weights, *extras), (y,) = self.inputs, self.outputs
        rows, codes, quads = self._rows(), self._code_count(), self._quads()
        channel_blocks = ceil_div(weights.shape[0], _BLOCK_PANELS)
        fields = {
            "y": y.address,
            "x": x.address,
            "codes": self.scratch.address,
            "roundings": self.scratch.address + codes,
            "weights": _panels_fields(weights, self.param.depth),
            "rows": rows,
            "channels": self.param.channels,
            "depth": self.param.depth,
            "padded_rows": divisor(self._padded_rows()),
            "channel_blocks": divisor(channel_blocks),
            "quads": quads,
            "epilogue": program_fields(self.context, extras, y.shape),
        }
        if codes:
            yield Launch("round_blocks", (blocks_for(codes // 4),), fields)
        if rows <= _MOST_SINGLE_ROWS:
            yield Launch("block_dense_row", (quads.blocks, rows), fields)
        else:
            row_blocks = ceil_div(rows, _TILE_ROWS * _WARP_TILES)
            yield Launch("block_dense_tiles", (row_blocks * channel_blocks,), fields)


@kernel("block_gather", "cuda")
class BlockGather(CudaKernel):
    def sources(self) -> list[str]:
        return [_format_source(self.param.format) + read("indices.cuh", "block_gather.cu")]

    def launches(self) -> Iterator[Launch]:
        (weights, indices), (y,), depth = self.inputs, self.outputs, self.param.depth
        runs = ceil_div(depth, 4)
        fields = {
            "y": y.address,
            "weights": _panels_fields(weights, depth),
            "count": indices.size * runs,
            "depth": depth,
            "runs": divisor(runs),
            "indices": indices_fields(self, indices, self.param.channels),
        }
        yield Launch("block_gather", (blocks_for(indices.size * runs),), fields)


@kernel("weight_only_dense", "cuda")
class WeightOnlyDense(CudaKernel):
    @classmethod
    def supports(
        cls, param: WeightOnlyDenseParam, inputs: Sequence[Operand], outputs: Sequence[Operand]
    ) -> bool:
        return can_compile(param.epilogue, inputs)

    def sources(self) -> list[str]:
        return [
            epilogue_source(self.param.epilogue, self.inputs[2:])
            + f"constexpr int kBits = {self.param.bits}, kRows = {_TILE_ROWS};\n"
            + f"constexpr bool kHasZeroPoints = {self.param.has_zero_points:d};\n"
            + read("weight_only_dense.cu")
        ]

    def launches(self) -> Iterator[Launch]:
        (x, weights, *extras), (y,), channels = self.inputs, self.outputs, self.param.channels
        fields = {
            "y": y.address,
            "x": x.address,
            "weights": weights.address,
            "rows": y.size // channels,
            "channels": channels,
            "depth": self.param.depth,
            "block": self.param.block,
            "blocks": weights.shape[1],
            "epilogue": program_fields(self.context, extras, y.shape),
        }
        threads = ceil_div(y.size // channels, _TILE_ROWS) * channels
        yield Launch("weight_only_dense", (blocks_for(threads),), fields)
