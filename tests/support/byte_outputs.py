"""Integer layers that only scale their sums to bytes, which kernels may do in their registers.

Scales are powers of two and biases are halves, so there is one right answer, with many ties.
"""

import numpy as np

from lite import ops
from lite.ops.quantized import NO_WINDOW, pack_depthwise, pack_runs
from tests.support.op_cases import Case

BIAS = (ops.Step(ops.Fn.ADD, (0, 1)),)
_ZERO_POINTS = (0, 97, 255)
# These take results past int16 and past int32, where a short cut would wrap.
_LARGE_FACTORS = [(0.25, 0), (-4.0, 0), (2.0**20, 0), (2.0**-8, 2.0**16), (2.0**-8, 2.0**40)]


def _case(rng, param, x, zero_point, packed, weights, large):
    step = 2.0 ** np.rint(-np.log2(100 * len(weights) ** 0.5))
    scales = (step * rng.choice([-1, 0.5, 1, 2], param.channels)).astype("f")
    biases = rng.integers(0, 512, param.channels).astype("f") / 2
    if large:
        scales[5], biases[5] = large
    operands = [x, packed, scales, weights.sum(0, np.int32), np.float32(zero_point), biases]
    return Case(param, operands, (1, 2, 3, 4, 5))


def dense(rng, rows, depth, columns, large=None, spread=256):
    """Its pairs of weights are small, and its inputs lie within `spread` of the zero point."""
    zero_point = rng.choice(_ZERO_POINTS)
    low, high = max(zero_point - spread, 0), min(zero_point + spread, 256)
    x = rng.integers(low, high, (rows, depth), np.uint8)
    weights = rng.integers(-64, 65, (depth, columns), np.int8)
    param = ops.QuantizedConvParam(
        NO_WINDOW, columns, ops.Arithmetic.INT8, dtype=ops.DType.UINT8, epilogue=BIAS
    )
    return _case(rng, param, x, zero_point, pack_runs(weights[None]), weights, large)


def conv(rng, shape, columns, slide, zero_point):
    x = rng.integers(0, 256, shape, np.uint8)
    weights = rng.integers(-128, 128, (np.prod(slide.kernel) * shape[3], columns), np.int8)
    param = ops.QuantizedConvParam(
        slide, columns, ops.Arithmetic.INT8, dtype=ops.DType.UINT8, epilogue=BIAS
    )
    return _case(rng, param, x, zero_point, pack_runs(weights[None]), weights, None)


def depthwise(rng, width, channels, stride, pad, large=None, height=4, batch=1):
    x = rng.integers(0, 256, (batch, height, width, channels), np.uint8)
    taps = rng.integers(-128, 128, (9, channels), np.int8)
    x[:, :3, :3, :8], taps[:, :8:2], taps[:, 1:8:2] = 255, 127, -128
    slide = ops.Window((3, 3), (stride, stride), (1, 1), (1, pad), (1, 1))
    param = ops.QuantizedDepthwiseConvParam(slide, channels, dtype=ops.DType.UINT8, epilogue=BIAS)
    return _case(rng, param, x, rng.choice(_ZERO_POINTS), pack_depthwise(taps, slide), taps, large)


def with_factors(case, scales, biases):
    x, packed, _, sums, zero_point, _ = case.inputs
    factors = np.asarray(scales, "f"), np.asarray(biases, "f")
    return Case(case.param, [x, packed, factors[0], sums, zero_point, factors[1]], case.constants)


def byte_output_cases():
    rng = np.random.default_rng(0)
    for shape in [(4, 16, 16), (5, 27, 32), (11, 24, 24), (49, 68, 83), (150, 32, 144), (9, 4, 7)]:
        yield dense(rng, *shape)
    # AVX-512 has strips of three vectors, and tiles of twelve rows for two.
    for rows, columns in [(97, 80), (103, 96), (305, 24), (12, 17), (31, 160)]:
        yield dense(rng, rows, 12, columns)
    for rows, columns in [(1, 64), (2, 129), (3, 40), (7, 111), (10, 17)]:
        yield dense(rng, rows, 20, columns)
    # Such quiet inputs are summed in shorts, in tiles of five rows and of six.
    for rows, depth, columns in [(13, 64, 48), (19, 84, 70), (49, 160, 64), (75, 112, 50)]:
        yield dense(rng, rows, depth, columns, spread=40)
    for stride in (1, 2):
        for width, channels, pad in [(2, 32, 1), (7, 48, 1), (9, 72, 0), (135, 32, 2), (6, 37, 1)]:
            yield depthwise(rng, width, channels, stride, pad)
        # AVX-512 takes 64 channels at a time.
        for width, channels, pad in [(1, 64, 1), (7, 144, 1), (135, 96, 2), (6, 133, 0)]:
            yield depthwise(rng, width + 1, channels, stride, pad)
        # Half a group takes two rows at once, and a last group may start within a panel.
        for height, channels in [(1, 32), (5, 40), (3, 60), (6, 100), (9, 120), (55, 20), (51, 96)]:
            yield depthwise(rng, 4, channels, stride, 1, height=height, batch=3)
    # With VNNI these windows are read in place, and those along an edge skip its padding.
    yield conv(rng, (1, 13, 13, 32), 64, ops.Window((3, 3), (2, 2), (1, 1), (1, 1), (1, 1)), 0)
    # A bias with so fine a part cannot take a rounder's product off, so the sums must be converted.
    for case in dense(rng, 23, 28, 80), *(depthwise(rng, 9, 96, stride, 1) for stride in (1, 2)):
        yield with_factors(case, case.inputs[2], case.inputs[5] + 2.0**-14)
    # Sums of over 2^22 in size cannot ride on the bits of a float.
    for depth in 124, 128, 132:
        x, weights = np.full((12, depth), 255, np.uint8), np.full((depth, 64), -128, np.int8)
        x[1::2, 0], weights[:, 1::2] = 0, 127
        case = _case(rng, dense(rng, 1, 4, 64).param, x, 0, pack_runs(weights[None]), weights, None)
        yield with_factors(case, np.full(64, 2.0**-15), np.resize([200, 0], 64))
    for large in _LARGE_FACTORS:
        yield dense(rng, 12, 40, 32, large)
        yield dense(rng, 14, 64, 48, large, spread=40)
        yield depthwise(rng, 5, 48, 1, 1, large)
        yield depthwise(rng, 5, 128, 2, 1, large)
