"""Sparse layers, which run as dense ones."""

import lite
from tests.capi.samples import fused_samples
from tests.support.onnx_models import relative_error


def _errors(backend, folder):
    (sample,) = fused_samples("sparse_gemm", folder)
    first = lite.load(sample.path, targets=[backend])
    # A second run of one shape is replayed from a recording.
    for predictor in first, first, first.clone():
        (y,) = predictor.run({"x0": sample.feeds[1][0]}).values()
        yield relative_error(y, sample.expected[1][0])


def test_a_pruned_model_stays_on_the_device(backend, tmp_path):
    assert max(_errors(backend, tmp_path)) < 1e-5


def test_it_uses_tensor_cores_where_they_are_asked_for(half, tmp_path):
    assert all(1e-5 < error < 5e-3 for error in _errors(half, tmp_path))
