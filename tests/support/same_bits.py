"""Cases whose results have the same bits on every instruction set that fuses multiply-adds."""

import numpy as np

from lite import _native, ops
from lite.ops import Fn, Step
from tests.support.op_cases import Case, floats, weights

FUSING_ISAS = [isa for isa in _native.available_isas() if isa != "scalar"]

# Each way to end within 16 lanes, and the ends of the blocks in which long rows are summed.
LENGTHS = [*range(1, 35), 50, 100, 384, 1023, 1024, 1025, 4096, 4097, 4105, 9000]
_FUNCTIONS = "EXP EXPM1 TANH ERF SIGMOID SILU SOFTPLUS HARD_SWISH GELU GELU_TANH SIN COS"


def same_bits_cases():
    rng = np.random.default_rng(0)
    for length in LENGTHS:
        rows = floats(rng, 7, length) * np.float32(3)
        yield Case(ops.SoftmaxParam(1), [rows])
        yield Case(ops.LayerNormParam(1e-5, centres=bool(length % 5)), [rows])
        yield Case(ops.ReduceParam(ops.ReduceKind.MEAN, (1,)), [rows])
    yield Case(ops.LayerNormParam(1e-5), [floats(rng, 7, 100) + np.float32(1e3)])
    for name in _FUNCTIONS.split():
        x = floats(rng, 5000) * np.float32(3)
        yield Case(ops.ElementwiseParam((Step(Fn[name], (0,)),)), [x])
    heads = [floats(rng, 1, 2, tokens, 24) for tokens in (9, 43, 43)]
    yield Case(ops.AttentionParam((1, 1, 1, 1)), heads)
    # Winograd's few tiles take one of several routes, by the CPU.
    padded = ops.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
    for side in 8, 16:
        inputs = [floats(rng, 1, side, side, 70), weights(rng, 1, 9 * 70, 48)]
        yield Case(ops.ConvParam(padded, 48), inputs, (1,))
    # Pairs of depthwise rows, with every mix of wide blocks, narrow ones and padding.
    for width in *range(7, 25), 71:
        for size in 3, 5:
            pads = [(1, int(rng.integers(0, size // 2 + 1))) for _ in range(2)]
            slide = ops.Window((size, size), (1, 1), (1, 1), *pads)
            image = floats(rng, 1, size + 2, width + size - 1 - pads[0][1] - pads[1][1], 12)
            inputs = [image, weights(rng, size * size, 12)]
            yield Case(ops.DepthwiseConvParam(slide, 12), inputs, (1,))
