"""The ops that onnxruntime's optimizers and quantizers write, against onnxruntime."""

import ml_dtypes
import numpy as np
import pytest

import lite
from lite.errors import UnsupportedError
from tests.support.conversion import assert_like_onnxruntime, converted, op_types, randoms
from tests.support.ml_models import microsoft_model
from tests.support.onnx_models import make_model, node, relative_error, run_onnxruntime

X, ROW = randoms(2, 5, 24), randoms(24)


def check(*arguments, tolerance=1e-5, **options):
    assert_like_onnxruntime(*microsoft_model(*arguments, **options), tolerance=tolerance)


def codes(*shape, dtype=np.uint8):
    limits = ml_dtypes.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape).astype(dtype)


def test_activations():
    for op_type in ("Gelu", "FastGelu", "QuickGelu"):
        check(op_type, [X])
    for op_type in ("BiasGelu", "FastGelu"):
        check(op_type, [X, ROW], constants=[1])
    check("QuickGelu", [X], alpha=1.0)


@pytest.mark.parametrize("skip", [(2, 5, 24), (1, 5, 24), (5, 24)])
@pytest.mark.parametrize("extras", range(3))
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_skip_norms(skip, extras, dtype):
    inputs = [x.astype(dtype) for x in (X, randoms(*skip, seed=1), ROW, ROW[::-1], ROW + 1)]
    options = {"constants": [2, 3, 4], "tolerance": 1e-5 if dtype == np.float32 else 2e-3}
    check("SkipLayerNormalization", inputs[: 3 + extras], "y   sum", **options)
    check(
        "SkipSimplifiedLayerNormalization",
        inputs[:4][: 3 + extras],
        "y   sum",
        epsilon=0.1,
        **options,
    )


@pytest.mark.parametrize("axis", [-1, 1])
def test_simplified_norm(axis):
    inputs = [X, randoms(*X.shape[axis:])]
    check("SimplifiedLayerNormalization", inputs, "y inverse", domain="", axis=axis)


@pytest.mark.parametrize("has_segments", [False, True])
@pytest.mark.parametrize("positions", [None, [[4, 3, 2]], [[1, 1, 0], [5, 0, 2]]])
@pytest.mark.parametrize("mask", [None, [[1, 1, 0], [1, 0, 1]]])
def test_embeddings(has_segments, positions, mask):
    ids = np.int32([[3, 0, 8], [1, 1, 7]])
    segments, table = (ids % 2, randoms(2, 24)) if has_segments else (None, None)
    inputs = [ids, segments, randoms(9, 24), randoms(6, 24), table, ROW, ROW + 1]
    inputs += [each and np.int32(each) for each in (mask, positions)]
    check("EmbedLayerNormalization", inputs, "y lengths sum", range(2, 7))


@pytest.mark.parametrize("flags", range(16))
def test_fused_matmul(flags):
    names = ("transA", "transB", "transBatchA", "transBatchB")
    attributes = {name: flags >> bit & 1 for bit, name in enumerate(names)}
    check(
        "FusedMatMul", [randoms(3, 3, 3, 3), randoms(3, 3, 3, 3, seed=1)], alpha=0.5, **attributes
    )


@pytest.mark.parametrize(
    ("activation", "numbers"),
    [
        *((name, "") for name in ("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign")),
        *((name, "alpha") for name in ("LeakyRelu", "Elu", "ThresholdedRelu")),
        *((name, "alpha beta") for name in ("HardSigmoid", "ScaledTanh", "ParametricSoftplus")),
        ("Selu", "alpha gamma"),
    ],
)
def test_fused_gemm(activation, numbers):
    attributes = {f"activation_{name}": 0.3 + i for i, name in enumerate(numbers.split())}
    inputs = [X[0], randoms(7, 24) / 4, randoms(7)]
    check("FusedGemm", inputs, constants=[1, 2], transB=1, activation=activation, **attributes)


@pytest.mark.parametrize(
    "attributes",
    [
        *({"activation": name} for name in ("Relu", "Sigmoid", "Tanh")),
        {"activation": "LeakyRelu", "activation_params": [0.2]},
        {"activation": "Clip", "activation_params": [-1.0, 2.0]},
        {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
    ],
)
@pytest.mark.parametrize("addend", [None, randoms(1, 6, 5, 5)], ids=["alone", "added"])
def test_fused_conv(attributes, addend):
    inputs = [randoms(1, 4, 5, 5), randoms(6, 2, 3, 3), randoms(6), addend]
    check("FusedConv", inputs, constants=[1, 2], group=2, pads=[1] * 4, **attributes)


def n_bits(bits, block, zeros, depth=72, channels=37, **attributes):
    blocks = -(-depth // block)
    zeros = {
        "none": None,
        "packed": codes(channels, -(-blocks * bits // 8)),
        "float": randoms(channels, blocks) + 7,
    }[zeros]
    weights = [codes(channels, blocks, block * bits // 8), randoms(channels, blocks) / 50, zeros]
    inputs = [randoms(2, 3, depth), *weights, None, randoms(channels)]
    attributes |= {"K": depth, "N": channels, "bits": bits, "block_size": block}
    return microsoft_model("MatMulNBits", inputs, constants=range(1, 6), **attributes)


@pytest.mark.parametrize("block", [16, 32, 128])
@pytest.mark.parametrize(
    ("bits", "zeros"),
    [(4, "float"), *((bits, zeros) for bits in (2, 4, 8) for zeros in ("none", "packed"))],
)
def test_n_bit_weights(bits, block, zeros):
    model, feeds = n_bits(bits, block, zeros)
    assert_like_onnxruntime(model, feeds)
    rounded = converted(n_bits(bits, block, zeros, accuracy_level=4)[0])
    assert "block_dense" in [op.type for op in lite.load(rounded).placement()]
    assert (
        relative_error(lite.load(rounded).run(feeds)["y"], run_onnxruntime(model, feeds)["y"])
        < 0.01
    )


@pytest.mark.parametrize("level", [0, 4])
def test_4_bit_weights_stay_4_bits(level):
    model, _ = n_bits(4, 32, "none", 512, 256, accuracy_level=level)
    assert len(converted(model)) < 512 * 256 * 0.66


def test_scales_that_float16_would_lose_stay_float32():
    model, _ = n_bits(4, 32, "none", accuracy_level=4)
    (scales,) = (each for each in model.graph.initializer if each.name == "x2")
    scales.raw_data = (np.frombuffer(scales.raw_data, np.float32) * 1e-7).tobytes()
    assert op_types(model) == ["weight_only_dense"]


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [((8, 200), {"axis": 0, "block_size": 32}), ((200,), {"axis": 1}), ((), {})],
)
def test_a_dequantized_int4_matrix_stays_4_bits(dtype, shape, attributes):
    weights = {
        "w": codes(250, 200, dtype=dtype),
        "s": randoms(*shape),
        "z": codes(*shape, dtype=dtype),
    }
    nodes = [node("DequantizeLinear", "w s z", "real", **attributes), node("MatMul", "x real")]
    model = make_model(nodes, {"x": [3, 250]}, constants=weights, opset=21)
    assert_like_onnxruntime(model, {"x": randoms(3, 250)})
    assert len(converted(model)) < 250 * 200 * 0.9


@pytest.mark.parametrize(
    ("dtype", "bits"), [(ml_dtypes.int4, 4), (ml_dtypes.uint4, 4), (np.uint8, 4), (np.uint8, 8)]
)
@pytest.mark.parametrize("has_zeros", [False, True])
def test_quantized_embeddings(dtype, bits, has_zeros):
    packing = 8 // bits if dtype == np.uint8 else 1
    zeros = codes(900, 4 // packing, dtype=dtype) if has_zeros else None
    inputs = [codes(900, 112 // packing, dtype=dtype), [[3, -1], [0, 8]], randoms(900, 4), zeros]
    options = {"constants": [0, 2, 3], "bits": bits, "block_size": 32}
    model, feeds = microsoft_model("GatherBlockQuantized", inputs, **options)
    assert_like_onnxruntime(model, feeds)
    assert len(converted(model)) < 900 * (128 * bits / 8 + 26)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("shape", [(), (7,)])
def test_integer_matmuls(dtype, shape):
    w, scale, zero = codes(24, 7, dtype=dtype), abs(randoms(*shape)), codes(*shape, dtype=dtype)
    check("DynamicQuantizeMatMul", [X, w // 2, scale, zero // 2, randoms(7)], constants=range(1, 5))
    inputs = [codes(2, 5, 24), w // 2, np.float32(0.1), scale, np.uint8(9), zero // 2]
    check("MatMulIntegerToFloat", inputs, constants=[1, 3, 5])


@pytest.mark.parametrize("direction", ["forward", "bidirectional"])
@pytest.mark.parametrize("is_by_channel", [False, True])
def test_dynamically_quantized_lstm(direction, is_by_channel):
    """It is the float LSTM of those weights, from which onnxruntime's rounding strays a little."""
    count = 1 + (direction == "bidirectional")
    shape = (count, 32) if is_by_channel else (count,)
    scales, zeros = abs(randoms(*shape)) / 500 + 1e-3, np.zeros(shape, np.int8)
    weights = [codes(count, depth, 32, dtype=np.int8) // 2 for depth in (24, 8)]
    rest = [randoms(count, 64), np.int32([2, 1, 2, 2, 1]), randoms(count, 5, 8), None, None]
    options = {"outputs": "y h c", "hidden_size": 8, "direction": direction}
    inputs = [X, *weights, *rest, scales, zeros, scales, zeros]
    model, feeds = microsoft_model(
        "DynamicQuantizeLSTM", inputs, constants=[1, 2, 3, 8, 9, 10, 11], **options
    )
    real = [(each * scales.reshape(count, 1, -1)).swapaxes(1, 2) for each in weights]
    plain, _ = microsoft_model("LSTM", [X, *real, *rest], constants=[1, 2, 3], domain="", **options)
    for name, got in lite.load(converted(model)).run(feeds).items():
        assert relative_error(got, run_onnxruntime(plain, feeds)[name]) < 1e-5
        assert relative_error(got, run_onnxruntime(model, feeds)[name]) < 0.01


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (microsoft_model("SkipLayerNormalization", [X, X, ROW], "y mean")[0], "only training"),
        (microsoft_model("FusedGemm", [X[0], X[0].T], activation="Mish")[0], "activation='Mish'"),
        (n_bits(4, 32, "none", weight_prepacked=1)[0], "packed for one device"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals(model, problem):
    with pytest.raises(UnsupportedError, match=problem):
        converted(model)
