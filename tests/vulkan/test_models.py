"""Whole models against `host`, from Python and from C. `--whole-zoo` runs them all."""

import pytest

import lite
from tests.capi import jobs
from tests.capi.samples import Sample
from tests.support.onnx_models import relative_error
from tools.models import tflite_zoo, zoo

MODELS = {name: zoo.MODELS[name] for name in zoo.FLOAT_MODELS} | tflite_zoo.MODELS
QUICK = ("ppocr_cls", "silero_vad")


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
