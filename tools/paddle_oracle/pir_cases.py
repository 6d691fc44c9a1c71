"""PIR ops that the toolkits write, and the Python API of Paddle 3 does not."""

from __future__ import annotations

from typing import Any

from paddle import CPUPlace
from paddle import _C_ops as ops

from tools.paddle_oracle.operands import CUBE, IMAGE, Cases, boxes, floats, given

CASES = Cases()
case = CASES.add


def _assigned_over(x: Any) -> list[Any]:
    y = x + 1
    before = y * 2
    after = ops.assign_out_(x * 3 + before, y)
    return [before, after - 1, after + y]


case("assign_out", _assigned_over, CUBE)
case("affine_channel", lambda x, s: ops.affine_channel(x, s, s * 2, "NCHW"), IMAGE, floats(4))
case("pir_spellings", lambda x: [ops.shape(x), ops.pow(x, 3), ops.share_data_(x + 1)], CUBE)
case(
    "multiclass_nms3",
    lambda b, s: ops.multiclass_nms3(b, s, None, 0.3, 8, 6, 0.3, True, 1.0, -1),
    boxes("n", 12),
    floats("n", 3, 12, low=0, high=1),
)
case(
    "multiclass_nms3_of_regions",
    lambda b, s, k: ops.multiclass_nms3(b, s, k, 0.3, 8, 6, 0.3, False, 1.0, 0),
    boxes("m", 3),
    floats("m", 3, low=0, high=1),
    given([3, 2], [3]),
)
case(
    "batch_size_like",
    lambda x: ops.full_batch_size_like(x, [3, 1], x.dtype, 2.0, 2, 1, CPUPlace()),
    CUBE,
)
