import math
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from lite.passes.quantization.sensitivity import affordable_trials, own_errors
from tests.quantization.models import Maker, cnn, convert, encoder, error_on, images, sentences
from tests.support.onnx_models import onnxruntime_session

MODEL, SAMPLES = cnn(rough=True), images(6)


def kept(report):
    return [layer.name for layer in report.layers if layer.reason == "accuracy"]


def true_error(predictor):
    session = onnxruntime_session(MODEL)
    return error_on(SAMPLES, predictor, lambda feed: session.run(None, feed)[0])


@pytest.mark.parametrize("mode", ["int8", "int8-dynamic", "int8-weights", "bf16"])
def test_the_sensitive_layer_alone_is_kept_and_the_report_is_true(mode, tmp_path):
    options = {"quantize": mode, "calibration": SAMPLES}
    predictor, unguarded = convert(MODEL, tmp_path, max_error=np.inf, **options)
    assert kept(unguarded.quantization) == []
    assert true_error(predictor) > 0.1

    predictor, summary = convert(MODEL, tmp_path, **options)
    report = summary.quantization
    assert kept(report) == ["rough"]
    (error,) = report.errors.values()
    assert error == pytest.approx(true_error(predictor), rel=0.05)
    assert error <= report.max_error


def test_a_large_model_gets_few_trials_and_still_shows_its_worst_layers():
    shapes = [(36, 576, 16)] * 2 + [(12, 576, 16), (96, 576, 16), (36, 1536, 16)]
    op = SimpleNamespace(op=SimpleNamespace(name="dense"))
    layers = [Mock(node=op, weights=np.broadcast_to(np.float32(0), x)) for x in shapes * 60]
    true, tried = dict.fromkeys(layers, 0.002) | {layers[59]: 0.3, layers[201]: 0.1}, []

    def error_of(group):
        tried.append(group)
        return math.hypot(*map(true.get, group))

    found = own_errors(layers, error_of, affordable_trials(layers))
    assert len(tried) <= 32
    assert found == pytest.approx(true)


def test_a_tighter_limit_keeps_more_layers_down_to_all(tmp_path):
    counts = []
    for limit in (0.05, 0.002, 0):
        _, summary = convert(MODEL, tmp_path, quantize="int8", calibration=SAMPLES, max_error=limit)
        assert max(summary.quantization.errors.values()) <= limit
        counts.append(len(kept(summary.quantization)))
    assert counts[0] < counts[1] < counts[2]
    assert {layer.form for layer in summary.quantization.layers} == {"float32"}


def test_every_output_is_held_to_the_limit_whatever_it_holds(tmp_path):
    m = Maker()
    scores = m.dense("x", 256, 64, name="scores")
    masked = m.op("Add", m.dense("x", 256, 64), m.constant([-np.inf] + [0.0] * 63), name="masked")
    found = m.op("NonZero", m.op("Relu", scores), name="found")
    model = m.model({"x": [500, 256]}, m.op("ArgMax", scores, axis=1, name="best"), masked, found)
    samples = [{"x": m.rng.normal(size=(500, 256)).astype("f")}]
    options = {"quantize": "int8-dynamic", "calibration": samples}
    errors = convert(model, tmp_path, max_error=1, **options)[1].quantization.errors
    assert 0 < errors["best"] < 0.1 and 0 < errors["masked"] < 0.02 and errors["found"] > 0.5
    report = convert(model, tmp_path, **options)[1].quantization
    assert kept(report) == ["scores"]
    assert report.errors["best"] == report.errors["found"] == 0


def test_kept_layers_have_float16_weights_where_that_is_close_enough(tmp_path):
    options = {"quantize": "int8-dynamic", "calibration": sentences(4), "max_error": 0.007}
    report = convert(encoder(), tmp_path, **options)[1].quantization
    assert {layer.form for layer in report.layers if layer.reason == "accuracy"} == {"fp16"}
    assert max(report.errors.values()) <= 0.007


def test_channels_that_the_samples_left_quiet_are_not_clipped(tmp_path):
    m = Maker()
    model = m.model({"x": [50, 256]}, m.dense("x", 256, 256))

    def sample(loud):
        x = m.rng.uniform(0, 0.05, (50, 256)).astype("f")
        x[:, loud] *= 100
        return {"x": x}

    samples = [sample(slice(8 * n, 8 * n + 8)) for n in range(16)]
    predictor, summary = convert(model, tmp_path, quantize="int8", calibration=samples)
    assert summary.quantization.layers[0].form == "int8"
    session = onnxruntime_session(model)
    assert error_on([sample(slice(200, 208))], predictor, lambda x: session.run(None, x)[0]) < 0.03


def test_steady_channels_of_unlike_sizes_get_scales_of_their_own(tmp_path):
    m, sizes = Maker(), np.geomspace(0.02, 1, 256)
    weights = m.constant(
        (np.random.default_rng(1).normal(size=(256, 256)) / sizes[:, None]).astype("f")
    )
    model = m.model({"x": [50, 256]}, m.op("MatMul", "x", weights))
    samples = [{"x": (m.rng.uniform(-1, 1, (50, 256)) * sizes).astype("f")} for _ in range(16)]
    report = convert(model, tmp_path, quantize="int8", calibration=samples)[1].quantization
    # One scale for all would give 0.07.
    assert report.layers[0].form == "int8" and max(report.errors.values()) < 0.025


def test_without_samples_no_error_is_claimed(tmp_path):
    assert convert(MODEL, tmp_path, quantize="fp16")[1].quantization.errors is None
