"""Ops of Paddle 1.8, sequences among them. This runs on Python 3.7."""

from __future__ import annotations

from typing import Any

from paddle import fluid

from tools.paddle_oracle.operands import (
    CUBE,
    IMAGE,
    MATRIX,
    VOLUME,
    Cases,
    boxes,
    floats,
    given,
    ints,
    rows,
)
from tools.paddle_oracle.raw_ops import floats_of, op

CASES = Cases()
case = CASES.add


def weight(*shape: int) -> Any:
    return fluid.layers.create_parameter(
        shape, "float32", default_initializer=fluid.initializer.Uniform()
    )


def _array_loop(x: Any) -> Any:
    layers = fluid.layers
    step, limit = (layers.fill_constant([1], "int64", value) for value in (0, 3))
    array, goes_on = layers.array_write(x, step), layers.less_than(step, limit)
    with layers.While(goes_on).block():
        doubled = layers.array_read(array, step) * 2
        layers.array_write(doubled, layers.increment(step), array)
        layers.less_than(step, limit, cond=goes_on)
    return layers.tensor_array_to_tensor(array, 1)[0], layers.array_length(array)


def _uneven_list(x: Any, count: Any) -> Any:
    layers = fluid.layers
    step, first = (layers.fill_constant([1], "int64", 0) for _ in range(2))
    array, goes_on = layers.create_array("float32"), layers.less_than(step, count)
    with layers.While(goes_on).block():
        rows = layers.slice(x, [0], [0], layers.cast(step + 1, "int32"))
        layers.array_write(rows, layers.array_length(array), array)
        layers.less_than(layers.increment(step), count, cond=goes_on)
    joined = layers.tensor_array_to_tensor(array, 0)[0]
    return joined, layers.array_read(array, first + 1), layers.array_length(array)


case("uneven_list", _uneven_list, floats("m", 2), given([4], [2], "int64"))
case("old_loop", _array_loop, MATRIX)
case(
    "old_cond",
    lambda x, k: fluid.layers.cond(k > 0, lambda: x * 2, lambda: x - 1),
    MATRIX,
    given([1], [-1]),
)
case(
    "old_scalars",
    lambda x: [
        fluid.layers.reduce_sum(x),
        fluid.layers.mean(x),
        x[0, 0],
        fluid.layers.concat([fluid.layers.shape(x)[0], fluid.layers.shape(x)[1]]),
    ],
    MATRIX,
)
case(
    "elementwise_axis",
    lambda x, c: [
        op("elementwise_add", X=x, Y=c, axis=1),
        op("elementwise_sub", X=c, Y=x, axis=1),
        op("elementwise_mul", X=x, Y=fluid.layers.reduce_max(x, [2, 3]), axis=0),
        op("elementwise_add", X=x, Y=op("reshape", X=c, shape=[4, 1]), axis=1),
    ],
    IMAGE,
    floats(4),
)
case(
    "old_products",
    lambda x, y: [
        op("mul", X=x, Y=weight(18, 5)),
        op("mul", X=x, Y=weight(2, 3, 4, 2), x_num_col_dims=2, y_num_col_dims=2),
        op("matmul", X=x, Y=y, transpose_Y=True, alpha=0.5),
        op("matmul", X=x, Y=x, transpose_X=True),
        op(
            "fc", Input=x, W=weight(6, 5), Bias=weight(5), in_num_col_dims=2, activation_type="relu"
        ),
    ],
    floats("n", 3, 6),
    floats("m", 6),
)
case(
    "old_movement",
    lambda x: [
        op("reshape", X=x, shape=[0, -1]),
        op("flatten2 Out _XShape", X=x, axis=2),
        op("transpose", X=x, axis=[1, 0, 3, 2]),
        op("expand", X=x, expand_times=[1, 2, 1, 2]),
        op("squeeze", X=op("unsqueeze", X=x, axes=[0, 2]), axes=[2]),
        op("reverse", X=x, axis=[1, 2]),
        op("shuffle_channel", X=x, group=2),
    ],
    IMAGE,
)
case("old_flatten", lambda x: op("flatten", X=x, axis=2), IMAGE)
case(
    "old_pad2d",
    lambda x: [
        op("pad2d", X=x, paddings=[1, 0, 2, 3], mode=mode, pad_value=2.0)
        for mode in ("constant", "reflect", "edge")
    ],
    IMAGE,
)
case(
    "old_lookup_table",
    lambda i: [op("lookup_table", Ids=i, W=weight(3, 4), padding_idx=pad) for pad in (-1, 2)],
    ints("m", 1),
)
case("old_one_hot", lambda i: op("one_hot", X=i, depth=4), ints("m", 1))
case("old_top_k", lambda x: op("top_k Out Indices", X=x, k=2), CUBE)
case(
    "old_normalization",
    lambda x, y: [
        op("affine_channel", X=y, Scale=weight(4), Bias=weight(4), data_layout="NCHW"),
        op("norm Out _Norm", X=x, axis=1),
        op("lrn Out _MidOut", X=x, n=3, alpha=0.2),
        op("prelu", X=y, Alpha=weight(1, 4, 2, 3), mode="element"),
    ],
    IMAGE,
    floats("n", 4, 2, 3),
)
case("old_dropout", lambda x: op("dropout Out _Mask", X=x, dropout_prob=0.25, is_test=True), MATRIX)
case(
    "global_pooling",
    lambda x: [
        op("pool2d", X=x, ksize=[2, 2], paddings=[1, 1], pooling_type=kind, global_pooling=True)
        for kind in ("max", "avg")
    ],
    IMAGE,
)
case(
    "batch_size_like",
    lambda x: op(
        "fill_constant_batch_size_like",
        Input=x,
        shape=[3, 1],
        value=2.0,
        input_dim_idx=2,
        output_dim_idx=1,
    ),
    CUBE,
)
case(
    "old_interpolation",
    lambda x: [
        op(f"{m}_interp", X=x, interp_method=m, align_corners=a, align_mode=0, **size)
        for m in ("nearest", "bilinear", "bicubic")
        for a in (True, False)
        for size in ({"scale": 1.5}, {"out_h": 4, "out_w": 11})
    ],
    floats("n", 1, "h", "w"),
)
case(
    "old_trilinear",
    lambda x: op("trilinear_interp", X=x, interp_method="trilinear", out_d=3, out_h=4, out_w=2),
    VOLUME,
)
_NMS = {"score_threshold": 0.3, "nms_top_k": 8, "keep_top_k": 6, "nms_threshold": 0.3}
_CANDIDATES = boxes("n", 12), floats("n", 3, 12, low=0, high=1)
case(
    "old_multiclass_nms",
    lambda b, s: [
        op("multiclass_nms", BBoxes=b, Scores=s, **_NMS),
        op("multiclass_nms2 Out Index", BBoxes=b, Scores=s, **_NMS),
    ],
    *_CANDIDATES,
)

_ROWS = rows(floats("t", 4))
_POOLS = ("SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST")


def _pools(x: Any) -> list[Any]:
    return [
        op("sequence_pool Out _MaxIndex", X=x, pooltype=kind, pad_value=7.0, is_test=True)
        for kind in _POOLS
    ]


case("sequence_pool", _pools, _ROWS)
case("sequence_pool_of_empty", _pools, rows(floats("t", 4), [[[0, 0, 3, 3, 8, 8]], [[0, 5, 5]]]))
case(
    "sequence_pool_of_two_levels",
    lambda x: [_pools(x)[0], _pools(_pools(x)[0])[3]],
    rows(floats("t", 4), [[[0, 2, 3], [0, 3, 4, 8]], [[0, 2], [0, 1, 5]]]),
)
case(
    "sequence_conv",
    lambda x: [
        op("sequence_conv", X=x, Filter=weight(4 * size, 3), contextLength=size, contextStart=start)
        for size, start in ((3, -1), (2, 0), (4, -3))
    ],
    _ROWS,
)
case(
    "sequence_rows",
    lambda x, y: [
        op("sequence_reverse Y", X=x),
        op("sequence_softmax", X=op("mul", X=x, Y=weight(4, 1))),
        op("sequence_expand_as", X=y, Y=x),
        op("tanh", X=x * 2),
    ],
    _ROWS,
    floats("s", 2),
)
case(
    "sequence_pad",
    lambda x: [
        op("sequence_pad Out Length", X=x, PadValue=floats_of(9), padded_length=size)
        for size in (-1, 6)
    ],
    _ROWS,
)
case(
    "sequence_unpad",
    lambda x, k: op("sequence_unpad", X=x, Length=k),
    floats("n", "m", 2),
    given([5, 2], [2], "int64"),
)
case(
    "lod_reset",
    lambda x, y, k: [
        op("lod_reset", X=y, Y=x),
        _pools(op("lod_reset", X=y, Y=k))[0],
        op("lod_reset", X=y[:4], target_lod=[0, 1, 4]),
    ],
    _ROWS,
    floats("t", 2),
    given([0, 2, 8], [0, 5]),
)
case(
    "roi_align_by_lod",
    lambda x, b: op("roi_align", X=x, ROIs=b, pooled_height=2, pooled_width=2),
    floats("s", 2, "h", "w"),
    rows(boxes("t", side=7)),
)
case(
    "lod_gru",
    lambda x, h: [
        op(
            "gru Hidden _BatchGate _BatchResetHiddenPrev _BatchHidden",
            Input=x,
            Weight=weight(3, 9),
            **more,
        )
        for more in (
            {},
            {"Bias": weight(1, 9), "is_reverse": True},
            {"H0": h, "origin_mode": True, "activation": "relu"},
        )
    ],
    rows(floats("t", 9)),
    floats("s", 3),
)
case(
    "lod_lstm",
    lambda x, h: [
        op("lstm Hidden _Cell _BatchGate _BatchCellPreAct", Input=x, Weight=weight(3, 12), **more)
        for more in (
            {"Bias": weight(1, 21)},
            {
                "Bias": weight(1, 12),
                "use_peepholes": False,
                "is_reverse": True,
                "H0": h,
                "C0": h * 2,
            },
            {"Bias": weight(1, 21), "candidate_activation": "relu", "cell_activation": "sigmoid"},
        )
    ],
    rows(floats("t", 12)),
    floats("s", 3),
)
case(
    "crf_decoding",
    lambda x, y, k: [
        op("crf_decoding ViterbiPath", Emission=x, Transition=weight(6, 4)),
        op("crf_decoding ViterbiPath", Emission=y, Transition=weight(6, 4), Length=k),
    ],
    _ROWS,
    floats("n", "m", 4),
    given([[5], [2]], [[2]], "int64"),
)
case(
    "cos_sim",
    lambda x, y: [op("cos_sim Out _XNorm _YNorm", X=x, Y=z) for z in (y, y[:1])],
    MATRIX,
    MATRIX,
)
case(
    "im2sequence",
    lambda x: op("im2sequence", X=x, kernels=[3, 2], strides=[2, 1], paddings=[1, 0, 0, 1]),
    IMAGE,
)
case(
    "ctc_align",
    lambda i: [
        op("ctc_align Output", Input=i, blank=0, merge_repeated=merges) for merges in (True, False)
    ],
    rows(given([[1], [1], [2], [0], [2], [2], [0], [2]], [[0]] * 5, "int64")),
)
case(
    "sequence_expand",
    lambda x, y: op("sequence_expand", X=y, Y=x, ref_level=0),
    _ROWS,
    floats("s", 2),
)
case(
    "density_prior_box",
    lambda x, y: [
        op(
            "density_prior_box Boxes Variances",
            Input=x,
            Image=y,
            densities=[2, 1],
            fixed_sizes=[4.0, 9.0],
            fixed_ratios=[1.0, 2.0],
            variances=[0.1, 0.1, 0.2, 0.2],
            **more,
        )
        for more in (
            {},
            {"step_w": 5.0, "step_h": 6.0, "offset": 0.25, "flatten_to_2d": True, "clip": False},
        )
    ],
    floats("n", 1, 2, "m"),
    floats("n", 1, 17, 23),
)
case(
    "old_integer_division",
    lambda x, y: [op(f"elementwise_{kind}", X=x, Y=y) for kind in ("floordiv", "mod", "div")],
    ints("n", 6, low=-9, high=9),
    given([2, -2, 3, -3, 1, 5], dtype="int64"),
)
case("old_mod", lambda x, y: op("elementwise_mod", X=x * 5, Y=y), MATRIX, floats(6))
case(
    "old_strided_slice",
    lambda x: [
        op(
            "strided_slice",
            Input=x,
            axes=[2],
            starts=[start],
            ends=[end],
            strides=[step],
            infer_flags=[1],
        )
        for start, end, step in ((1, 100, 2), (4, 1, -2), (4, -1, -1), (-1, -4, -1))
    ],
    IMAGE,
)
