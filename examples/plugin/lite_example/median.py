"""A new op, `example.median`: its declaration, its definition, a kernel and a benchmark."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lite.ir.conditions import require_at_most
from lite.ir.op import op
from lite.ir.types import Array, TensorType
from lite.kernels import Kernel, kernel
from lite.kernels.measure.workloads import Call, floats, workload
from lite.kernels.reference import definition
from lite.ops.checks import require_axis, require_float32

NAME = "example.median"


@dataclass(frozen=True)
class MedianParam:
    """The middle element along an axis, which is dropped. Of two, it is the lower."""

    axis: int


@op(NAME, MedianParam)
def shape_rule(param: MedianParam, x: TensorType) -> TensorType:
    require_float32(x)
    require_axis(param.axis, x)
    require_at_most(1, x.shape[param.axis], "an empty axis has no median")
    return x.with_shape(x.shape[: param.axis] + x.shape[param.axis + 1 :])


@definition(NAME)
def by_sorting(param: MedianParam, x: Array) -> Array:
    return np.asarray(np.sort(x, param.axis).take((x.shape[param.axis] - 1) // 2, param.axis))


@kernel(NAME, "host")
class MedianByPartition(Kernel):
    def reshape(self) -> int:
        return self.inputs[0].nbytes

    def run(self) -> None:
        x = np.moveaxis(self.inputs[0].numpy(), self.param.axis, -1)
        rows, middle = self.scratch.numpy().view(x.dtype).reshape(x.shape), (x.shape[-1] - 1) // 2
        rows[...] = x
        rows.partition(middle)
        self.outputs[0].numpy()[...] = rows[..., middle]


@workload(NAME, "last axis", 64, 1001)
def typical_use(*shape: int) -> Call:
    return Call(MedianParam(1), [floats(*shape)])
