import numpy as np
import pytest

import lite
from lite import LiteError, _native, ops
from lite.backends import IoDirection
from lite.kernels import open_backend, reference
from tests.support import queued_device  # noqa: F401
from tests.support.op_cases import cases
from tests.support.single_op import assert_matches

TARGETS = ["host", "reference", "queued"]


@pytest.mark.parametrize("op_name", _native.host_op_types())
def test_a_host_kernel_works_on_its_own(op_name):
    kernel = lite.make_kernel(op_name)
    for case in cases(op_name, 10):
        kernel.set_param(case.param)
        kernel.set_inputs(*case.inputs, constants=case.constants)
        kernel.launch()
        expected = reference.evaluate(case.param, *case.inputs)
        for output, array in zip(kernel.outputs, expected, strict=True):
            assert_matches(output.numpy(), array, case)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "float32"])
def test_each_step_can_be_taken_by_hand(target, dtype):
    values = np.array([[1, 0, 1], [0, 1, 1]], dtype)
    context = open_backend(target).make_context()
    kernel = lite.make_kernel("assign_value", target)
    kernel.set_context(context)
    kernel.set_param(
        ops.AssignValueParam((2, 3), ops.DType.of(dtype), tuple(values.ravel().tolist()))
    )
    kernel.launch()
    (output,) = kernel.outputs
    output.copy_from(np.zeros((2, 3)))
    kernel.prepare()
    for _ in range(3):
        kernel.run()
    context.synchronize()
    result = np.empty_like(values)
    context.copy_sync(result.ctypes.data, output.address, output.nbytes, IoDirection.DtoH)
    np.testing.assert_array_equal(result, values)


@pytest.mark.parametrize("target", TARGETS)
def test_launch_follows_new_inputs(target):
    kernel = lite.make_kernel("softmax", target)
    kernel.set_param(ops.SoftmaxParam(0))
    for shape in [(4,), (4,), (2,), (5, 3), (0, 3)]:
        kernel.set_inputs(np.ones(shape, "f"))
        kernel.launch()
        np.testing.assert_allclose(kernel.outputs[0].to_numpy() * shape[0], np.ones(shape), 1e-6)


def test_misuse_is_explained():
    with pytest.raises(LiteError, match="there is no op 'sofmax'"):
        lite.make_kernel("sofmax")
    with pytest.raises(LiteError, match="no kernel on queued for reduce"):
        lite.make_kernel("reduce", "queued")
    kernel = lite.make_kernel("softmax")
    with pytest.raises(LiteError, match="call set_param"):
        kernel.launch()
    with pytest.raises(LiteError, match="takes SoftmaxParam, got ConcatParam"):
        kernel.set_param(ops.ConcatParam(0))
    kernel.set_param(ops.SoftmaxParam(1))
    with pytest.raises(LiteError, match="cannot take these 0 inputs"):
        kernel.launch()
    kernel.set_inputs(np.ones(3, "f"))
    with pytest.raises(LiteError, match="axis"):
        kernel.launch()
    with pytest.raises(LiteError, match="call prepare or launch"):
        kernel.run()
    device = open_backend("queued").make_context()
    with pytest.raises(LiteError, match="an input is on queued, not host"):
        kernel.set_inputs(device.empty((2, 2)))
    with pytest.raises(LiteError, match="the context is on"):
        kernel.set_context(device)
