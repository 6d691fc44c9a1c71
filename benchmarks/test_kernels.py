"""Microbenchmarks of the host kernels, on one thread: `make bench`."""

import pytest

from lite.kernels import open_backend
from lite.kernels.measure.op_workloads import WORKLOADS
from lite.kernels.measure.roofline import efficiency
from lite.kernels.measure.timing import checked_kernel


@pytest.mark.benchmark(group="host", max_time=0.2)
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda each: f"{each.op_type}: {each.variant}")
def test_kernel(benchmark, workload):
    backend = open_backend("host", threads=1)
    kernel, cost = checked_kernel(workload.call(), backend)
    benchmark(kernel.run)
    if benchmark.stats:
        reached = efficiency(cost, benchmark.stats["median"], backend)
        benchmark.extra_info.update(kernel=kernel.name, **reached._asdict())
