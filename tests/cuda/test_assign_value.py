"""One kernel driven by hand, on a stream of the caller's."""

import numpy as np
import pytest

import lite
from lite.backends import IoDirection
from lite.ops import AssignValueParam, DType

WARMUP, REPEATS = 3, 10
RAMP = np.arange(-1000, 1000).reshape(40, 50)
VALUES = {
    "float32": RAMP.astype("f") / 7,
    "int32": RAMP.astype("i4") * 2**21,
    "int64": RAMP.astype("i8") * 2**52 + 1,  # Too many bits for a float.
    "bool": RAMP % 3 == 0,
}


def warmed_up(values, backend):
    stream, context = backend.make_stream(), backend.make_context()
    context.exec_stream = stream
    kernel = lite.make_kernel("assign_value", backend)
    kernel.set_context(context)
    flat = tuple(values.ravel().tolist())
    kernel.set_param(AssignValueParam(values.shape, DType.of(values.dtype), flat))
    for _ in range(WARMUP):
        kernel.launch()
    stream.synchronize()
    kernel.prepare()
    kernel.outputs[0].copy_from(np.zeros_like(values))  # So that only later runs can pass.
    return kernel, stream


def assert_holds(kernel, values):
    (output,), actual = kernel.outputs, np.empty_like(values)
    kernel.context.copy_sync(actual.ctypes.data, output.address, output.nbytes, IoDirection.DtoH)
    assert (output.dtype, output.shape) == (values.dtype, values.shape)
    np.testing.assert_array_equal(actual, values)


@pytest.mark.parametrize("dtype", VALUES)
def test_assign_value(dtype, backend):
    kernel, stream = warmed_up(VALUES[dtype], backend)
    for _ in range(REPEATS):
        kernel.run()
    stream.synchronize()
    assert_holds(kernel, VALUES[dtype])


@pytest.mark.benchmark(group="cuda assign_value", max_time=0.05)
@pytest.mark.parametrize("dtype", VALUES)
def test_assign_value_speed(dtype, backend, benchmark):
    kernel, stream = warmed_up(VALUES[dtype], backend)

    def lap():
        for _ in range(REPEATS):
            kernel.run()
        stream.synchronize()

    benchmark(lap)
    benchmark.extra_info.update(device=backend.device.name, runs_in_a_lap=REPEATS)
    assert_holds(kernel, VALUES[dtype])
