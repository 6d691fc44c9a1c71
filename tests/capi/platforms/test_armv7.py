"""What 32 bits cannot hold, and NEON on a CPU that may lack it."""

import re

import onnx.parser
import pytest

import lite
from tests.capi import checks, jobs
from tests.capi.platforms.builds import HERE
from tests.capi.platforms.marks import not_short, only_on
from tests.capi.programs import HERE as CAPI
from tests.support.onnx_models import save
from tools.disassembly import innermost_loops, neon_functions

pytestmark = only_on("armv7")

SOURCE = HERE / "narrow_checks.c"
# In each, x is float[n, 1] and `row` is its transpose.
GRAPHS = {
    "square": "y = Add(x, row)",
    "inner_square": """square = Add(x, row)
        sums = CumSum(square, zero)
        y = ReduceMax(sums)""",
    "two_squares": """square = Add(x, row)
        sums = CumSum(square, zero)
        product = MatMul(square, sums)
        y = ReduceMax(product)""",
    "dot": "y = MatMul(row, x)",
}


@pytest.fixture(scope="module", autouse=True)
def growing_models(models):
    header = '<ir_version: 8, opset_import: ["": 17]> m (float[n, 1] x) => (y) <int64 zero = {0}>'
    for name, text in GRAPHS.items():
        model = onnx.parser.parse_model(f"{header} {{ row = Transpose(x) {text} }}")
        lite.optimize(save(model, models), models / f"{name}.lite")


@pytest.mark.parametrize("name", checks.names_in(SOURCE))
def test_32_bits(name, run_check):
    run_check(SOURCE, name, f"-I{CAPI}")


def test_a_cpu_without_fused_multiply_adds_gets_scalar(build, small_samples):
    samples = small_samples[::20]
    chosen, results = jobs.run(build.command(CAPI / "driver.c", cpu="cortex-a9"), samples)
    assert chosen == "scalar"
    jobs.assert_right(samples, results)


@not_short
def test_gemms_and_depthwise_rows_multiply_whole_vectors(build):
    functions = neon_functions("arm-linux-gnueabihf-objdump", build.prefix)
    for kind in ("::tiles<", "::unrolled_row<"):
        chosen = [code for name, code in functions.items() if kind in name]
        lines = [line for code in chosen for line in code.values()]
        assert not [line for line in lines if re.match(r"v(fma|mla|mul|add)\.f32\ts", line)]
        loops = [loop for code in chosen for loop in innermost_loops(code)]
        assert max(sum(line.startswith("vfma.f32\tq") for line in loop) for loop in loops) >= 8
