"""The same files on other CPUs, which QEMU emulates, and under valgrind.

`make check-cpus` sets WHOLE_ZOO, and so adds the large models.
"""

import os
from pathlib import Path

import numpy as np
import pytest

from lite import _native
from tests.capi import jobs
from tests.capi.programs import (
    GUARD_PAGES,
    HERE,
    compile_program,
    emulator,
    largest_page,
    options_for,
    valgrind,
)
from tests.support.onnx_models import relative_error
from tools.models import zoo

# The architecture, the CPU and the instruction set that Lite must choose there.
CPUS = [
    ("aarch64", "cortex-a53", "neon"),
    ("aarch64", "max", "neon"),
    ("x86_64", "Nehalem", "scalar"),
    ("x86_64", "Haswell", "avx2"),
]
MODELS = zoo.FLOAT_MODELS if "WHOLE_ZOO" in os.environ else ("ppocr_cls", "silero_vad")


@pytest.fixture(params=[*CPUS, None], ids=lambda cpu: cpu[1] if cpu else "valgrind")
def run_elsewhere(request):
    """Runs samples, and gives each one's outputs for each of its runs."""
    machine, cpu, isa = request.param or (None, None, None)
    if machine == "x86_64" != os.uname().machine:
        pytest.skip("the x86-64 library is not cross-compiled")
    driver = request.getfixturevalue("arm_driver" if machine == "aarch64" else "driver")
    command = [*(emulator(machine, cpu) if machine else valgrind()), driver]

    def run(samples, threads):
        chosen, results = jobs.run(command, samples, threads)
        assert isa in (chosen, None)
        return results

    # valgrind is slow, and `make sanitize` sees most of what it would.
    run.step = 1 if machine or "WHOLE_ZOO" in os.environ else 7
    return run


def test_kernels_and_graphs_match_the_reference(run_elsewhere, small_samples):
    samples = small_samples[:: run_elsewhere.step]
    jobs.assert_right(samples, run_elsewhere(samples, threads=2))


@pytest.mark.parametrize("isa", ["scalar", "neon"])
def test_arm_results_do_not_depend_on_the_threads(isa, arm_driver, small_samples):
    command, samples = [*emulator("aarch64", "cortex-a53"), arm_driver], small_samples[::3]
    chosen, alone = jobs.run(command, samples, 1, isa)
    assert chosen == isa
    jobs.assert_right(samples, alone)
    np.testing.assert_equal(jobs.run(command, samples, 3, isa)[1], alone)


def test_neon_gives_the_bits_of_this_cpu(arm_driver, same_bits_samples):
    isa, results = jobs.run([*emulator("aarch64", "cortex-a53"), arm_driver], same_bits_samples)
    assert isa == "neon"
    jobs.assert_same_bits(same_bits_samples, results)


def test_neon_keeps_within_the_callers_bytes(arm_prefix, small_samples, tmp_path):
    options = [*GUARD_PAGES, *options_for(arm_prefix)]
    driver = compile_program(HERE / "driver.c", tmp_path, options, "aarch64-linux-gnu-")
    samples = small_samples[:: 1 if "WHOLE_ZOO" in os.environ else 5]
    assert jobs.run([*emulator("aarch64", "cortex-a76"), driver], samples)[0] == "neon"


@pytest.mark.zoo
@pytest.mark.parametrize("name", MODELS)
def test_zoo_model_matches_this_cpu(name, run_elsewhere, zoo_sample):
    sample = zoo_sample(name)
    ((outputs,),) = run_elsewhere([sample], threads=2)
    for actual, expected in zip(outputs, sample.expected[0], strict=True):
        assert relative_error(actual, expected) < 1e-4


def test_libraries_load_on_larger_pages(arm_prefix):
    module = Path(_native.__file__)
    assert min(map(largest_page, [module, module.parent / "lib/liblite.so"])) >= 16 << 10
    assert largest_page(arm_prefix / "lib/liblite.so") == 64 << 10
