"""Whole models against `host`, from Python and from C. `--whole-zoo` runs them all."""

import numpy as np
import pytest

import lite
from tests.capi import jobs
from tests.capi.samples import Sample, fused_samples
from tests.support.onnx_models import make_model, node, relative_error, run_onnxruntime, save
from tools.models import tflite_zoo, zoo

MODELS = {name: zoo.MODELS[name] for name in zoo.FLOAT_MODELS} | tflite_zoo.MODELS
QUICK = ("ppocr_cls", "silero_vad")


def test_a_calibrated_model_stays_on_the_device(vulkan, tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", "x first", "wide", pads=[1] * 4),
        node("Relu", "wide", "active"),
        node("Conv", "active spatial", "mixed", pads=[1] * 4, group=32),
        node("Conv", "mixed last", "narrow"),
        node("Add", "narrow active", "sum"),
        node("MaxPool", "sum", kernel_shape=[2, 2]),
    ]
    shapes = {"first": (32, 16, 3, 3), "spatial": (32, 1, 3, 3), "last": (32, 32, 1, 1)}
    weights = {name: rng.standard_normal(shape, "f") / 6 for name, shape in shapes.items()}
    source = save(make_model(nodes, {"x": (1, 16, 24, 24)}, "y", weights), tmp_path)
    samples = [{"x": rng.standard_normal((1, 16, 24, 24), "f")} for _ in range(3)]
    lite.optimize(source, tmp_path / "int8.lite", quantize="int8", calibration=samples)
    predictor = lite.load(tmp_path / "int8.lite", targets=vulkan)
    (expected,) = lite.load(tmp_path / "int8.lite").run(samples[0]).values()
    (exact,) = run_onnxruntime(source, samples[0]).values()
    # A value at a tie may round the other way, which is far less than quantizing costs.
    assert relative_error(expected, exact) > 1e-3
    assert relative_error(predictor.run(samples[0])["y"], expected) < 1e-3


def test_a_pruned_model_stays_on_the_device(vulkan, tmp_path):
    (sample,) = fused_samples("sparse_gemm", tmp_path)
    predictor = lite.load(sample.path, targets=vulkan)
    runs = [list(predictor.run({"x0": x}).values()) for (x,) in sample.feeds]
    jobs.assert_right([sample], [runs])


@pytest.mark.zoo
@pytest.mark.parametrize("name", MODELS)
def test_a_model_matches_host(name, vulkan, driver, whole_zoo, tmp_path, monkeypatch, capfd):
    if not whole_zoo and name not in QUICK:
        pytest.skip("`make check-vulkan` runs it")
    path, feed = tmp_path / "model.lite", MODELS[name].feed()
    lite.optimize(MODELS[name].path(), path)
    expected = list(lite.load(path).run(feed).values())
    predictor = lite.load(path, targets=[vulkan, "host"])
    assert [row for row in predictor.placement() if row.target != "vulkan"] == []
    from_python = list(predictor.run(feed).values())

    monkeypatch.setenv("TARGETS", "vulkan")  # So no op can be left on `host`.
    # The validation layers print to standard output, which carries the results here.
    monkeypatch.delenv("VK_INSTANCE_LAYERS")
    sample = Sample(path, [[feed[each] for each in predictor.input_names]], [expected])
    _, ((from_c,),) = jobs.run([driver], [sample], threads=2)
    errors = [max(map(relative_error, outputs, expected)) for outputs in (from_python, from_c)]
    with capfd.disabled():
        print(f"\n{name}: {errors[0]:.1e} from Python, and {errors[1]:.1e} from C")
    assert max(errors) < 1e-4
