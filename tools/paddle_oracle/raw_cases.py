"""Protobuf ops and settings that the Python API of Paddle 2.6 does not write."""

from __future__ import annotations

from tools.paddle_oracle.operands import CUBE, Cases, boxes, floats, given
from tools.paddle_oracle.raw_ops import floats_of, ints_of, op

CASES = Cases()
case = CASES.add

case(
    "omitted_attributes",
    lambda x: [
        op(kind, X=x)
        for kind in (
            "swish",
            "hard_sigmoid",
            "hard_swish",
            "leaky_relu",
            "relu6",
            "brelu",
            "scale",
            "softmax",
            "reduce_sum",
            "fill_zeros_like",
            "mean",
            "share_data",
        )
    ],
    floats("n", 24, low=-8, high=8),
)
case(
    "cumsum_settings",
    lambda x: [
        op("cumsum", X=x, axis=1, exclusive=e, reverse=r)
        for e, r in ((True, False), (False, True), (True, True))
    ],
    CUBE,
)
case(
    "interpolation_precedence",
    lambda x: [
        op("nearest_interp_v2", X=x, interp_method="nearest", out_h=2, out_w=2, **more)
        for more in (
            {},
            {"scale": [2.0, 2.0]},
            {"scale": [2.0, 2.0], "Scale": floats_of(3, 1.5), "align_corners": False},
            {"OutSize": ints_of(3, 4)},
            {"OutSize": ints_of(3, 4), "SizeTensor": [ints_of(5), ints_of(6)]},
        )
    ],
    floats("n", 1, "h", "w"),
)
case(
    "tensors_override_attributes",
    lambda x, k: [
        op("reshape2 Out _XShape", X=x, shape=[-1, 1], Shape=ints_of(-1, 3)),
        op(
            "reshape2 Out _XShape",
            X=x,
            shape=[-1, 1],
            Shape=ints_of(-1, 3),
            ShapeTensor=[ints_of(3), ints_of(-1)],
        ),
        op(
            "slice",
            Input=x,
            axes=[2],
            starts=[0],
            ends=[1],
            StartsTensorList=[k],
            EndsTensor=ints_of(3),
            infer_flags=[-1],
        ),
        op(
            "fill_constant",
            shape=[1],
            value=1.0,
            str_value="2",
            ValueTensor=x[0, 0, :1],
            ShapeTensor=k,
        ),
        op("fill_constant", shape=[1], dtype=3, value=1.0, str_value="9007199254740001"),
        op("concat", X=[x, x], axis=0, AxisTensor=ints_of(2)),
        op("gather", X=x, Index=k, axis=0, Axis=ints_of(1)),
        op("pow", X=x, factor=3.0, FactorTensor=floats_of(2)),
        op("unsqueeze2 Out _XShape", X=x, axes=[], AxesTensor=ints_of(1)),
    ],
    CUBE,
    given([1], [2]),
)

_NMS = {"score_threshold": 0.3, "nms_top_k": 8, "keep_top_k": 6, "nms_threshold": 0.3}
_CANDIDATES = boxes("n", 12), floats("n", 3, 12, low=0, high=1)
case(
    "multiclass_nms3",
    lambda b, s: [
        op("multiclass_nms3 Out Index NmsRoisNum", BBoxes=b, Scores=s, **_NMS | more)
        for more in (
            {},
            {"background_label": -1, "keep_top_k": -1, "nms_top_k": -1},
            {"normalized": False, "nms_threshold": 0.8, "nms_eta": 0.9},
        )
    ],
    *_CANDIDATES,
)
case(
    "multiclass_nms3_finds_nothing",
    lambda b, s: op(
        "multiclass_nms3 Out Index NmsRoisNum",
        BBoxes=b,
        Scores=s,
        **_NMS | {"score_threshold": 2.0},
    ),
    *_CANDIDATES,
)
case(
    "multiclass_nms3_of_regions",
    lambda b, s, k: op(
        "multiclass_nms3 Out Index NmsRoisNum", BBoxes=b, Scores=s, RoisNum=k, **_NMS
    ),
    boxes("m", 3),
    floats("m", 3, low=0, high=1),
    given([3, 2], [3]),
)
case("old_linear", lambda x: op("linear_interp", X=x, interp_method="linear", out_w=8), CUBE)

_SAMPLES = floats("n", 3, 4)
case(
    "quantize_linear",
    lambda x: [
        [
            whole := op("quantize_linear Y", X=x, round_type=rounding, **settings),
            op("dequantize_linear Y", X=whole, **settings),
        ]
        for rounding in (0, 1)
        for settings in (
            {"Scale": floats_of(1.5), "ZeroPoint": floats_of(0), "quant_axis": -1},
            {
                "Scale": floats_of(1.5),
                "ZeroPoint": floats_of(0),
                "quant_axis": -1,
                "only_observer": True,
            },
            {
                "Scale": floats_of(1, 2, 3),
                "ZeroPoint": floats_of(0, 0, 0),
                "quant_axis": 1,
                "bit_length": 4,
            },
        )
    ],
    _SAMPLES,
)
case(
    "fake_quantize",
    lambda x: [
        *(
            op(f"{kind} Out _OutScale", X=x, InScale=floats_of(1.5), is_test=True)
            for kind in (
                "fake_quantize_moving_average_abs_max",
                "fake_quantize_dequantize_moving_average_abs_max",
                "fake_quantize_range_abs_max",
            )
        ),
        op("fake_quantize_abs_max Out OutScale", X=x, bit_length=4),
        op("fake_quantize_dequantize_abs_max Out OutScale", X=x),
        op("fake_channel_wise_quantize_dequantize_abs_max Out OutScale", X=x, quant_axis=0),
        op("moving_average_abs_max_scale Out _OutScale", X=x, is_test=True),
    ],
    _SAMPLES,
)
case(
    "fake_dequantize",
    lambda x: [
        op("fake_dequantize_max_abs", X=x, Scale=floats_of(1.5), max_range=127.0),
        op(
            "fake_channel_wise_dequantize_max_abs",
            X=x,
            Scales=[floats_of(1, 2, 3)],
            quant_bits=[8],
            quant_axis=1,
        ),
        op(
            "fake_channel_wise_dequantize_max_abs",
            X=x,
            Scales=[floats_of(1, 2, 3), floats_of(5)],
            quant_bits=[8, 4],
        ),
        op(
            "fake_channel_wise_dequantize_max_abs",
            X=x,
            Scales=[floats_of(1, 2, 3, 4), floats_of(5)],
            quant_bits=[8, 8],
            x_num_col_dims=2,
        ),
    ],
    _SAMPLES,
)
