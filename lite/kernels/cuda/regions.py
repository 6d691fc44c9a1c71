"""Reading regions and points of an image."""

from __future__ import annotations

from collections.abc import Iterator

from lite.kernels import kernel
from lite.kernels.cuda.base import CudaKernel, Launch, blocks_for, read
from lite.kernels.cuda.indexing import ceil_div, divisor
from lite.kernels.cuda.movement import indices_fields

_BLOCKS_PER_MULTIPROCESSOR = 8


@kernel("roi_align", "cuda")
class RoiAlign(CudaKernel):
    def sources(self) -> list[str]:
        return [read("indices.cuh", "roi_align.cu")]

    def launches(self) -> Iterator[Launch]:
        (x, regions, images), (y,) = self.inputs, self.outputs
        count, height, width, channels = y.shape
        quads = ceil_div(channels, 4)
        fields = {
            "y": y.address,
            "x": x.address,
            "regions": regions.address,
            "rows": x.shape[1],
            "columns": x.shape[2],
            "channels": channels,
            "height": height,
            "samples": min(self.param.samples, 2**31 - 1),
            "takes_max": self.param.takes_max,
            "width": divisor(width),
            "quads": divisor(quads),
            "images": indices_fields(self, images, x.shape[0]),
            "fault": self.context.fault_report(
                "roi_align: a region is not finite, or needs over {} samples a bin side"
            ),
        }
        # Each block finds the samples again, so a region gets more only to fill the device.
        wanted = ceil_div(_BLOCKS_PER_MULTIPROCESSOR * self.context.device.multiprocessors, count)
        yield Launch("roi_align", (count, min(wanted, blocks_for(height * width * quads))), fields)


@kernel("grid_sample", "cuda")
class GridSample(CudaKernel):
    def sources(self) -> list[str]:
        return [read("grid_sample.cu")]

    def launches(self) -> Iterator[Launch]:
        (x, rows, columns), (y,) = self.inputs, self.outputs
        images, points, channels = y.shape
        quads = ceil_div(channels, 4)
        fields = {
            "y": y.address,
            "x": x.address,
            "rows": rows.address,
            "columns": columns.address,
            "count": images * points * quads,
            "height": x.shape[1],
            "width": x.shape[2],
            "channels": channels,
            "points": divisor(points),
            "quads": divisor(quads),
        }
        yield Launch("grid_sample", (blocks_for(images * points * quads),), fields)
