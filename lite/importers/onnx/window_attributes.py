"""The attributes that describe a sliding window."""

from __future__ import annotations

from collections.abc import Sequence

from lite.importers.lowering import windows
from lite.importers.onnx.op import OnnxOp
from lite.ir.conditions import require
from lite.ir.graph import Value
from lite.ir.types import fixed
from lite.ops import Window

_AUTO_PADS = {
    name: name or "NOTSET" for name in ("", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
}


def auto_pad(op: OnnxOp) -> str:
    return op.choice("auto_pad", "NOTSET", _AUTO_PADS)


def declared_window(op: OnnxOp, rank: int, default_kernel: Sequence[int] | None = None) -> Window:
    """For an image of this rank. With `auto_pad`, it has no padding yet."""
    kernel = op.integers("kernel_shape", default_kernel)
    count = len(kernel)
    require(count > 0 and rank == count + 2, f"a {count}-D window does not fit rank {rank}")
    strides, dilations = (op.integers(name, ()) or [1] * count for name in ("strides", "dilations"))
    pads = op.integers("pads", ()) or [0] * 2 * count
    fits = len(strides) == len(dilations) == count and len(pads) == 2 * count
    require(fits, f"the strides, dilations and pads are not all {count}-D")
    require(
        min(kernel + strides + dilations) > 0, "kernels, strides and dilations must be positive"
    )
    if auto_pad(op) != "NOTSET":
        pads = [0] * 2 * count
    fields = kernel, strides, dilations, pads[:count], pads[count:]
    return Window(*(tuple(field) for field in fields))


def padded_window(op: OnnxOp, x: Value, default_kernel: Sequence[int] | None = None) -> Window:
    window, mode = declared_window(op, x.rank, default_kernel), auto_pad(op)
    if mode.startswith("SAME"):
        return windows.with_same_padding(window, x, mode == "SAME_UPPER")
    return window


def kernel_of(x: Value, weights: Value) -> tuple[int, ...]:
    require(x.rank == weights.rank >= 3, f"the weights {weights.type} do not fit {x.type}")
    return fixed(weights.shape[2:])


def convolution_window(op: OnnxOp, x: Value, weights: Value) -> Window:
    return padded_window(op, x, kernel_of(x, weights))
