"""The instructions that only some CPUs add to a set: each is used where it is, and is right.

QEMU runs ARM's. x86_extensions.cc models AVX-VNNI and AMX on a CPU that lacks them.
"""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from lite import _native, ops
from lite.kernels.reference.quantized import to_bfloat16
from lite.ops.quantized import NO_WINDOW, pack_runs
from tests.capi import jobs
from tests.capi.programs import HERE, SANITIZED_BY, compile_program, emulator, output_of
from tests.capi.samples import case_samples
from tests.support.byte_outputs import byte_output_cases
from tests.support.op_cases import Case, cases
from tests.support.tools import ROOT, require_tool


def gemm(rows, depth, columns, arithmetic):
    rng = np.random.default_rng([rows, depth, columns])
    param, scale = ops.QuantizedConvParam(NO_WINDOW, columns, arithmetic), np.float32(1)
    if arithmetic == ops.Arithmetic.BFLOAT16:
        x, weights = (rng.standard_normal(s, "f") for s in [(rows, depth), (1, depth, columns)])
        return Case(param, [x, pack_runs(to_bfloat16(weights)), scale], (1, 2))
    x = rng.integers(0, 256, (rows, depth), np.uint8)
    weights = rng.integers(-128, 128, (1, depth, columns), np.int8)
    operands = [x, pack_runs(weights), scale, weights[0].sum(0, np.int32), np.float32(7)]
    return Case(param, operands, (1, 2, 3, 4))


def winograd_convolution():
    rng = np.random.default_rng(0)
    x, weights = (
        rng.integers(0, 256, (1, 26, 26, 64), np.uint8),
        rng.integers(-128, 128, (1, 576, 48), np.int8),
    )
    slide = ops.Window((3, 3), (1, 1), (1, 1), (0, 0), (0, 0))
    operands = [x, pack_runs(weights), np.float32(1), weights[0].sum(0, np.int32), np.float32(7)]
    return Case(ops.QuantizedConvParam(slide, 48, ops.Arithmetic.INT8), operands, (1, 2, 3, 4))


def products(sample):
    """About as many as its op makes."""
    weights, outputs = sample.case.inputs[1], sample.expected[0][0]
    return weights.size * math.prod(outputs.shape[:-1])


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Random cases, and GEMMs that end at each kind of edge of a tile."""
    shapes = [(1, 70, 17), (6, 4, 1), (7, 13, 40), (19, 64, 24), (35, 134, 33), (81, 90, 70)]
    kinds = ops.Arithmetic.INT8, ops.Arithmetic.BFLOAT16
    chosen = [gemm(*shape, kind) for shape in [*shapes, (9, 5001, 9)] for kind in kinds]
    chosen += [*cases("quantized_conv", 60), *cases("quantized_depthwise_conv", 40)]
    chosen += [*cases("block_dense", 12), *byte_output_cases()]
    folder = tmp_path_factory.mktemp("extended")
    small = [each for each in case_samples("extended", chosen, folder) if products(each) < 1e6]
    return [*small, *case_samples("winograd", [winograd_convolution()], folder)]


@pytest.fixture(scope="module")
def static_arm_driver(arm_prefix, tmp_path_factory):
    """QEMU's log names the functions of such a program."""
    options = [f"-I{arm_prefix}/include", arm_prefix / "lib/liblite.a", "-static", "-lstdc++"]
    folder = tmp_path_factory.mktemp("static")
    return compile_program(HERE / "driver.c", folder, options, "aarch64-linux-gnu-")


DOTS, MATRICES = {"QuadLanes", "group_to_sums"}, {"byte_matrices", "bfloat_matrices", "BfloatLanes"}


@pytest.mark.parametrize(
    ("cpu", "expected"), [("cortex-a53", set()), ("cortex-a76", DOTS), ("max", DOTS | MATRICES)]
)
def test_an_arm_cpu_uses_all_that_it_has(cpu, expected, static_arm_driver, samples, tmp_path):
    command = [*emulator("aarch64", cpu), "-d", "in_asm", "-D", tmp_path / "log", static_arm_driver]
    _, results = jobs.run(command, samples)
    jobs.assert_right(samples, results)
    assert set(re.findall("|".join(DOTS | MATRICES), (tmp_path / "log").read_text())) == expected
    if cpu == "max":
        np.testing.assert_equal(jobs.run(command, samples, threads=3)[1], results)


def test_sums_are_scaled_to_bytes_exactly_on_arm(static_arm_driver, tmp_path):
    chosen = list(case_samples("bytes", byte_output_cases(), tmp_path))
    _, results = jobs.run([*emulator("aarch64", "cortex-a76"), static_arm_driver], chosen)
    np.testing.assert_equal(results, [sample.expected for sample in chosen])


@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a76"])
def test_float16_sums_keep_their_bound_at_any_size(cpu, static_arm_driver, tmp_path):
    rng, chosen = np.random.default_rng(0), []
    for rows, depth, columns in [(7, 203, 21), (30, 64, 48), (3, 5, 3)]:
        sizes = np.geomspace(1e-25, 1e25, rows)[:, None]
        x = (rng.standard_normal((rows, depth)) * sizes).astype("f")
        weights = rng.uniform(-1, 1, (1, depth, columns)).astype("f2")
        x[0], weights[..., 0] = 255.9, 1.999  # The largest sum that there can be.
        x[1, -1] = np.nan
        param = ops.QuantizedConvParam(
            NO_WINDOW, columns, ops.Arithmetic.FLOAT32, allows_float16_sums=True
        )
        chosen.append(Case(param, [x, pack_runs(weights), np.float32(1)], (1, 2)))
    samples = list(case_samples("float16", chosen, tmp_path))
    command = [*emulator("aarch64", cpu), static_arm_driver]
    results = jobs.run(command, samples)[1]
    np.testing.assert_equal(jobs.run(command, samples, threads=3)[1], results)
    for sample, ((y,),) in zip(samples, results, strict=True):
        expected = sample.expected[0][0].astype("d")
        errors = np.linalg.norm(y - expected, axis=1) / np.linalg.norm(expected, axis=1)
        assert np.isnan(y[1]).all()
        # Each of 64 sums may be off by 2^-11 of itself. Those of noise partly cancel.
        low, high = (1e-5, 2**-8) if cpu == "cortex-a76" else (0, 1e-6)
        assert errors[0] < 8 * high and low <= errors[2:].min() and errors[2:].max() < high


@pytest.fixture(scope="module")
def modelled_driver(tmp_path_factory):
    if "avx2" not in _native.available_isas() or SANITIZED_BY:
        pytest.skip("the model needs AVX2, and SIGILL to itself")
    folder = tmp_path_factory.mktemp("modelled")
    compiler = [require_tool("c++"), "-std=c++17", "-O2", f"-I{ROOT}/native"]
    output_of(*compiler, "-c", HERE / "x86_extensions.cc", cwd=folder)
    package = Path(_native.__file__).parent
    options = [f"-I{package}/include", "x86_extensions.o", package / "lib/liblite.a", "-lstdc++"]
    return compile_program(HERE / "driver.c", folder, options)


@pytest.mark.parametrize(
    ("amx", "flag", "opcodes"),
    [("0", "avx_vnni", {"50", "52"}), ("1", "amx_int8", {"49", "4b", "5c", "5e"})],
    ids=["avx-vnni", "amx"],
)
def test_x86_extensions(amx, flag, opcodes, modelled_driver, samples, monkeypatch):
    monkeypatch.setenv("LITE_AMX", amx)
    done = jobs.start([modelled_driver], samples, threads=2)
    jobs.assert_right(samples, jobs.results_of(done, samples)[1])
    met = set(done.stderr.decode().split())
    if flag not in Path("/proc/cpuinfo").read_text().split():
        assert opcodes <= met
    assert amx == "1" or met <= opcodes
