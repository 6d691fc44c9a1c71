"""The integer kernels at the edges of their ranges, against NumPy's integers."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import lite
from lite import ops
from lite.format import header
from lite.ops.quantized import MAX_DEPTH_WITH_ZERO_POINTS, NO_WINDOW, pack_runs
from lite.passes.quantization.snapping import ROUNDER, snapped
from tests.support import byte_outputs
from tests.support.op_cases import Case, cases, floats
from tests.support.single_op import assert_matches, compile_case, expected_of, run_case

RNG = np.random.default_rng(0)


def extremes(low, high, height, width, *rest):
    """Products of a row's sign and a column's, which drive a Winograd point to its ends."""
    signs = RNG.choice([-1, 1], (height, 1, *rest)) * RNG.choice([-1, 1], (1, width, *rest))
    return np.where(signs > 0, high, low)


@pytest.mark.parametrize("dot_products", ["0", "1"])
@pytest.mark.parametrize("excess", [0, 4], ids=["winograd's limit", "past it"])
@pytest.mark.parametrize(
    ("kernel", "image", "limit"),
    [
        ((3, 3), (4, 36), 1824),  # Two rows come out, which suits tiles of 2x2.
        ((3, 3), (14, 18), 1824),
        ((1, 3), (2, 42), 10964),
        ((1, 5), (2, 150), 1644),
        ((5, 1), (299, 1), 1644),
    ],
    ids=str,
)
def test_extreme_sums_are_exact(kernel, image, limit, excess, dot_products, isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", dot_products)
    x = extremes(0, 255, *image, limit + excess).astype(np.uint8)[None]
    x[:, :5, :6] = 255
    weights = extremes(-128, 127, *kernel, limit + excess, 48).astype(np.int8)
    weights[..., 0], weights[..., 1] = -128, 127
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), kernel, (1, 2))
    expected = np.tensordot(windows, weights.astype(float), ((4, 5, 3), (0, 1, 2)))
    matrix = weights.reshape(1, -1, 48)
    operands = [x, pack_runs(matrix), np.float32(1), matrix[0].sum(0, np.int32), np.float32(0)]
    slide = ops.Window(kernel, (1, 1), (1, 1), (0, 0), (0, 0))
    case = Case(ops.QuantizedConvParam(slide, 48, ops.Arithmetic.INT8), operands, (1, 2, 3, 4))
    predictor = lite.load(compile_case(case))
    np.testing.assert_array_equal(predictor.run({"x0": x})["y"], expected.astype("f"))
    if dot_products == "0" and isa.startswith("avx"):
        assert ("winograd" in predictor.placement()[0].kernel) == (not excess)


@pytest.mark.parametrize("dot_products", ["0", "1"])
@pytest.mark.parametrize(
    ("kernel", "image", "inputs"),
    [
        ((3, 3), (14, 18), 1824),
        ((1, 5), (2, 150), 64),
        ((1, 1), (2, 3), MAX_DEPTH_WITH_ZERO_POINTS),
    ],
    ids=str,
)
def test_extreme_zero_points_are_exact(kernel, image, inputs, dot_products, isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", dot_products)
    x = extremes(0, 255, *image, inputs).astype(np.uint8)[None]
    x[:, :3, :3] = 255
    weights = extremes(-128, 127, *kernel, inputs, 20).astype(np.int8)
    weights[..., 0], weights[..., 1] = -128, 127
    points = np.int8([127, -128] * 10)
    meant = weights - points.astype(float)
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), kernel, (1, 2))
    expected = np.tensordot(windows, meant, ((4, 5, 3), (0, 1, 2)))
    sums, packed = meant.sum((0, 1, 2)).astype(np.int32), pack_runs(weights.reshape(1, -1, 20))
    slide = ops.Window(kernel, (1, 1), (1, 1), (0, 0), (0, 0))
    param = ops.QuantizedConvParam(slide, 20, ops.Arithmetic.INT8, has_weight_zero_points=True)
    case = Case(param, [x, packed, np.float32(1), sums, np.float32(0), points], (1, 2, 3, 4, 5))
    np.testing.assert_array_equal(run_case(case), expected.astype("f"))
    assert header.FIELDS.unpack_from(compile_case(case))[1] == 2


@pytest.mark.parametrize("zero_point", [0, 131, 7.5])
@pytest.mark.parametrize("scale", [1, 0.1, 1 / 255, 0.0471, 3e-36, 1e35, -0.3])
def test_quantizing_rounds_the_true_quotient_next_to_every_tie(scale, zero_point, isa):
    scale, zero_point = np.float32(scale), np.float32(zero_point)
    ties = (np.arange(-260, 260, dtype="f") + np.float32(0.5)) * scale
    near = (ties.view(np.int32)[:, None] + np.arange(-20, 21, dtype=np.int32)).view("f").ravel()
    far = np.array([np.inf, -np.inf, 3e38, -3e38, -2e7, 5e6, 0], "f")
    with np.errstate(over="ignore"):  # Quotients at which adding a rounder changes the sign.
        far = np.append(far, np.float32([-(2**22), -12582912, -12582999, -(2**25), 2**31]) * scale)
    # Each is alone among numbers that are far from a tie, so that it takes no neighbour's route.
    x = np.zeros((near.size + far.size, 64), "f")
    x[np.arange(len(x)), np.arange(len(x)) % 64] = np.concatenate([near, far])
    param = ops.ElementwiseParam((ops.Step(ops.Fn.QUANTIZE, (0, 1, 2), ops.DType.UINT8),))
    with np.errstate(over="ignore"):
        expected = np.rint(np.clip(np.rint(x / scale) + zero_point, 0, 255))
    np.testing.assert_array_equal(run_case(Case(param, [x, scale, zero_point])), expected)


def byte_function(fn, x):
    """`fn` between quantized values, where the byte 100 stands for zero."""
    steps = (
        ops.Step(ops.Fn.DEQUANTIZE, (1, 0, 2)),
        ops.Step(fn, (3,)),
        ops.Step(ops.Fn.QUANTIZE, (4, 0, 2), ops.DType.UINT8),
    )
    return Case(ops.ElementwiseParam(steps), [np.float32(1 / 64), x, np.float32(100)])


@pytest.mark.parametrize("fn", [ops.Fn.HARD_SWISH, ops.Fn.SIN, ops.Fn.NEG], ids=str)
def test_a_table_gives_what_its_program_does(fn, isa):
    """A few bytes are computed, and many are looked up."""
    table = run_case(byte_function(fn, np.arange(256, dtype=np.uint8)))
    x = RNG.integers(0, 256, (3, 47, 29), np.uint8)
    np.testing.assert_array_equal(run_case(byte_function(fn, x)), table[x])


def test_only_a_byte_that_is_there_can_make_a_nan():
    x = RNG.integers(100, 256, 5000, np.uint8)
    case = byte_function(ops.Fn.SQRT, x)
    assert_matches(run_case(case), expected_of(case), case)
    x[77] = 99
    with pytest.raises(lite.LiteError, match="cannot quantize a NaN"):
        run_case(byte_function(ops.Fn.SQRT, x))


@pytest.mark.parametrize("last_pair", [(64, 64), (-128, 0), (127, 2), (-1, -128)], ids=str)
def test_byte_products_never_saturate(last_pair, isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    pairs = RNG.permutation(np.repeat([(127, 1), (-64, -64), (-128, 127)], 4000, 0))
    pairs[-1] = last_pair
    matrix = pairs.reshape(48, 500).T[None].astype(np.int8)
    x = np.full((7, 500), 255, np.uint8)
    x[1:] = RNG.choice(np.uint8([0, 255]), (6, 500))
    operands = [x, pack_runs(matrix), np.float32(1), matrix[0].sum(0, np.int32), np.float32(0)]
    case = Case(ops.QuantizedConvParam(NO_WINDOW, 48, ops.Arithmetic.INT8), operands, (1, 2, 3, 4))
    predictor = lite.load(compile_case(case))
    np.testing.assert_array_equal(predictor.run({"x0": x})["y"], x.astype(int) @ matrix[0])
    is_small = abs(sum(last_pair)) <= 128 and isa.startswith("avx")
    assert predictor.placement()[0].kernel.startswith("int8_pairs") == is_small


@pytest.mark.parametrize("dot_products", ["0", "1"])
def test_sums_are_scaled_to_bytes_exactly(dot_products, isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", dot_products)
    for case in byte_outputs.byte_output_cases():
        np.testing.assert_array_equal(run_case(case), expected_of(case))


@pytest.mark.parametrize("zero_point", [0, 97])
@pytest.mark.parametrize(
    ("shape", "columns", "slide"),
    [
        ((1, 7, 7, 512), 64, ((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))),
        ((3, 5, 4, 36), 128, ((3, 3), (1, 1), (2, 2), (2, 2), (2, 2))),
        ((1, 41, 30, 32), 64, ((3, 3), (2, 2), (1, 1), (0, 1), (1, 0))),
        ((2, 9, 11, 40), 192, ((4, 8), (1, 1), (1, 1), (5, 3), (1, 9))),
        ((1, 1, 433, 64), 64, ((1, 7), (1, 2), (1, 3), (0, 9), (0, 9))),
        ((25, 1, 1, 32), 64, ((2, 2), (2, 2), (1, 1), (1, 0), (0, 1))),
    ],
    ids=str,
)
def test_windows_that_are_read_in_place_give_exact_bytes(shape, columns, slide, zero_point, isa):
    """With a zero point of 0, tiles along the edges leave out their padded taps."""
    case = byte_outputs.conv(RNG, shape, columns, ops.Window(*slide), zero_point)
    for threads in 1, 3:
        predictor = lite.load(compile_case(case), threads=threads)
        np.testing.assert_array_equal(predictor.run({"x0": case.inputs[0]})["y"], expected_of(case))
    dense = lite.load(compile_case(byte_outputs.dense(RNG, 4, 16, 16)))
    if dense.placement()[0].kernel.startswith("int8_dot/avx"):
        assert predictor.placement()[0].kernel.startswith("int8_indirect")


@pytest.mark.parametrize("snaps", [False, True], ids=["any factors", "snapped"])
def test_sums_that_are_not_converted_give_the_same_bytes(snaps, isa):
    """The bytes are those of the floats, which are made from converted sums."""
    for case in byte_outputs.dense(RNG, 3000, 24, 96), byte_outputs.depthwise(RNG, 700, 96, 1, 1):
        factors = RNG.uniform(1e-3, 4e-3, 96).astype("f"), RNG.uniform(0, 255, 96).astype("f")
        case = byte_outputs.with_factors(case, *(snapped(*factors) if snaps else factors))
        unrounded = Case(replace(case.param, dtype=ops.DType.FLOAT32), case.inputs, case.constants)
        np.testing.assert_array_equal(run_case(case), np.rint(run_case(unrounded)).clip(0, 255))


def test_snapped_factors_are_near_and_take_the_rounder_off_exactly():
    scales = (RNG.choice([-1, 1], 4000) * 10 ** RNG.uniform(-12, -0.1, 4000)).astype("f")
    biases = RNG.uniform(-300, 500, 4000).astype("f")
    new_scales, new_biases = snapped(scales, biases)
    products = ROUNDER * new_scales
    for exact in new_scales, new_biases, products, new_biases - products:
        np.testing.assert_array_equal(exact.astype("f"), exact)
    np.testing.assert_allclose(new_scales, scales, 2**-22, 2**-38)
    assert np.all(abs(new_biases - biases) < 0.76 * abs(scales) + 2**-14)
    again = snapped(new_scales.astype("f"), new_biases.astype("f"))
    np.testing.assert_array_equal(again, (new_scales, new_biases))


def test_sums_in_shorts_take_in_every_end_of_the_depth(isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    for depth in range(64, 97):
        case = byte_outputs.dense(RNG, depth - 53, depth, 50, spread=20)
        np.testing.assert_array_equal(run_case(case), expected_of(case))


@pytest.mark.parametrize("factors", [(np.nan, 0), (1 / 256, np.nan)], ids=["scale", "bias"])
def test_a_factor_that_is_nan_makes_no_byte(factors, isa):
    for case in (
        byte_outputs.dense(RNG, 12, 40, 32, factors),
        byte_outputs.depthwise(RNG, 5, 32, 1, 1, factors),
    ):
        with pytest.raises(lite.LiteError, match="cannot quantize a NaN"):
            run_case(case)


@pytest.mark.parametrize("column", [0, 63, 64, 95, 96, 114])
@pytest.mark.parametrize("rows", [3, 29])
def test_a_nan_makes_no_byte_in_any_width_of_strip(rows, column, isa):
    case, residual = byte_outputs.dense(RNG, rows, 20, 115), floats(RNG, rows, 115)
    residual[0, ::7] = np.inf
    param = replace(case.param, epilogue=_steps(ops.Fn.ADD, ops.Fn.ADD))
    case = Case(param, [*case.inputs, residual], case.constants)
    assert_matches(run_case(case), expected_of(case), case)
    residual[-1, column] = np.nan
    with pytest.raises(lite.LiteError, match="cannot quantize a NaN"):
        run_case(case)


@pytest.mark.parametrize("activation", [ops.Fn.HARD_SWISH, ops.Fn.GELU], ids=str)
@pytest.mark.parametrize("shape", [(), (115,), (29, 1), (29, 115)], ids=str)
@pytest.mark.parametrize("last", ["MUL ADD", "MUL", "ADD", "ADD MUL"])
def test_activations_are_scaled_and_shifted_to_bytes(last, shape, activation, isa):
    case = byte_outputs.dense(RNG, 29, 20, 115)
    case = byte_outputs.with_factors(case, case.inputs[2] / 32, RNG.uniform(-2, 2, 115))
    fns = [ops.Fn[name] for name in last.split()]
    extras = [np.asarray(RNG.uniform(3, 30, shape), "f") for _ in fns]
    first = 2 + len(extras)
    steps = [ops.Step(ops.Fn.ADD, (0, 1)), ops.Step(activation, (first,))]
    steps += [ops.Step(fn, (first + 1 + i, 2 + i)) for i, fn in enumerate(fns)]
    case = Case(replace(case.param, epilogue=tuple(steps)), [*case.inputs, *extras], case.constants)
    assert_matches(run_case(case), expected_of(case), case)


def test_small_pairs_match_reference(isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    for case in cases("quantized_conv", 40):
        if not case.param.arithmetic.traits.is_integer:
            continue
        x, weights, scales, sums, *others = case.inputs
        lost = (weights - weights // 2).sum((2, 4), np.int32).reshape(len(weights), -1)
        sums = sums - lost[:, : len(sums) // len(weights)].ravel()
        halved = Case(case.param, [x, weights // 2, scales, sums, *others], case.constants)
        assert_matches(run_case(halved), expected_of(halved), halved)


@pytest.mark.parametrize("op_name", ["quantized_conv", "quantized_depthwise_conv"])
def test_kernels_for_cpus_without_dot_products(op_name, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    for case in cases(op_name, 30):
        assert_matches(run_case(case), expected_of(case), case)


def test_a_row_that_is_not_finite_gives_nan_and_spoils_no_other(isa):
    x = floats(RNG, 6, 37)
    x[1, 36], x[2, 0], x[3, 9], x[4] = np.nan, np.inf, -np.inf, 0
    weights = RNG.integers(-127, 128, (1, 37, 20), np.int8)
    operands = [x, pack_runs(weights), np.float32(0.01), weights[0].sum(0, np.int32)]
    y = run_case(Case(ops.QuantizedConvParam(NO_WINDOW, 20, ops.Arithmetic.INT8_DYNAMIC), operands))
    assert np.isnan(y[1:4]).all()
    np.testing.assert_allclose(y[[0, 4, 5]], x[[0, 4, 5]] @ weights[0] / 100, atol=0.15)


@pytest.mark.parametrize("zero_point", [0, 131])
@pytest.mark.parametrize("stretches", [1, 2, 4, 8])
def test_sums_in_shorts_are_exact_on_both_sides_of_their_limit(
    stretches, zero_point, isa, monkeypatch
):
    """One row of each block matches the weights for a chain, and so meets the bound."""
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    depth, length, block = 16 * 43 + 8, 16 * stretches, 72
    # The sums pass 2^15 at a height of 64.
    heights = np.array([1, 32, 48, *range(56, 68), 96, 124])
    peak = 64 // stretches
    matrix = RNG.integers(-3, 4, (1, depth, 50)).astype(np.int8)
    x = zero_point + RNG.integers(0, 3, (block * len(heights), depth))
    matrix[0, 256 : 256 + length] = np.resize([peak, -peak, peak // 2], 50)
    loud = block * np.arange(len(heights)) + RNG.integers(0, block, len(heights))
    x[loud, 256 : 256 + length] = zero_point + heights[:, None]
    x[7::96, 640:656] = 255  # Beside these weights even one stretch is too much.
    matrix[0, 640:656, 20], matrix[0, 640:656, 40] = 64, 17
    x = x.astype(np.uint8)
    operands = [
        x,
        pack_runs(matrix),
        np.float32(1),
        matrix[0].sum(0, np.int32),
        np.float32(zero_point),
    ]
    case = Case(ops.QuantizedConvParam(NO_WINDOW, 50, ops.Arithmetic.INT8), operands, (1, 2, 3, 4))
    np.testing.assert_array_equal(run_case(case), (x - float(zero_point)) @ matrix[0])


@pytest.mark.parametrize("arithmetic", [ops.Arithmetic.INT8, ops.Arithmetic.INT8_DYNAMIC], ids=str)
def test_small_weights_in_groups_match_reference(arithmetic, isa, monkeypatch):
    monkeypatch.setenv("LITE_DOT_PRODUCTS", "0")
    matrices = RNG.integers(-9, 10, (2, 9 * 22, 70), np.int8)
    operands = [floats(RNG, 1, 15, 14, 44), pack_runs(matrices), np.float32(1 / 64)]
    operands.append(matrices.sum(1, np.int32).reshape(-1))
    if arithmetic == ops.Arithmetic.INT8:
        operands = [RNG.integers(0, 256, (1, 15, 14, 44), np.uint8), *operands[1:], np.float32(99)]
    slide = ops.Window((3, 3), (2, 1), (1, 1), (1, 1), (1, 1))
    case = Case(ops.QuantizedConvParam(slide, 140, arithmetic, 2), operands, (1, 2, 3))
    assert_matches(run_case(case), expected_of(case), case)


@pytest.mark.parametrize("dtype", ["f2", "i1"])
@pytest.mark.parametrize(
    ("kernel", "image", "inputs"),
    [
        ((3, 3), (8, 7), 201),
        ((3, 3), (14, 13), 108),
        ((3, 3), (30, 27), 33),
        ((1, 5), (9, 90), 150),
    ],
    ids=str,
)
def test_narrow_weights_are_widened_for_winograd(kernel, image, inputs, dtype, isa):
    matrix = RNG.uniform(-100, 100, (1, np.prod(kernel) * inputs, 100)).astype(dtype)
    scales, bias = RNG.uniform(1e-4, 4e-4, (2, 100)).astype("f")
    slide = ops.Window(kernel, (1, 1), (1, 1), *[(kernel[0] // 2, kernel[1] // 2)] * 2)
    steps = ops.Step(ops.Fn.ADD, (0, 1)), ops.Step(ops.Fn.TANH, (2,))
    param = ops.QuantizedConvParam(slide, 100, ops.Arithmetic.FLOAT32, epilogue=steps)
    case = Case(param, [floats(RNG, 1, *image, inputs), pack_runs(matrix), scales, bias], (1, 2, 3))
    alone, shared = (lite.load(compile_case(case), threads=threads) for threads in (1, 3))
    y = alone.run({"x0": case.inputs[0]})["y"]
    assert alone.placement()[0].kernel.startswith("widening_winograd")
    assert_matches(y, expected_of(case), case)
    np.testing.assert_array_equal(shared.run({"x0": case.inputs[0]})["y"], y)


def _steps(*fns):
    """Each takes the last one's result and the next operand, or for a clip the next two."""
    count = 1 + len(fns) + fns.count(ops.Fn.CLIP)
    others = iter(range(1, count))
    return tuple(
        ops.Step(fn, (count + i - 1 if i else 0, *islice(others, 1 + (fn == ops.Fn.CLIP))))
        for i, fn in enumerate(fns)
    )


@pytest.mark.parametrize("arithmetic", list(ops.Arithmetic), ids=str)
@pytest.mark.parametrize(
    "parts",
    ["", "bias", "bias whole", "bias whole clip", "scale bias whole", "whole scale bias whole"],
)
def test_tiles_that_finish_their_own_floats_give_the_bits_of_a_short_gemm(parts, arithmetic, isa):
    rows, depth, columns = 83, 452, 149
    x, matrix = floats(RNG, rows, depth), RNG.integers(-127, 128, (1, depth, columns), np.int8)
    constants = [pack_runs(matrix), RNG.uniform(1e-4, 4e-4, columns).astype("f")]
    if arithmetic == ops.Arithmetic.BFLOAT16:
        constants[0] = pack_runs((matrix.astype("f").view(np.uint32) >> 16).astype(np.uint16))
    if arithmetic.traits.is_integer:
        constants.append(matrix[0].sum(0, np.int32))
    if arithmetic == ops.Arithmetic.INT8:
        x = RNG.integers(0, 256, x.shape, np.uint8)
        constants.append(np.float32(131))
    fns, extras = [], []
    for part in parts.split():
        fns.append({"scale": ops.Fn.MUL, "clip": ops.Fn.CLIP}.get(part, ops.Fn.ADD))
        shape = (rows, columns) if part == "whole" else (columns,)
        extras += np.float32([-0.5, 1]).flat if part == "clip" else [floats(RNG, *shape)]
    param = ops.QuantizedConvParam(NO_WINDOW, columns, arithmetic, epilogue=_steps(*fns))

    def case_of(some):
        own = [extra[some] if extra.ndim == 2 else extra for extra in extras]
        return Case(param, [x[some], *constants, *own], tuple(range(1, 1 + len(constants))))

    case = case_of(slice(None))
    y = run_case(case, threads=1)
    assert_matches(y, expected_of(case), case)
    for row in 0, 5, 47, rows - 2:
        np.testing.assert_array_equal(run_case(case_of(slice(row, row + 2))), y[row : row + 2])


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
@pytest.mark.parametrize("rows", [7, 13, 150])
def test_weights_that_are_widened_in_pieces_give_the_bits_of_a_lone_row(rows, dtype, isa):
    matrix = RNG.uniform(-100, 100, (1, 901, 150)).astype(dtype)
    constants = [pack_runs(matrix), RNG.uniform(1e-4, 4e-4, 150).astype("f")]
    param = ops.QuantizedConvParam(ops.Window((), (), (), (), ()), 150, ops.Arithmetic.FLOAT32)
    x = floats(RNG, rows, 901)
    case = Case(param, [x, *constants], (1, 2))
    y = run_case(case, threads=1)
    assert_matches(y, expected_of(case), case)
    for row in 0, rows - 1:
        lone = run_case(Case(param, [x[row : row + 1], *constants], (1, 2)))
        np.testing.assert_array_equal(lone[0], y[row])
