"""Cases written with Paddle's Python API, which gives both dialects."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import paddle as p
from paddle import nn
from paddle.nn import functional as F
from paddle.vision import ops

from tools.paddle_oracle.operands import (
    CUBE,
    IMAGE,
    MATRIX,
    VOLUME,
    Cases,
    boxes,
    flags,
    floats,
    given,
    ints,
)

CASES = Cases()
case = CASES.add


def each(function: Callable[..., Any], *settings: dict[str, Any]) -> Callable[..., Any]:
    """One output, or set of them, for each of the settings."""
    return lambda *xs: [function(*xs, **options) for options in settings]


def all_of(module: Any, names: str) -> Callable[..., Any]:
    return lambda *xs: [getattr(module, name)(*xs) for name in names.split()]


def weight(*shape: int, low: float = -1) -> Any:
    return p.static.create_parameter(
        shape, "float32", default_initializer=nn.initializer.Uniform(low, 1)
    )


def literal(values: Any, dtype: str = "int64") -> Any:
    return p.assign(np.array(values, dtype))


NHWC = floats("n", "h", "w", 4)
POSITIVE, WHOLE = floats("n", 6, low=0.1), ints("n", 6, low=-9, high=9)
WIDE = floats("n", 24, low=-8, high=8)
SPECIAL = given([0, np.inf, -np.inf, np.nan, 1], dtype="float32")

case(
    "unary",
    all_of(
        p, "abs asinh atan ceil cos cosh erf exp expm1 floor sign sin sinh square tanh trunc stanh"
    ),
    MATRIX,
)
case("unary_of_positive", all_of(p, "log log1p log2 log10 sqrt rsqrt reciprocal"), POSITIVE)
case("unary_of_small", all_of(p, "acos asin atanh tan"), floats("n", 6, low=-0.9, high=0.9))
case("acosh", p.acosh, floats("n", 6, low=1.1, high=5))
case(
    "round",
    p.round,
    given([-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 2.7, 8388609], dtype="float32"),
)
case("not_finite", all_of(p, "isfinite isinf isnan"), SPECIAL)
case(
    "activations",
    all_of(
        F,
        """relu relu6 sigmoid silu swish hardswish hardsigmoid gelu elu celu selu mish softplus
    softsign softshrink hardshrink hardtanh tanhshrink log_sigmoid leaky_relu thresholded_relu""",
    ),
    WIDE,
)
case(
    "activation_settings",
    lambda x: [
        F.gelu(x, True),
        F.elu(x, 0.3),
        F.celu(x, 2.0),
        F.selu(x, 1.5, 0.7),
        F.softplus(x, 2, 3),
        F.softshrink(x, 2.0),
        F.hardshrink(x, 2.0),
        F.hardtanh(x, -3.0, 0.5),
        F.leaky_relu(x, 0.3),
        F.hardsigmoid(x, 0.2, 0.4),
        F.thresholded_relu(x, 2.0),
        p.stanh(x, 0.2, 3.0),
    ],
    WIDE,
)
case(
    "prelu",
    lambda x, y: [F.prelu(x, weight(1)), F.prelu(x, weight(4)), F.prelu(y, weight(4), "NHWC")],
    IMAGE,
    NHWC,
)

case(
    "binary",
    all_of(p, "add subtract multiply divide maximum minimum remainder pow"),
    floats("n", 1, 6, low=0.1),
    floats("m", 1, low=0.5),
)
case(
    "binary_of_integers",
    all_of(p, "add subtract multiply maximum minimum remainder floor_divide"),
    WHOLE,
    given([2, -2, 3, -3, 1, 5], dtype="int64"),
)
case(
    "comparisons",
    all_of(p, "equal not_equal less_than less_equal greater_than greater_equal"),
    ints("n", 6),
    ints(6),
)
case(
    "logic",
    lambda x, y: [
        *all_of(p, "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor")(x, y),
        p.logical_not(x),
        ~x,
    ],
    flags("n", 6),
    flags(6),
)
case(
    "bits",
    lambda x, y: [
        *all_of(p, "bitwise_and bitwise_or bitwise_xor logical_and")(x, y),
        ~x,
        p.logical_not(x),
    ],
    WHOLE,
    WHOLE,
)
case("add_n", lambda x, y: p.add_n([x, y, x]), MATRIX, MATRIX)
case(
    "scale",
    lambda x, i, s: [
        p.scale(x, 2.0, 1.0),
        p.scale(x, 2.0, 1.0, False),
        p.scale(x, s),
        i * 3 + 1,
        -i,
        1 - x,
    ],
    MATRIX,
    WHOLE,
    floats(1),
)
case("increment", lambda x: p.increment(x + 0, 2), ints(1))
case("pow", lambda x, i: [x**2, x**0.5, x**-1.5, i**2], POSITIVE, WHOLE)
case(
    "clip",
    lambda x, i, s: [
        p.clip(x, -1, 0.5),
        p.clip(x, min=0),
        p.clip(x, max=s),
        p.clip(i, min=-2),
        p.clip(i, max=4),
    ],
    MATRIX,
    WHOLE,
    floats(1),
)
case("where", lambda c, x, y: p.where(c, x, y), flags("n", 6), MATRIX, floats(6))
case(
    "cast",
    lambda x: (
        [x.astype(t) for t in ("int64", "int32", "bool", "float64")]
        + [x.round().astype("float16").astype("float32"), x.abs().astype("uint8")]
    ),
    WIDE,
)
case(
    "dropout",
    each(partial(F.dropout, p=0.3, training=False), {}, {"mode": "downscale_in_infer"}),
    MATRIX,
)

case(
    "full",
    lambda x, v: [
        p.full([2, 3], 1.5),
        p.full(p.shape(x), 7, "int32"),
        p.full([p.shape(x)[0], 2], v),
        p.full([1], -np.inf),
        p.ones([2], "bool"),
        x + 0,
    ],
    MATRIX,
    floats(1),
)
case("full_like", lambda x: [p.full_like(x, 2.5), p.zeros_like(x, "int64"), p.ones_like(x)], CUBE)
case(
    "assign_value",
    lambda x: [
        x + literal(np.arange(6) / 7, "float32"),
        literal([[2**40, -3]]),
        literal([1, -2], "int32"),
        literal([True, False], "bool"),
        p.assign(x),
    ],
    MATRIX,
)
case("shape", lambda x: [p.shape(x), p.numel(x)], CUBE)
case(
    "arange",
    lambda x, k: [
        p.arange(p.shape(x)[2]),
        p.arange(1, 0, -0.25, "float32"),
        p.arange(k, 9, 2, "int32"),
    ],
    CUBE,
    given([2], [5]),
)
case(
    "linspace",
    lambda x, k: [p.linspace(0, 1, 5), p.linspace(x, 3.0, k)],
    floats(1),
    given([4], [1]),
)
case("eye", lambda x: [x + p.eye(3), p.eye(2, 4, "int64")], floats("n", 3, 3))
case("meshgrid", p.meshgrid, floats("n"), floats("m"))
case("one_hot", lambda i: F.one_hot(i, 4), ints("n", 5))
case("triangles", lambda x: [p.tril(x), p.triu(x, 1), p.tril(x, -1)], CUBE)
case(
    "sequence_mask",
    each(F.sequence_mask, {}, {"maxlen": 5, "dtype": "float32"}),
    ints("m", low=1, high=5),
)

case(
    "reshape",
    lambda x: [
        x.reshape([0, -1]),
        x.reshape([-1, 3, 1]),
        x.reshape([p.shape(x)[2], 3, -1]),
        x.reshape(p.shape(x).flip(0)),
    ],
    CUBE,
)
case("flatten", each(p.flatten, {}, {"start_axis": 1}, {"start_axis": 1, "stop_axis": -2}), IMAGE)
case(
    "squeeze",
    lambda x, y: [
        x.squeeze(1),
        x.squeeze([1, 2, -1]),
        y.squeeze(),
        x.unsqueeze([0, 2]),
        x.unsqueeze(-1),
    ],
    floats("n", 1, 3, 1),
    floats(1, 3, 1),
)
case("transpose", lambda x: x.transpose([2, 0, 3, 1]), IMAGE)
case(
    "concat",
    lambda x, y: [p.concat([x, y], -1), p.concat([x, x]), p.stack([x, x * 2], 1), p.stack([y], -1)],
    CUBE,
    floats("n", 3, 2),
)
case(
    "split",
    lambda x: [
        p.split(x, 2, 1),
        p.split(x, [1, -1, 2], -1),
        p.split(x, [p.shape(x)[0], -1], 2),
        p.unbind(x, 1),
        p.unstack(x, 1),
    ],
    IMAGE,
)
case(
    "slice",
    lambda x: [
        x[:, 1:3],
        x[0],
        x[-1, :, -3:],
        x[..., 2:100],
        x[:, -1, 1, 2],
        x[0, 0, 0, 0],
        x[:, None, 1],
    ],
    IMAGE,
)
case(
    "slice_by_tensors",
    lambda x, k: [
        x[:, :, k:],
        x[:, :, : p.shape(x)[0] + 1],
        p.slice(x, [2], k, k + 2),
        x[:, :, k[0]],
    ],
    IMAGE,
    given([1], [3]),
)
case(
    "strided_slice",
    lambda x: [
        x[:, :, ::2, 1::3],
        x[:, ::-1],
        x[:, :, 4:1:-2],
        x[:, 1, ::2],
        p.strided_slice(x, [3], [-1], [-100], [-2]),
    ],
    IMAGE,
)
case(
    "expand",
    lambda x, y: [
        x.expand([2, -1, 3, -1]),
        x.expand(p.shape(y)),
        p.expand_as(x[:1, :, :1], weight(2, 3, 4)),
    ],
    floats("n", 1, "m"),
    CUBE,
)
case(
    "tile",
    lambda x: [
        x.tile([2, 1, 2]),
        x.tile([2]),
        x.tile([2, 1, 1, 1]),
        x.tile([1, p.shape(x)[0], 1]),
        x.repeat_interleave(2, 1),
    ],
    CUBE,
)
case(
    "flip_and_roll",
    lambda x: [x.flip([0, -1]), x.roll(2, 2), x.roll([-1, 11], [1, 2]), x.roll(4)],
    CUBE,
)
case(
    "pad",
    each(
        F.pad,
        *({"pad": [1, 2, 0, 3], "mode": m} for m in ("reflect", "replicate", "circular")),
        {"pad": [1, 2, 0, 3], "value": 2.0},
        {"pad": [0, 0, 1, 0, 2, 1, 0, 3], "value": -1.0},
        {"pad": [1, 2, 0, 3], "data_format": "NHWC"},
    ),
    IMAGE,
)
case("pad_by_tensor", F.pad, IMAGE, given([1, 0, 2, 1], [0, 3, 0, 0]))
case(
    "shuffles",
    lambda x, y, z: [
        F.pixel_shuffle(x, 2),
        F.pixel_shuffle(y, 2, "NHWC"),
        F.pixel_unshuffle(z, 2),
        F.channel_shuffle(x, 2),
    ],
    IMAGE,
    NHWC,
    floats("n", 2, 4, 6),
)

case(
    "embedding",
    lambda i: [F.embedding(i, weight(3, 5)), F.embedding(i, weight(3, 5), padding_idx=1)],
    ints("n", "m", 1),
)
case(
    "gather",
    lambda x, i: [
        p.gather(x, i, 1),
        p.gather(x, i[0], 2),
        p.gather(x, i.unsqueeze(1), 2),
        p.index_select(x, i, 2),
    ],
    CUBE,
    ints("h"),
)
case("gather_nd", lambda x, i: p.gather_nd(x, i), floats(3, "h", 2), ints("n", "m", 2))
case(
    "gather_elements",
    lambda x, i: [p.index_sample(x, i), p.take_along_axis(x, i, 1)],
    floats(2, 6),
    ints(2, 4, high=6),
)
case(
    "masked_select",
    lambda x: [p.masked_select(x, x > 0), p.nonzero(x > 0), p.nonzero(x > 9), x[x[:, 0, 0] > -9]],
    CUBE,
)
case(
    "scatter",
    lambda x, u: [
        p.scatter(x, literal([2, 0]), u),
        p.scatter(x, literal([1, 1]), u, False),
        p.scatter_nd_add(x, literal([[1], [1]]), u),
    ],
    floats("h", 3),
    floats(2, 3),
)


def _set(x: Any, *changes: tuple[Any, Any]) -> list[Any]:
    return [p.static.setitem(x + 0, index, value) for index, value in changes]


case(
    "set_value",
    lambda x, v: _set(
        x,
        (np.s_[:, 1], 5.0),
        (np.s_[:, :, 1:4:2], v),
        (np.s_[0, -1, :2], v[0]),
        (np.s_[..., ::-2], 0),
    ),
    IMAGE,
    floats("w"),
)

case(
    "matmul",
    lambda x, y, v: [
        x @ weight(6, 5),
        p.matmul(x, y, False, True),
        p.matmul(x, x, True),
        x @ v,
        v @ weight(6, 2),
        p.matmul(x, weight(5, 6), False, True),
    ],
    floats("n", "m", 6),
    floats(1, "h", 6),
    floats(6),
)
case(
    "other_products",
    lambda x, y, v: [
        p.bmm(x, x.transpose([0, 2, 1])),
        p.mv(y, v),
        p.dot(y, y),
        p.dot(v, v),
        F.linear(y, weight(6, 3), weight(3)),
    ],
    CUBE,
    MATRIX,
    floats(6),
)
case(
    "einsum",
    lambda x, y: [p.einsum("ncm,nchw->nmhw", x, y[:, :3]), p.einsum("ncm->mc", x)],
    CUBE,
    IMAGE,
)


_AXES: list[dict[str, Any]] = [{}, {"axis": 1}, {"axis": [0, -1], "keepdim": True}]
for _name in ("sum", "mean", "max", "min", "prod", "amax", "amin", "logsumexp"):
    case(f"reduce_{_name}", each(getattr(p, _name), *_AXES), CUBE)
case(
    "reduce_flags",
    lambda x: [each(f, *_AXES)(x) for f in (p.all, p.any, p.sum)],
    flags("n", 3, "m"),
)
case(
    "reduce_integers",
    lambda i: [i.sum(1), i.sum(dtype="float32"), i.max(0)],
    ints("n", 6, dtype="int32"),
)
case(
    "p_norm",
    lambda x: [
        *(p.norm(x, order, 1) for order in (2, 1, 3, np.inf, -np.inf, 0)),
        F.normalize(x, axis=-1),
    ],
    CUBE,
)
case(
    "arg_extremes",
    lambda x: [
        each(f, {}, {"axis": 1}, {"axis": -1, "keepdim": True, "dtype": "int32"})(x)
        for f in (p.argmax, p.argmin)
    ],
    CUBE,
)
case("cumsum", each(p.cumsum, {}, {"axis": 1}), CUBE)
case(
    "top_k",
    lambda x, k: [p.topk(x, 2), p.topk(x, 2, 1, False), p.topk(x, k)],
    CUBE,
    given([3], [1]),
)
case("argsort", lambda x: [p.argsort(x), p.sort(x, 1, True), p.argsort(x, 0, True)], CUBE)

case("softmax", lambda x: [F.softmax(x), F.softmax(x, 1), F.log_softmax(x, 0)], CUBE)
case(
    "batch_norm",
    lambda x, y: [
        F.batch_norm(
            z, weight(4), weight(4, low=0.1), weight(4), weight(4), epsilon=5e-4, data_format=f
        )
        for z, f in ((x, "NCHW"), (y, "NHWC"))
    ],
    IMAGE,
    NHWC,
)
case(
    "layer_norm",
    lambda x: [
        F.layer_norm(x, 6, weight(6), weight(6)),
        F.layer_norm(x, [3, 6], weight(18), None, 5e-4),
        F.layer_norm(x, 6),
    ],
    floats("n", 3, 6),
)
case(
    "group_norm",
    lambda x, y: [
        nn.GroupNorm(2, 4)(x),
        nn.GroupNorm(2, 4, data_format="NHWC")(y),
        F.instance_norm(x, weight=weight(4), bias=weight(4)),
    ],
    IMAGE,
    NHWC,
)

_PADDINGS: list[Any] = [0, [1, 2], [1, 0, 2, 1], "SAME", "VALID"]
case(
    "conv2d",
    lambda x: [
        F.conv2d(x, weight(5, 4, 3, 2), weight(5), [2, 1], pad, [1, 2]) for pad in _PADDINGS
    ],
    IMAGE,
)
case(
    "conv2d_groups",
    lambda x, y: [
        F.conv2d(x, weight(6, 2, 3, 3), groups=2),
        F.conv2d(x, weight(4, 1, 3, 3), padding=1, groups=4),
        F.conv2d(x, weight(8, 1, 3, 3), groups=4),
        F.conv2d(y, weight(5, 4, 3, 3), weight(5), padding=1, data_format="NHWC"),
    ],
    IMAGE,
    NHWC,
)
case(
    "conv1d_and_3d",
    lambda x, y: [
        F.conv1d(x, weight(4, 3, 3), padding=1),
        F.conv3d(y, weight(3, 2, 2, 3, 3), stride=[2, 1, 2], padding=1),
    ],
    CUBE,
    VOLUME,
)
case(
    "conv2d_transpose",
    lambda x: [
        *(F.conv2d_transpose(x, weight(4, 3, 3, 4), weight(3), 2, pad) for pad in _PADDINGS),
        F.conv2d_transpose(x, weight(4, 3, 3, 3), None, 2, 1, 1),
        F.conv2d_transpose(x, weight(4, 1, 3, 3), None, 2, groups=4, dilation=2),
    ],
    IMAGE,
)
case(
    "conv2d_transpose_to_size",
    lambda x: F.conv2d_transpose(x, weight(2, 3, 3, 3), stride=2, output_size=[8, 9]),
    floats("n", 2, 3, 4),
)
case(
    "deformable_conv",
    lambda x, o, m: [
        ops.deform_conv2d(x, o, weight(6, 2, 2, 2), None, 2, 1, 1, 2, 2, mask) for mask in (m, None)
    ],
    floats("n", 4, 5, 4),
    floats("n", 16, 3, 3),
    floats("n", 8, 3, 3),
)
_WINDOWS: list[dict[str, Any]] = [
    {"kernel_size": 2},
    *(
        {"kernel_size": 3, "stride": 2, "padding": pad}
        for pad in (1, [1, 0, 2, 1], "SAME", "VALID")
    ),
    {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
    {"kernel_size": 2, "ceil_mode": True},
]
case(
    "max_pool",
    lambda x, y: [each(F.max_pool2d, *_WINDOWS)(x), F.max_pool2d(y, 2, data_format="NHWC")],
    IMAGE,
    NHWC,
)
case("average_pool", each(F.avg_pool2d, *_WINDOWS), IMAGE)
case(
    "average_pool_with_padding",
    each(
        partial(F.avg_pool2d, exclusive=False),
        *(w for w in _WINDOWS if w.get("padding", 0) in (0, 1)),
    ),
    IMAGE,
)
case(
    "adaptive_pool",
    lambda x: [
        f(x, size)
        for f in (F.adaptive_avg_pool2d, F.adaptive_max_pool2d)
        for size in (1, [3, 2], [1, 11])
    ],
    IMAGE,
)
case(
    "pool3d",
    lambda x: [F.max_pool3d(x, 2), F.avg_pool3d(x, 3, 2, 1), F.adaptive_avg_pool3d(x, 2)],
    VOLUME,
)

_TARGETS: list[dict[str, Any]] = [
    {"size": [9, 4]},
    {"scale_factor": 2},
    {"scale_factor": [1.5, 0.7]},
    {"size": [1, 1]},
]
case("nearest", each(F.interpolate, *_TARGETS), IMAGE)
_FILTERS: dict[str, dict[str, Any]] = {
    "bilinear": {},
    "bilinear_aligned": {"align_corners": True},
    "bilinear_asymmetric": {"align_mode": 1},
    "bicubic": {},
    "bicubic_aligned": {"align_corners": True},
}
for _name, _options in _FILTERS.items():
    case(
        _name,
        each(partial(F.interpolate, mode=_name.partition("_")[0], **_options), *_TARGETS),
        floats("n", 1, "h", "w"),
    )
case(
    "interpolate_by_tensors",
    lambda x, y, k: [
        F.interpolate(x, p.shape(y)[1:3] * 2, mode="bilinear"),
        F.interpolate(x, [k[0], 3]),
        F.interpolate(y, k, mode="bilinear", data_format="NHWC"),
    ],
    IMAGE,
    NHWC,
    given([3, 4], [8, 2]),
)
case(
    "linear_and_trilinear",
    lambda x, y: [
        F.interpolate(x, [8], mode="linear", data_format="NCW"),
        F.interpolate(y, [3, 4, 7], mode="trilinear", data_format="NCDHW"),
    ],
    CUBE,
    VOLUME,
)
case(
    "grid_sample",
    each(
        F.grid_sample,
        {"mode": "nearest"},
        *(
            {"padding_mode": m, "align_corners": a}
            for m in ("zeros", "border", "reflection")
            for a in (True, False)
        ),
    ),
    IMAGE,
    floats("n", "m", 3, 2),
)

_ROI_COUNTS = given([3, 2], [3])
case(
    "roi_align",
    each(
        ops.roi_align,
        {"output_size": (2, 3)},
        {"output_size": 2, "spatial_scale": 0.5, "sampling_ratio": 2, "aligned": False},
    ),
    IMAGE,
    boxes("m", side=9),
    _ROI_COUNTS,
)
_YOLO = partial(
    ops.yolo_box, anchors=[10, 13, 33, 23], class_num=3, conf_thresh=0.3, downsample_ratio=8
)
_IMAGE_SIZES = ints("n", 2, low=40, high=90, dtype="int32")
case(
    "yolo_box",
    each(_YOLO, {}, {"clip_bbox": False, "scale_x_y": 1.2}),
    floats("n", 16, "m", "m"),
    _IMAGE_SIZES,
)
case(
    "yolo_box_iou_aware",
    partial(_YOLO, iou_aware=True, iou_aware_factor=0.4),
    floats("n", 18, 3, "m"),
    _IMAGE_SIZES,
)
case(
    "prior_box",
    each(
        partial(ops.prior_box, min_sizes=[2.0, 4.0]),
        {},
        {"max_sizes": [4.0, 6.0], "aspect_ratios": [2.0, 0.5, 3.0], "flip": True, "clip": True},
        {
            "max_sizes": [4.0, 6.0],
            "aspect_ratios": [2.0],
            "steps": [3.0, 2.0],
            "offset": 0.25,
            "min_max_aspect_ratios_order": True,
        },
    ),
    floats("n", 1, 2, "m"),
    IMAGE,
)
_DECODE = partial(ops.box_coder, code_type="decode_center_size")
case(
    "box_coder",
    lambda b, v, t: [
        _DECODE(b, v, t),
        _DECODE(b, [0.1, 0.1, 0.2, 0.2], t, box_normalized=False),
        _DECODE(b, v, t.transpose([1, 0, 2]), axis=1),
    ],
    boxes("m"),
    boxes("m"),
    floats("n", "m", 4),
)
case(
    "matrix_nms",
    each(
        partial(
            ops.matrix_nms,
            score_threshold=0.3,
            post_threshold=0.2,
            nms_top_k=6,
            keep_top_k=9,
            return_index=True,
        ),
        {},
        {"use_gaussian": True, "background_label": -1, "normalized": False},
    ),
    boxes("n", 12),
    floats("n", 3, 12, low=0, high=1),
)
case(
    "generate_proposals",
    each(
        partial(
            ops.generate_proposals,
            pre_nms_top_n=14,
            post_nms_top_n=5,
            min_size=3.0,
            return_rois_num=True,
        ),
        {},
        {"pixel_offset": True, "nms_thresh": 0.7, "eta": 0.9},
    ),
    floats("n", 2, 3, 4, low=0),
    floats("n", 8, 3, 4),
    floats("n", 2, low=25, high=40),
    boxes(3, 4, 2, side=40),
    floats(3, 4, 2, 4, low=0.1, high=0.3),
)
case(
    "distribute_fpn_proposals",
    lambda b, k: [
        ops.distribute_fpn_proposals(b, 2, 4, 3, 30, offset, k) for offset in (False, True)
    ],
    boxes("m", side=120),
    _ROI_COUNTS,
)

_STEPS, _LENGTHS = floats("n", "m", 4), given([5, 2], [2], "int64")
for _name, _layer in {
    "lstm": nn.LSTM,
    "gru": nn.GRU,
    "rnn_tanh": nn.SimpleRNN,
    "rnn_relu": partial(nn.SimpleRNN, activation="relu"),
}.items():
    case(_name, partial(lambda layer, x: layer(4, 3, 2, "bidirect")(x), _layer), _STEPS)
case(
    "lstm_with_lengths",
    lambda x, k, h: nn.LSTM(4, 3, 1, "bidirect")(x, (h, h * 2), k),
    _STEPS,
    _LENGTHS,
    floats(2, "n", 3),
)
case(
    "viterbi_decode",
    lambda x, k: [p.text.viterbi_decode(x, weight(4, 4), k, ends) for ends in (True, False)],
    _STEPS,
    _LENGTHS,
)

case(
    "atan2",
    p.atan2,
    given([0, 0, 0, 1, -1, 2, -2, 3, -3], dtype="float32"),
    given([0, 1, -1, 0, 0, 1, -1, -5, 5], dtype="float32"),
)
case("lerp", p.lerp, MATRIX, floats(6), floats("n", 1))
case("cumprod", lambda x: p.cumprod(x, 1), CUBE)
case("dist", lambda x, y: [p.dist(x, y, order) for order in (2, 1, np.inf)], MATRIX, floats(6))
case("frobenius_norm", lambda x: [p.norm(x, "fro", [1, 2]), p.norm(x, "fro", [0, 2], True)], CUBE)
case("empty", lambda x: [p.shape(p.empty([p.shape(x)[0], 2])), p.shape(p.empty_like(x))], CUBE)
case("unfold", lambda x: [F.unfold(x, 2), F.unfold(x, [3, 2], 2, [1, 0, 2, 1], [1, 2])], IMAGE)
case("unique", lambda i: [p.unique(i, True, True, True), p.unique(i[0], dtype="int32")], WHOLE)
case("maxout", lambda x: F.maxout(x, 2), IMAGE)
case("conv3d_transpose", lambda x: F.conv3d_transpose(x, weight(2, 3, 2, 3, 2), None, 2, 1), VOLUME)
case("nms", lambda b: ops.nms(b, 0.3), boxes(12))
case(
    "put_along_axis",
    lambda x, u: [
        p.put_along_axis(x, literal([[2, 0], [1, 5]]), u, 1, how, broadcast=False)
        for how in ("assign", "add", "mul")
    ],
    floats(2, 6),
    floats(2, 2),
)
case(
    "index_put",
    lambda x, u: [
        p.index_put(x, (literal([2, 0]), literal([1, -1])), u, adds) for adds in (False, True)
    ],
    floats("h", 3, 2),
    floats(2),
)
case("masked_fill", lambda x: p.masked_fill(x, x[:, :1] > 0, -9.0), CUBE)
