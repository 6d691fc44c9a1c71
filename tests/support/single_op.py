"""Runs one op as a model of its own, and compares the result with the reference's."""

import ctypes
import mmap

import numpy as np

import lite
from lite.kernels import reference
from lite.verification.conformance.single_op import compile_case, describe_case, mismatch


def before_guard_page(array):
    """A copy that ends where readable memory does, so that reading past it crashes."""
    size = array.nbytes + -array.nbytes % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0) == 0
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def run_case(case, model=None, **options):
    feeds = {
        f"x{i}": before_guard_page(np.asarray(array))
        for i, array in enumerate(case.inputs)
        if i not in case.constants
    }
    return _one_or_all(*lite.load(model or compile_case(case), **options).run(feeds).values())


def _one_or_all(*outputs):
    return outputs[0] if len(outputs) == 1 else outputs


def expected_of(case):
    return _one_or_all(*reference.evaluate(case.param, *case.inputs))


def assert_matches(actual, expected, case):
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair, case)
        return
    problem = mismatch(actual, expected)
    assert not problem, f"{problem}, for {describe_case(case)}"
