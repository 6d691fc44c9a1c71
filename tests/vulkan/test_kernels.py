"""Each kernel against `reference`."""

import json
import re

import numpy as np
import pytest

import lite
from lite import LiteError, ops
from lite.cli.main import main
from lite.kernels import open_backend
from lite.ops import DType, Fn, Step
from lite.verification.conformance.kernels import check_kernel
from lite.verification.conformance.life_cycle import CHECKS, check_life_cycle
from tests.support.op_cases import Case, any_array, cases, floats, weights
from tests.support.single_op import assert_matches, compile_case, expected_of, run_case
from tests.support.tools import ROOT

SOURCE = ROOT / "native/backends/vulkan"
OPS = re.findall(r"X\((\w+)\)", (SOURCE / "kernels/table.h").read_text())
EDGES = np.float32([0, -0.0, 1, -1, 0.5, -2.5, 1e-4, -1e-9, 1e-30, 30, -30, 100, -100, 1e30, -1e30])
EDGES = np.append(EDGES, np.float32([np.inf, -np.inf, np.nan]))
INTEGER_CASES = [
    case
    for case in cases("quantized_conv", 90)
    if case.param.dtype == DType.UINT8 and case.inputs[0].size * case.inputs[1].size < 2e8
]
rng = np.random.default_rng(0)


def check(case, vulkan):
    assert_matches(run_case(case, targets=vulkan), expected_of(case), case)


def one_step(fn, *operands, dtype=DType.FLOAT32):
    step = Step(fn, tuple(range(len(operands))), dtype)
    return Case(ops.ElementwiseParam((step,)), list(operands))


@pytest.mark.parametrize("op_type", OPS)
def test_it_conforms(op_type, vulkan, whole_zoo):
    outcome = check_kernel(op_type, vulkan, 30 if whole_zoo else 2 + 3 * (op_type != "conv_chain"))
    assert outcome.passed and not outcome.failures


def test_it_conforms_on_the_least_device(probe, whole_zoo):
    with probe.setting("is_least"), probe.counting() as counts:
        least = open_backend("vulkan")
        outcomes = [check_life_cycle(name, least) for name in CHECKS]
        outcomes += [check_kernel(op, least, 3) for op in (OPS if whole_zoo else ["attention"])]
        check(Case(ops.SoftmaxParam(1), [floats(rng, 2, 999)]), least)
        check(INTEGER_CASES[0], least)
    assert [each.failures for each in outcomes if each.failures] == []
    assert counts["copies"] > 0 and counts["subgroup_shaders"] == counts["dot_shaders"] == 0


def test_subgroups_and_dot_products_are_used_where_there_are_some(probe):
    backend = open_backend("vulkan")
    with probe.counting() as counts:
        check(Case(ops.SoftmaxParam(1), [floats(rng, 2, 999)]), backend)
        check(INTEGER_CASES[0], backend)
    if "llvmpipe" in backend.description:
        assert counts["subgroup_shaders"] == counts["dot_shaders"] == 1


def test_integer_layers_are_exact(vulkan, whole_zoo):
    for case in INTEGER_CASES[: 30 if whole_zoo else 6]:
        check(case, vulkan)


def test_quantizing_a_nan_is_an_error(vulkan):
    x, scale, zero_point = np.float32([0.24, 0.25, 0.75, -9, 1e9]), np.float32(0.5), np.float32(3)
    case = one_step(Fn.QUANTIZE, x, np.array(scale), np.array(zero_point), dtype=DType.UINT8)
    check(case, vulkan)
    x[4] = np.nan
    with pytest.raises(LiteError, match="cannot quantize a NaN"):
        run_case(case, targets=vulkan)
    layer = next(each for each in INTEGER_CASES if each.param.epilogue)
    spoiled = [*layer.inputs[:2], np.full_like(layer.inputs[2], np.nan), *layer.inputs[3:]]
    with pytest.raises(LiteError, match="cannot quantize a NaN"):
        run_case(Case(layer.param, spoiled, layer.constants), targets=vulkan)


UNARY = "NEG ABS SIGN FLOOR CEIL ROUND SQRT EXP LOG LOG1P EXPM1 TANH ERF SIGMOID SOFTPLUS SILU"


@pytest.mark.parametrize("name", [*UNARY.split(), "HARD_SWISH", "GELU", "GELU_TANH"])
def test_a_function_is_right_to_its_edges(name, vulkan):
    sizes = np.float32(10 ** rng.uniform(-6, 1.2, 3000))
    case = one_step(Fn[name], np.concatenate([EDGES, sizes, -sizes, 1 + sizes]))
    # These three are near zero through a difference, where only their absolute error is small.
    floor = 1e-6 if name.startswith(("GELU", "HARD")) else 1e-37
    np.testing.assert_allclose(run_case(case, targets=vulkan), expected_of(case), 1e-5, floor)


@pytest.mark.parametrize("name", ["DIV", "MIN", "MAX", "PRELU", "EQUAL", "LESS", "LESS_EQUAL"])
def test_a_pair_is_right_at_its_edges(name, vulkan):
    fn = Fn[name]
    case = one_step(fn, EDGES[:, None], EDGES, dtype=fn.traits.gives or DType.FLOAT32)
    np.testing.assert_allclose(run_case(case, targets=vulkan), expected_of(case), 1e-6, 1e-37)


def test_integers_have_all_64_bits(vulkan):
    a, b = rng.integers(-(2**63), 2**63, (2, 500)) >> rng.integers(0, 64, (2, 500))
    a[:3] = -(2**63), 2**40 + 2**16 + 1, 2**32 - 1
    wide = DType.INT64
    steps = [Step(Fn.MUL, (0, 1), wide), Step(Fn.SUB, (2, 0), wide), Step(Fn.ABS, (3,), wide)]
    steps += [Step(Fn.MIN, (0, 1), wide), Step(Fn.MAX, (0, 1), wide)]
    steps += [Step(Fn.CLIP, (4, 5, 6), wide), Step(Fn.BIT_XOR, (7, 4), wide)]
    check(Case(ops.ElementwiseParam(tuple(steps)), [a, b]), vulkan)
    for dtype in (DType.FLOAT32, DType.INT32, DType.INT8, DType.BOOL):
        case = one_step(Fn.CAST, a, dtype=dtype)
        np.testing.assert_array_equal(run_case(case, targets=vulkan), expected_of(case))


def test_more_operands_than_buffers_stay_one_dispatch(vulkan):
    operands = [floats(rng, *shape) for shape in [(5, 12), (12,), (5, 1), ()] * 4]
    steps = [Step(Fn.ADD, (i + 1, 15 + i if i else 0)) for i in range(15)]
    case = Case(ops.ElementwiseParam(tuple(steps)), operands)
    predictor = lite.load(compile_case(case), targets=vulkan)
    (result,) = predictor.run({f"x{i}": x for i, x in enumerate(operands)}).values()
    assert_matches(result, expected_of(case), case)
    counts = predictor.contexts[0].counters()
    assert (counts["dispatches"], counts["copies"]) == (1, 14)


WIDE = ops.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
LARGE_CASES = {
    "wide tiles": Case(
        ops.ConvParam(WIDE, 30), [floats(rng, 1, 47, 45, 8), weights(rng, 1, 72, 30)], (1,)
    ),
    "a shared depth": Case(ops.DenseParam(9), [floats(rng, 2, 4000), weights(rng, 4000, 9)], (1,)),
    "a sum in parts": Case(ops.ReduceParam(ops.ReduceKind.MEAN, (1,)), [floats(rng, 2, 300_001)]),
    "a pool in parts": Case(ops.ReduceParam(ops.ReduceKind.MAX, (0,)), [floats(rng, 20_000, 5)]),
    "many parts": Case(ops.ConcatParam(1), [floats(rng, 3, n % 5) for n in range(19)]),
    "many workgroups": Case(ops.TransposeParam((1, 0)), [floats(rng, 2051, 2049)]),
    "wide heads": Case(
        ops.AttentionParam((1,) * 4), [floats(rng, 1, 2, 9, n) / 4 for n in (16, 16, 150)]
    ),
}


@pytest.mark.parametrize("name", LARGE_CASES)
def test_a_path_for_large_sizes(name, vulkan):
    check(LARGE_CASES[name], vulkan)


@pytest.mark.parametrize("zero_nan", [False, True])
def test_attention_passes_over_masked_blocks(zero_nan, vulkan):
    q, k, v = (floats(rng, 1, 1, tokens, 8) for tokens in (4, 70, 70))
    mask = np.zeros((4, 70), "f")
    mask[0, :40], mask[1], mask[2, 50] = -np.inf, -np.inf, np.inf
    param = ops.AttentionParam((1,) * 4, (Step(Fn.ADD, (0, 1)),), zero_nan)
    check(Case(param, [q, k, v, mask]), vulkan)


X = floats(rng, 5)
DECLINED = {
    "a sine": one_step(Fn.SIN, X),
    "a float's cast to an integer": one_step(Fn.CAST, X, dtype=DType.INT32),
    "an integer's quotient": one_step(Fn.DIV, np.int32([7]), np.int32([2]), dtype=DType.INT32),
    "a quotient's floor": Case(
        ops.ElementwiseParam((Step(Fn.DIV, (0, 1)), Step(Fn.FLOOR, (2,)))), [X, X]
    ),
    "float64": one_step(Fn.NEG, any_array(rng, (3,), DType.FLOAT64), dtype=DType.FLOAT64),
    "a running sum": Case(ops.CumulateParam(0, False), [X]),
}


@pytest.mark.parametrize("name", DECLINED)
def test_what_it_cannot_do_goes_to_host(name, vulkan):
    predictor = lite.load(compile_case(DECLINED[name]), targets=[vulkan, "host"])
    assert {row.target for row in predictor.placement()} == {"host"}
    with pytest.raises(LiteError, match="no kernel on vulkan"):
        lite.load(compile_case(DECLINED[name]), targets=vulkan)


def test_a_loop_that_the_driver_would_cut_short_is_refused(vulkan):
    case = Case(ops.ReduceParam(ops.ReduceKind.ARG_MAX, (0,)), [np.arange(70_000, dtype="f")])
    if "llvmpipe" in vulkan.description:
        with pytest.raises(LiteError, match="would cut a loop"):
            run_case(case, targets=vulkan)
    else:
        check(case, vulkan)


def test_the_commands_take_the_target(capfd):
    bench = ["kernels", "--bench", "dense", "--shape", "8,64", "--targets", "vulkan", "--json"]
    assert main([*bench, "--warmup", "1", "--repeats", "2"]) == 0
    results = json.loads(capfd.readouterr().out)["results"]
    assert {(each["target"], each["kernel"]) for each in results} == {("vulkan", "tiled_gemm")}
    assert main(["conform", "vulkan", "--ops", "gather", "--cases", "2"]) == 0


def test_it_includes_only_the_public_headers():
    public = {path.name for path in (ROOT / "native/include").iterdir()}
    for path in [*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cc")]:
        for opener, name in re.findall(r'#include (["<])([^">]+)', path.read_text()):
            if opener == '"':
                is_own = (SOURCE / name).is_file() or name in ("lite_vulkan.h", "shaders.h")
                assert is_own and ".." not in name, (path, name)
            else:
                assert "." not in name or name in {*public, "vulkan/vulkan.h"}, (path, name)
