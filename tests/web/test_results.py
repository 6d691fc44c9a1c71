"""The module's results, against the reference kernels and against native Lite."""

import platform

import numpy as np
import pytest

import lite
from lite.passes.quantization.quantizer import Precision
from tests.capi import jobs
from tests.capi.samples import Sample
from tests.support.onnx_models import make_model, node, relative_error, save
from tools.models import zoo


def test_kernels_and_graphs_match_the_reference(place, small_samples):
    isa, results = place.run(small_samples)
    assert isa == place.isa
    jobs.assert_right(small_samples, results)


@pytest.mark.parametrize("name", zoo.MODELS)
def test_zoo_model_matches_native_lite(name, place, zoo_sample):
    if name not in zoo.FLOAT_MODELS and place.isa != "relaxed":
        pytest.skip("simd128 is held to `scalar` on this model")
    sample = zoo_sample(name)
    _, ((outputs,),) = place.run([sample], threads=2)
    for actual, expected in zip(outputs, sample.expected[0], strict=True):
        assert relative_error(actual, expected) < 1e-4


def test_relaxed_simd_gives_the_bits_of_native_lite(place, same_bits_samples):
    if place.isa != "relaxed":
        pytest.skip("simd128 has no fused multiply-add")
    jobs.assert_same_bits(same_bits_samples, place.run(same_bits_samples)[1])


def test_simd128_matches_scalar_where_a_last_bit_can_turn_a_rounding(
    place, zoo_sample, monkeypatch
):
    if place.isa != "simd128" or platform.machine() != "x86_64":
        pytest.skip("only these two round every product")
    sample = zoo_sample("minilm_int8")
    monkeypatch.setenv("LITE_ISA", "scalar")
    predictor = lite.load(sample.path)
    expected = predictor.run(dict(zip(predictor.input_names, sample.feeds[0], strict=True)))
    _, ((outputs,),) = place.run([sample], threads=2)
    assert max(map(relative_error, outputs, expected.values())) < 1e-4


def test_results_do_not_depend_on_the_threads(place, zoo_sample):
    samples = [zoo_sample("mobilenet_v2"), zoo_sample("ppocr_cls")]
    np.testing.assert_equal(place.run(samples, 1), place.run(samples, 2))


@pytest.fixture(scope="module")
def quantized_samples(tmp_path_factory):
    """A convolution and a dense layer side by side, so that no rounding feeds another."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("quantized")
    nodes = [node("Conv", "x filters", "features", pads=[1] * 4), node("MatMul", "rows w")]
    weights = {
        "filters": rng.standard_normal((48, 32, 3, 3), "f"),
        "w": rng.standard_normal((800, 200), "f"),
    }
    shapes = {"x": (1, 32, 20, 20), "rows": ("n", 800)}
    source = save(make_model(nodes, shapes, "features y", weights), folder)
    x = rng.standard_normal(shapes["x"], "f")
    feeds = [{"x": x, "rows": rng.standard_normal((count, 800), "f")} for count in (1, 51)]
    samples = []
    for mode in Precision:
        path = folder / f"{mode.value}.lite"
        lite.optimize(
            source, path, quantize=mode.value, calibration=feeds if mode.value == "int8" else None
        )
        expected = [list(lite.load(path).run(feed).values()) for feed in feeds]
        samples.append(Sample(path, [list(feed.values()) for feed in feeds], expected))
    return samples


def test_every_quantize_mode_matches_native_lite(place, quantized_samples):
    _, results = place.run(quantized_samples, threads=2)
    for sample, runs in zip(quantized_samples, results, strict=True):
        for outputs, expected in zip(runs, sample.expected, strict=True):
            assert max(map(relative_error, outputs, expected)) < 1e-4, sample.path.name
