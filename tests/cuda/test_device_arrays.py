"""Inputs and outputs that stay on the device."""

from types import SimpleNamespace

import numpy as np
import pytest

import lite
from lite import LiteError, ops
from lite.backends.cuda import CudaBackend, CudaContext
from lite.ops import Fn
from tests.cuda.support import prepared
from tests.support.op_cases import Case
from tests.support.runtime_models import (
    assert_close,
    assert_same,
    build,
    classifier,
    function,
    images,
    negation,
)

X = np.arange(6, dtype="f").reshape(2, 3)


def foreign(tensor, **changes):
    """As another library's array looks."""
    interface = tensor.__cuda_array_interface__ | changes
    return SimpleNamespace(__cuda_array_interface__=interface, owner=tensor)


def downloaded(outputs):
    return {name: tensor.to_numpy() for name, tensor in outputs.items()}


@pytest.fixture
def upload(backend):
    return backend.make_context().upload


def test_nothing_crosses_to_the_host(upload, launched, monkeypatch):
    predictor = lite.load(classifier(), targets=["cuda"])
    inputs = [foreign(upload(images(seed=seed)["x"])) for seed in range(4)]
    directions, copy_sync, results = set(), CudaContext.copy_sync, []
    with monkeypatch.context() as patch:
        patch.setattr(
            CudaContext,
            "copy_sync",
            lambda *call: (directions.add(call[-1].name), copy_sync(*call)),
        )
        for x in inputs:
            launched.clear()
            results.append(predictor.run_on_device({"x": x}))
    assert directions == {"DtoD"}
    assert not launched
    del predictor
    for seed, outputs in enumerate(results):
        assert_close(downloaded(outputs), lite.load(classifier()).run(images(seed=seed)))


def test_host_and_device_runs_alternate(upload):
    predictor = lite.load(negation(), targets=["cuda"])
    predictor.get_input(0).copy_from(2 * X)
    for _ in range(2):
        assert_same(predictor.run({"x": foreign(upload(X))}), {"y": -X})
        y = predictor.run_on_device({"x": X})["y"]
        assert_same(downloaded(predictor.run_on_device({"x": y})), {"y": X})
        with pytest.raises(LiteError, match="left its outputs on the device"):
            predictor.get_output(0).numpy()
        predictor.run()
        np.testing.assert_array_equal(predictor.get_output(0).numpy(), -2 * X)
        assert predictor.run_on_device({"x": foreign(upload(X[:0]))})["y"].shape == (0, 3)


def test_values_that_the_host_needs_go_through_it(upload):
    def body(add, x):
        negated = add(function(Fn.NEG), x)
        sums = {name: add(ops.CumulateParam(0), each) for name, each in [("a", x), ("b", negated)]}
        return {"negated": negated, "same": x, **sums}

    model = build(body, x=("n", 3))
    outputs = lite.load(model, targets=["cuda", "host"]).run_on_device({"x": foreign(upload(X))})
    assert_same(downloaded(outputs), lite.load(model).run({"x": X}))


def test_the_host_and_a_pool_take_device_arrays(upload):
    for runner in (lite.load(negation()), lite.Pool(negation(), ["cuda", "host"])):
        assert_same(runner.run({"x": foreign(upload(X))}), {"y": -X})


def test_an_array_may_come_from_another_device(second_device):
    x = foreign(CudaBackend(second_device).make_context().upload(X))
    assert_same(lite.load(negation(), targets=["cuda"]).run({"x": x}), {"y": -X})


@pytest.mark.parametrize("form", ["tensor", "version 2", "version 3"])
def test_the_producer_is_waited_for(form, backend):
    producer = prepared(Case(function(Fn.NEG), [X]), backend)
    (x,) = producer.outputs
    if form == "version 2":
        x = foreign(x, version=2)
    elif form == "version 3":
        x = foreign(x, stream=producer.context.exec_stream.handle)
    predictor = lite.load(negation(), targets=["cuda"])
    producer.run()
    assert_same(predictor.run({"x": x}), {"y": X})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strides": (4, 8)}, "row-major"),
        ({"typestr": "<i4"}, "dtype must be float32, got int32"),
        ({"typestr": ">f4"}, "byte-swapped"),
        ({"shape": (3, 2)}, "axis 1 must be 3"),
        ({"data": (X.ctypes.data, False)}, "on no CUDA device"),
        ({"data": None}, "malformed"),
    ],
)
def test_a_bad_device_array_is_refused(changes, message, upload):
    with pytest.raises(LiteError, match=f"input 'x'.*{message}"):
        lite.load(negation(), targets=["cuda"]).run({"x": foreign(upload(X), **changes)})


def test_pycuda_arrays_go_in_and_out(backend, upload):
    from pycuda.gpuarray import GPUArray

    held = upload(X)
    with backend.device:
        x = GPUArray(X.shape, X.dtype, gpudata=held.address)
    y = lite.load(negation(), targets=["cuda"]).run_on_device({"x": x})["y"]
    with backend.device as cuda:
        result, stream = cuda.pagelocked_empty(y.shape, y.dtype), backend.make_stream()
        cuda.memcpy_dtoh_async(result, y.__cuda_array_interface__["data"][0], stream.raw)
        stream.synchronize()
        np.testing.assert_array_equal(result, -X)
        del result


def test_a_host_model_has_no_device_outputs():
    with pytest.raises(LiteError, match="on no device"):
        lite.load(negation()).run_on_device({"x": X})
