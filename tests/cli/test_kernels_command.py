import json

import numpy as np
import pytest

from lite import ops
from lite.backends import Backend, Place
from lite.cli.main import main
from lite.ir.op import op_of
from lite.ir.types import TensorType
from lite.kernels import kernel, open_backend, register_backend
from lite.kernels.measure import timing
from lite.kernels.measure.costs import Cost, cost_of
from lite.kernels.measure.op_workloads import WORKLOADS
from lite.kernels.measure.roofline import efficiency
from lite.kernels.measure.timing import checked_kernel
from lite.kernels.reference.table import NumpyKernel

register_backend("off_by_one")


@kernel("softmax", "off_by_one")
class OffByOne(NumpyKernel):
    def run(self):
        super().run()
        self.outputs[0].numpy().flat[-1] += 1e-3


@pytest.fixture
def command(capsys):
    return lambda line: (main(["kernels", *line.split()]), *capsys.readouterr())


def test_ops_are_listed_against_targets(command):
    status, out, _ = command("--targets host,off_by_one")
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines()}
    assert status == 0 and set(rows) == {"op", *ops.OPS}
    assert [rows[op] for op in ("op", "softmax", "conv", "if")] == [
        ["host", "off_by_one"],
        ["yes", "yes"],
        ["yes", "-"],
        ["executor", "executor"],
    ]
    assert {"host", "reference"} <= set(json.loads(command("conv --json")[1])["ops"]["conv"])


def test_bench_times_each_shape_on_each_target(command):
    line = "--bench matmul --shape 2,8,4 --shape 1x64x64 --targets host,reference --repeats 2"
    results = json.loads(command(f"{line} --warmup 0 --json")[1])["results"]
    assert [(each["shape"], each["target"], each["flops"]) for each in results] == [
        (shape, target, flops)
        for shape, flops in [([2, 8, 4], 2 * 2 * 8 * 8 * 4), ([1, 64, 64], 2 * 64**3)]
        for target in ("host", "reference")
    ]
    assert all(each["seconds"] > 0 and each["share_of_peak"] > 0 for each in results)
    heading, row, *_ = command(line)[1].splitlines()
    assert heading.endswith("of peak  at best") and row.count("%") == 2


def test_the_best_repeat_is_set_against_the_peak_too(command, monkeypatch):
    monkeypatch.setattr(timing, "repeated_seconds", lambda *_: [4.0, 1.0, 2.0])
    (result,) = json.loads(command("--bench dense --shape 8,16 --json")[1])["results"]
    assert result["variant"] == "4x wider" and result["seconds"] == 2
    assert result["best_share_of_peak"] == pytest.approx(2 * result["share_of_peak"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--bench softmax --targets off_by_one", "on off_by_one disagrees with reference"),
        ("--bench conv --targets off_by_one", "nothing to time for conv"),
        ("--bench conv --shape 3,3", "conv takes 4 sizes, such as 1,56,56,64"),
        ("--bench softmax --shape 999999999,999999999,999999999", "softmax at 999999999x"),
        ("--bench --shape 3,3", "--shape needs --bench and an op"),
        ("sofmax", "there is no op 'sofmax'"),
        ("--targets gpu", "unknown target 'gpu'"),
    ],
)
def test_a_failure_is_one_line(command, line, message):
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda each: each.op_type)
def test_each_workload_runs_and_is_right(workload):
    call = workload.call(tuple(min(size, 10) for size in workload.shape))
    assert op_of(call.param).name == workload.op_type
    assert checked_kernel(call, open_backend("host"))[1].bytes > 0


def test_costs():
    def cost(op_type, *shape):
        call = next(each for each in WORKLOADS if each.op_type == op_type).call(shape)
        inputs = list(map(TensorType.of, call.inputs))
        return cost_of(call.param, inputs, op_of(call.param).infer(call.param, *inputs))

    assert cost("conv", 1, 5, 5, 16) == (2 * 25 * 9 * 16 * 16, 4 * (400 + 2304 + 16 + 400))
    assert cost("depthwise_conv", 1, 5, 5, 16).flops == 2 * 25 * 9 * 16
    assert cost("conv_transpose", 1, 5, 5, 16).flops == 2 * 100 * 16 * 16
    assert cost("dense", 3, 16).flops == 2 * 3 * 16 * 64
    assert cost("attention", 2, 3, 5, 8) == (2 * 2 * (6 * 5 * 5 * 8), 4 * 4 * 240)
    assert cost("conv_chain", 1, 5, 5, 16).flops == 2 * 25 * 96 * (16 + 9 + 16)
    assert cost("gather", 1000, 2) == (0, 512 * (8 + 8 + 8))


def test_the_tighter_bound_is_reported():
    class Known(Backend):
        def peak_flops(self):
            return 100e9

        def peak_bandwidth(self, working_set):
            return 10e9

    backend = Known(Place())
    for cost, (rate, unit, share) in [
        (Cost(50 * 10**9, 10**9), (50, "GFLOP/s", 0.5)),
        (Cost(10**9, 4 * 10**9), (4, "GB/s", 0.4)),
        (Cost(0, 10**9), (1, "GB/s", 0.1)),
    ]:
        reached = efficiency(cost, 1, backend)
        assert reached.unit == unit
        np.testing.assert_allclose([reached.rate, reached.share_of_peak], [rate, share])
