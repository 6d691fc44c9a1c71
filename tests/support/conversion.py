"""Converts an ONNX model in each way that must give the same results."""

import tempfile
from pathlib import Path

import numpy as np

import lite
from lite.convert import compile_graph
from lite.importers import import_model
from tests.support.onnx_models import onnxruntime_session, save

_VARIANTS = (("host", True), ("host", False), ("reference", True))


def converted(model, passes=True, **options):
    with tempfile.TemporaryDirectory() as folder:
        graph = import_model(save(model, Path(folder)), **options)
    return compile_graph(graph, passes=passes)


def predictors(model):
    files = {passes: converted(model, passes) for passes in (True, False)}
    return [lite.load(files[passes], targets=[target], threads=1) for target, passes in _VARIANTS]


def assert_same(results, expected, tolerance=1e-5):
    """`expected` lists the outputs in order. Plain numbers stand for any type."""
    for (name, got), want in zip(results.items(), expected, strict=True):
        got = got.astype(object) if got.dtype.kind == "U" else got  # As onnxruntime gives strings.
        assert got.dtype == getattr(want, "dtype", got.dtype), name
        assert got.shape == np.shape(want), name
        if got.dtype.kind == "f":
            scale = np.abs(got[np.isfinite(got)]).max(initial=0)
            np.testing.assert_allclose(got, want, 0, tolerance * float(scale), err_msg=name)
        else:
            np.testing.assert_array_equal(got, want, name)


def assert_gives(model, feeds, *expected):
    for predictor in predictors(model):
        assert_same(predictor.run(feeds), expected)


def assert_like_onnxruntime(model, *feeds, tolerance=1e-5):
    session = onnxruntime_session(model)
    expected = [session.run(None, each) for each in feeds]
    for predictor in predictors(model):
        for each, want in zip(feeds, expected, strict=True):
            assert_same(predictor.run(each), want, tolerance)


def op_types(model):
    return [op.type for op in lite.load(converted(model)).placement()]


def randoms(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
