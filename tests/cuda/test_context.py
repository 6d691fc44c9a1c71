"""Streams, copies and memory."""

import numpy as np
import pytest

import lite
from lite import LiteError
from lite.backends import IoDirection
from lite.backends.cuda import CudaBackend
from lite.backends.cuda.staging import PIECE_BYTES
from tests.support.runtime_models import assert_close, classifier, images, negation


@pytest.mark.parametrize("size", [0, 1, PIECE_BYTES, 9 * PIECE_BYTES + 5])
@pytest.mark.parametrize("method", ["copy_sync", "copy_async"])
def test_copies_go_every_way(method, size, backend):
    context = backend.make_context()
    data = np.random.default_rng(0).integers(0, 255, size, np.uint8)
    source, result, copy = data.copy(), np.zeros_like(data), getattr(context, method)
    first, second = (context.empty((size,), np.uint8) for _ in range(2))
    copy(first.address, source.ctypes.data, size, IoDirection.HtoD)
    source[:] = 0  # Its bytes are staged by now.
    copy(second.address, first.address, size, IoDirection.DtoD)
    copy(result.ctypes.data, second.address, size, IoDirection.DtoH)
    if method == "copy_async":
        context.synchronize()
    assert np.array_equal(result, data)


def test_events_time_a_stream(backend):
    context, stream = backend.make_context(), backend.make_stream()
    context.io_stream = stream
    start = stream.record(timed=True)
    context.upload(np.zeros(1 << 20, "f"))
    assert 0 < stream.record(timed=True).seconds_since(start) < 60


def test_a_predictor_takes_the_callers_streams(backend):
    predictor = lite.load(classifier(), targets=[backend])
    with backend.device as cuda:
        theirs = cuda.Stream()
    (context,), ours = predictor.contexts, backend.make_stream()
    context.exec_stream, context.io_stream = theirs, ours
    assert (context.exec_stream.handle, context.io_stream) == (theirs.handle, ours)
    del theirs
    for seed in range(3):
        feeds = images(seed=seed)
        assert_close(predictor.run(feeds), lite.load(classifier()).run(feeds))


@pytest.mark.parametrize("stream", [0, "default"])
def test_only_a_stream_is_taken_as_one(stream, backend):
    with pytest.raises(LiteError, match="a stream comes from"):
        backend.make_context(stream)


def test_a_stream_of_another_device_is_refused(backend, second_device):
    with pytest.raises(LiteError, match="on CUDA device 1, not 0"):
        backend.make_context(CudaBackend(second_device).make_stream())


def test_freed_scratch_waits_for_the_stream(backend):
    context = backend.make_context()
    context.temporaries.limit = 6000
    address = context.temporary((1024,)).address
    assert context.temporaries.waiting == 4096
    other = context.temporary((1024,))
    assert other.address != address
    del other  # Past the limit, so the streams are synchronised.
    assert (context.temporaries.waiting, context.temporaries.cached) == (0, 8192)


def test_the_cap_is_an_error_that_the_predictor_survives(backend):
    capped = CudaBackend(memory_fraction=2**20 / backend.device.total_memory)
    predictor, x = lite.load(negation(), targets=[capped]), np.ones((2, 3), "f")
    for _ in range(2):
        with pytest.raises(LiteError, match=r"out of memory on CUDA device 0.* cap is 1.0 MiB"):
            predictor.run({"x": np.ones((100_000, 3), "f")})
        assert (predictor.run({"x": x})["y"] == -1).all()


@pytest.mark.stand_in
def test_a_full_device_is_an_error_that_the_process_survives(backend):
    held = CudaBackend().make_context().upload([1, 2])
    with pytest.raises(LiteError, match=r"out of memory on CUDA device 0.* are free"):
        backend.make_context().allocate(backend.device.total_memory)
    assert held.to_numpy().tolist() == [1, 2]


@pytest.mark.parametrize("fraction", [0, 1.5, float("nan"), "half"])
def test_a_bad_fraction_is_refused(fraction):
    with pytest.raises(LiteError, match="memory_fraction is above 0"):
        CudaBackend(memory_fraction=fraction)


def test_memory_is_given_back(backend):
    predictor = lite.load(classifier(), targets=[backend])
    weights = backend.budget.used
    predictor.run(images())
    assert backend.budget.used > weights > 0
    predictor.shrink()
    assert backend.budget.used == weights
    del predictor
    assert backend.budget.used == 0


def test_peaks_are_measured(backend):
    assert 1e6 < backend.peak_flops() < 1e15
    assert 1e5 < backend.peak_bandwidth(1 << 20) < 1e14
