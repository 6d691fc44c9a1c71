"""GEMMs count denormals as zero, and nothing else notices."""

import numpy as np
import pytest

import lite
from lite.kernels.measure.op_workloads import WORKLOADS, dense

TINY = np.float32(1e-39)


def launched(op_type, call, first_input):
    kernel = lite.make_kernel(op_type, "host")
    kernel.set_param(call.param)
    kernel.set_inputs(first_input, *call.inputs[1:], constants=call.constants)
    kernel.launch()
    return kernel.outputs[0].to_numpy()


def test_a_gemm_flushes_them():
    call = dense(8, 64)
    call = call._replace(inputs=[*call.inputs[:2], np.zeros_like(call.inputs[2])])
    assert launched("dense", call, np.full((8, 64), 1e-30, "f")).all()
    assert not launched("dense", call, np.full((8, 64), TINY)).any()


FLUSHING = "attention", "conv", "conv_chain", "conv_transpose", "dense", "depthwise_conv", "matmul"


@pytest.mark.parametrize(
    "workload",
    [each for each in WORKLOADS if each.op_type in FLUSHING],
    ids=lambda each: f"{each.op_type}: {each.variant}",
)
def test_the_callers_mode_is_left_as_found(workload):
    call = workload.call()
    launched(workload.op_type, call, call.inputs[0])
    assert (np.full(4, TINY) * np.float32(0.5)).view(np.int32).all()
