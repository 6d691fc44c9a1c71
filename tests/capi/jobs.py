"""The Python end of driver.c."""

import io
import os
import subprocess

import numpy as np

from lite.ir.types import DType
from tests.passes.graphs import assert_close
from tests.support.single_op import assert_matches, describe_case


def _numbers(*values):
    return np.array(values, np.int64).tobytes()


def _request(sample, threads):
    yield os.fsencode(sample.path) + b"\n" + _numbers(threads, len(sample.feeds))
    for feed in sample.feeds:
        for array in feed:
            yield _numbers(array.ndim, *array.shape) + array.tobytes()


def _read_array(reply):
    dtype, size, *shape = map(int, reply.readline().split())
    return np.frombuffer(reply.read(size), DType(dtype).numpy).reshape(shape)


def request_for(samples, threads):
    return b"".join(part for sample in samples for part in _request(sample, threads))


def start(command, samples, threads=1, isa=""):
    request, environment = request_for(samples, threads), os.environ | {"LITE_ISA": isa}
    return subprocess.run(command, input=request, capture_output=True, env=environment)


def run(command, samples, threads=1, isa=""):
    """The instruction set that was used, and for each sample each run's outputs."""
    return results_of(start(command, samples, threads, isa), samples)


def results_of(done, samples):
    assert done.returncode == 0, f"{done.returncode}: {done.stderr.decode()}"
    return read_reply(done.stdout, samples)


def read_reply(data, samples):
    reply, results, isa = io.BytesIO(data), [], ""
    for sample in samples:
        isa = reply.readline().decode().strip()
        results.append(
            [[_read_array(reply) for _ in range(int(reply.readline()))] for _ in sample.feeds]
        )
    return isa, results


def assert_right(samples, results):
    for sample, runs in zip(samples, results, strict=True):
        for actual, expected in zip(runs, sample.expected, strict=True):
            if sample.case:
                assert_matches(tuple(actual), tuple(expected), sample.case)
            else:
                assert_close(dict(enumerate(actual)), dict(enumerate(expected)))


def assert_same_bits(samples, results):
    for sample, runs in zip(samples, results, strict=True):
        np.testing.assert_equal(runs, sample.expected, describe_case(sample.case))
