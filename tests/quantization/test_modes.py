"""Each mode of `quantize`, against onnxruntime on the float model."""

import numpy as np
import pytest

import lite
from lite import _native
from lite.ir.types import DType
from lite.kernels.reference import quantized as reference_layers
from lite.ops import Fn
from lite.passes.quantization.snapping import ROUNDER
from lite.passes.quantization.weights import to_small_pairs
from tests.quantization.models import (
    Maker,
    cnn,
    convert,
    encoder,
    error_on,
    images,
    op_types,
    sentences,
)
from tests.support.onnx_models import make_graph, node, onnxruntime_session

# The error that its precision allows, and the share of the file that is left.
MODES = {
    "fp16": (1e-3, 0.6),
    "fp16-arithmetic": (4e-3, 0.6),
    "bf16": (8e-3, 0.6),
    "int8-weights": (0.02, 0.4),
    "int8-dynamic": (0.025, 0.45),
    "int8": (0.04, 0.4),
}


def oracle(model):
    session = onnxruntime_session(model)
    return lambda feed: session.run(None, feed)[0]


@pytest.mark.parametrize("passes", [True, False], ids=["optimized", "plain"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("make", "feeds"), [(cnn, images), (encoder, sentences)])
def test_mode_is_small_and_close(make, feeds, mode, passes, tmp_path, monkeypatch):
    model, (error, size) = make(), MODES[mode]
    samples = feeds(16) if mode == "int8" else None
    _, summary = convert(model, tmp_path, quantize=mode, calibration=samples, passes=passes)
    assert summary.file_bytes < size * model.ByteSize()
    for isa in _native.available_isas():
        monkeypatch.setenv("LITE_ISA", isa)
        predictor = lite.load(tmp_path / "model.lite")
        assert 1e-6 < error_on(feeds(3, seed=1), predictor, oracle(model)) < error
    reference = lite.load(tmp_path / "model.lite", targets=["reference"])
    assert error_on(feeds(1, seed=1), reference, oracle(model)) < error


@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (1, 9, 3, 20), (2, 1, 64, 7)], ids=str)
def test_small_pairs_use_the_range_that_they_may(shape):
    matrices = np.random.default_rng(0).standard_normal(shape, np.float32)
    int8 = to_small_pairs(matrices)
    flat = int8.values.reshape(shape[0], -1, shape[3]).astype(int)
    sums = np.abs(flat[:, :-1:2] + flat[:, 1::2]).max(1, initial=0)
    assert sums.max() <= 128
    assert np.maximum(sums, np.abs(flat).max(1)).min() >= 126
    assert (np.abs(int8.values * int8.scales - matrices) <= 0.501 * int8.scales).all()


@pytest.mark.skipif("avx2" not in _native.available_isas(), reason="needs AVX2")
@pytest.mark.parametrize("mode", ["int8", "int8-dynamic"])
def test_gemms_take_the_quick_kernel_on_avx2(mode, tmp_path, monkeypatch):
    monkeypatch.setenv("LITE_ISA", "avx2")
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    predictor, _ = convert(encoder(), tmp_path, quantize=mode, calibration=sentences(8))
    kernels = {row.kernel for row in predictor.placement() if row.kernel.startswith("int8")}
    assert kernels == {"int8_pairs/avx2"}


def test_activations_stay_quantized_from_op_to_op(tmp_path):
    predictor, _ = convert(cnn(), tmp_path, quantize="int8", calibration=images(8))
    whole = predictor.profile(images(1)[0])
    steps = [part for step in whole for part in getattr(step.param, "links", [step])]
    made = [
        (step.type, step.dtype if step not in whole else step.outputs[0].dtype) for step in steps
    ]
    first = next(i for i, (_, dtype) in enumerate(made) if dtype == DType.UINT8)
    last = made.index(("reduce", DType.FLOAT32)) - 1
    assert {dtype for _, dtype in made[first:last]} == {DType.UINT8}
    between = {op_type for op_type, _ in made[first + 1 : last]}
    assert between == {"quantized_conv", "quantized_depthwise_conv", "pool", "concat"}
    assert any(getattr(step.param, "has_addend", False) for step in steps)


def test_quantized_chains_agree_at_any_size_and_thread_count(tmp_path):
    model = cnn()
    predictor, _ = convert(model, tmp_path, quantize="int8", calibration=images(8))
    (feed,) = images(1, side=301)
    chains = [step.param for step in predictor.profile(feed) if step.type == "conv_chain"]
    assert any(layer.type == "quantized_conv" for chain in chains for layer in chain.links)
    assert error_on([feed], predictor, oracle(model)) < 0.04
    alone, shared = (lite.load(tmp_path / "model.lite", threads=n).run(feed) for n in (1, 3))
    np.testing.assert_equal(alone, shared)


@pytest.mark.parametrize("mode", ["fp16", "bf16", "int8-weights", "int8-dynamic"])
def test_weights_are_never_widened_whole(mode, tmp_path):
    predictor, _ = convert(encoder(), tmp_path, quantize=mode)
    (feed,) = sentences(1)
    assert op_types(predictor, feed)["quantized_conv"] == 3
    assert predictor.arena_bytes < 512 * 128 * 4


def test_a_layer_that_int8_would_slow_down_stays_in_float(tmp_path):
    m = Maker()
    thin = m.op("Softmax", m.dense("x", 4, 4, name="thin"))
    model = m.model({"x": [5000, 4]}, thin)
    samples = [{"x": m.rng.normal(size=(5000, 4)).astype("f")}]
    predictor, summary = convert(model, tmp_path, quantize="int8", calibration=samples)
    (layer,) = summary.quantization.layers
    assert (layer.name, layer.form, layer.reason) == ("thin", "float32", "speed")
    assert error_on(samples, predictor, oracle(model)) < 1e-6


@pytest.mark.parametrize("mode", ["fp16", "int8-weights"])
@pytest.mark.parametrize("rows", [2, 400], ids=["quantized kernel", "widened first"])
def test_channels_of_any_size_keep_their_digits(mode, rows, tmp_path):
    m = Maker()
    sizes = 10.0 ** np.linspace(-20, 20, 80)
    weights = (m.rng.normal(size=(64, 80)) * sizes).astype("f")
    weights[:, 7] = 0
    model = m.model({"x": [rows, 64]}, m.op("MatMul", "x", m.constant(weights)))
    x = m.rng.normal(size=(rows, 64)).astype("f")
    (y,) = convert(model, tmp_path, quantize=mode)[0].run({"x": x}).values()
    np.testing.assert_allclose(y / sizes, x @ weights / sizes, atol=25 * MODES[mode][0])


def test_weights_that_are_not_finite_are_left_alone(tmp_path):
    m = Maker()
    table = m.rng.normal(size=(100, 64)).astype("f")
    table[3, 5] = -np.inf
    model = m.model({"ids": (np.int64, [2])}, m.op("Gather", m.constant(table), "ids"))
    (y,) = convert(model, tmp_path, quantize="int8-weights")[0].run({"ids": [3, 4]}).values()
    np.testing.assert_array_equal(y, table[3:5])


@pytest.mark.parametrize("mode", ["fp16", "int8"])
def test_layers_in_branches_and_layers_with_no_quantized_kernel(mode, tmp_path):
    m, inner = Maker(), Maker()
    up = m.op("ConvTranspose", "x", m.weights(64, 64, 2, 2, depth=64), strides=[2, 2])
    steps = m.op("Reshape", up, m.constant([-1, 1, 64]))
    gates = (m.weights(1, 256, 64, depth=64) for _ in range(2))
    states = m.op("LSTM", steps, *gates, hidden_size=64)
    matmul = inner.op("MatMul", states, m.weights(64, 256, depth=64), name="inner")
    then = make_graph(inner.nodes, outputs=matmul)
    otherwise = make_graph([node("Neg", states, "negated")], outputs="negated")
    chosen = m.op("If", "flag", then_branch=then, else_branch=otherwise)
    model = m.model({"x": [1, 64, 4, 4], "flag": np.array(True)}, chosen)
    feeds = [{"x": m.rng.normal(size=(1, 64, 4, 4)).astype("f"), "flag": np.array(True)}]
    predictor, summary = convert(model, tmp_path, quantize=mode, calibration=feeds)
    forms = {layer.op: layer.form for layer in summary.quantization.layers}
    assert op_types(predictor, feeds[0])["quantized_conv"] == 2
    assert forms["recurrent"] == forms["conv_transpose"] == (mode if mode == "fp16" else "float32")
    assert error_on(feeds, predictor, oracle(model)) < MODES[mode][0]


def test_the_same_source_gives_the_same_bytes(tmp_path):
    def converted():
        convert(cnn(), tmp_path, quantize="int8", calibration=images(4))
        return (tmp_path / "model.lite").read_bytes()

    assert converted() == converted()


def test_int8_layers_get_factors_that_spare_a_conversion(tmp_path):
    convert(cnn(), tmp_path, quantize="int8", calibration=images(16), max_error=np.inf)
    seen = []

    def remember(param, sums, given, result=reference_layers._result):
        is_plain = [step.fn for step in param.epilogue] == [Fn.ADD] and not param.has_addend
        if is_plain and param.dtype == DType.UINT8:
            seen.append(given.extras[0] - ROUNDER * given.scales.astype(np.float64))
        return result(param, sums, given)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reference_layers, "_result", remember)
        lite.load(tmp_path / "model.lite", targets=["reference"]).run(images(1)[0])
    offsets = np.concatenate(seen)
    np.testing.assert_array_equal(offsets.astype(np.float32), offsets)
