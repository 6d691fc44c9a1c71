"""Runs cases on the CUDA kernels."""

from contextlib import suppress

import lite
from lite.ir.op import op_of
from lite.kernels.registry import kernels_of
from lite.ops import OPS, Fn, Step
from lite.ops.elementwise import arity, result_dtype
from tests.support.single_op import assert_matches, expected_of

CUDA_OPS = [name for name in OPS if kernels_of(name, "cuda")]


def functions_of(dtype):
    """A step for each function that takes this type, on the first operands."""
    for fn in Fn:
        with suppress(lite.LiteError):
            yield Step(fn, tuple(range(arity(fn))), result_dtype(fn, [dtype] * arity(fn)))


def prepared(case, backend):
    kernel = lite.make_kernel(op_of(case.param).name, backend)
    kernel.set_param(case.param)
    kernel.set_inputs(*case.inputs, constants=case.constants)
    kernel.prepare()
    return kernel


def result_of(kernel):
    kernel.run()
    outputs = tuple(output.to_numpy() for output in kernel.outputs)
    return outputs[0] if len(outputs) == 1 else outputs


def check(cases, backend):
    """All are prepared first, so that they compile side by side."""
    for case, kernel in [(case, prepared(case, backend)) for case in cases]:
        assert_matches(result_of(kernel), expected_of(case), case)
