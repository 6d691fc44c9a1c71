"""The stand-in driver exposes a dropped synchronisation, in the backend or in a kernel."""

import numpy as np
import pytest

import lite
from lite import LiteError, ops
from lite.backends import IoDirection
from lite.backends.cuda import CudaContext
from lite.kernels.cuda import base
from lite.ops import Fn
from tests.cuda.support import check, prepared, result_of
from tests.support.op_cases import Case, floats, weights
from tests.support.runtime_models import function, negation

pytestmark = pytest.mark.stand_in

RNG = np.random.default_rng(0)
X = floats(RNG, 5, 3)


def negates():
    return np.array_equal(lite.load(negation(), targets=["cuda"]).run({"x": X})["y"], -X)


def test_a_copy_that_does_not_follow_the_kernels(monkeypatch):
    assert negates()
    monkeypatch.setattr(CudaContext, "_follow_kernels", lambda context: None)
    assert not negates()


def test_a_download_that_is_not_waited_for(backend, monkeypatch):
    monkeypatch.setattr(backend.device.cuda.Event, "synchronize", lambda event: None)
    assert not negates()


@pytest.mark.parametrize("waits", [True, False])
def test_a_kernel_that_does_not_wait_for_an_upload(waits, backend):
    kernel = prepared(Case(function(Fn.NEG), [X]), backend)
    context = kernel.context
    x = context.upload(np.zeros_like(X))
    kernel.set_inputs(x)
    uploaded = context.copy_async(x.address, X.ctypes.data, X.nbytes, IoDirection.HtoD)
    if waits:
        context.exec_stream.wait_for(uploaded)
    kernel.run()
    context.exec_stream.synchronize()
    assert np.array_equal(kernel.outputs[0].to_numpy(), -X) == waits


def plant(monkeypatch, old, new):
    module_of = base.module_of

    def edited(device, source):
        assert source.count(old) == 1
        return module_of(device, source.replace(old, new))

    monkeypatch.setattr(base, "module_of", edited)


@pytest.mark.parametrize(
    ("case", "after"),
    [
        (Case(ops.DenseParam(40), [floats(RNG, 9, 70), weights(RNG, 70, 40)]), "\n    fetch(k +"),
        (Case(ops.SoftmaxParam(0), [floats(RNG, 3000)]), "\n    const int first ="),
    ],
    ids=["dense", "softmax"],
)
def test_a_missing_barrier(case, after, backend, monkeypatch):
    check([case], backend)
    plant(monkeypatch, "__syncthreads();" + after, after)
    with pytest.raises(AssertionError, match="elements are wrong"):
        check([case], backend)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "= words.x, narrow[r / 2][r % 2 + 2] =",
            "= words.x, narrow[r / 2][3 - r % 2] =",
            "elements are wrong",
        ),
        (
            "{ mma(c, a, b0, b1); }",
            "{ if (threadIdx.x != 40) mma(c, a, b0, b1); }",
            "missed an mma",
        ),
        ("x(factors.x) {}", "x(factors.x + 1) {}", "misaligned address"),
    ],
    ids=["layout", "divergence", "alignment"],
)
def test_a_misused_tensor_core(old, new, message, half, monkeypatch):
    x, matrix = np.rint(floats(RNG, 20, 64)), np.rint(8 * weights(RNG, 64, 40))
    case = Case(ops.DenseParam(40), [x, matrix], (1,))
    check([case], half)
    plant(monkeypatch, old, new)
    with pytest.raises((AssertionError, LiteError), match=message):
        check([case], half)


def test_a_write_past_the_end(backend, monkeypatch):
    plant(monkeypatch, "index < args.count) args.y[index] = index", "index < 8) args.y[index] = 0")
    with pytest.raises(LiteError, match="illegal memory access"):
        result_of(prepared(Case(ops.RangeParam(4), []), backend))


def test_a_copy_that_does_not_wait_for_the_default_stream(backend):
    context = backend.make_context()
    source, target = context.upload(X), context.upload(np.zeros_like(X))
    with backend.device as cuda:
        cuda.memcpy_dtod(target.address, source.address, X.nbytes)
    assert not target.to_numpy().any()
