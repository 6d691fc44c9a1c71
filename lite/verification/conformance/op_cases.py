"""Seeded random cases for each core op, on awkward sizes. Every target's kernels run them."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lite import ops
from lite.errors import ShapeError
from lite.ir.op import op_of
from lite.ir.types import Array, DType, TensorType, fixed
from lite.kernels.reference.quantized import to_bfloat16
from lite.ops import Fn, Step
from lite.ops.block_panels import BlockWeights, pack_blocks
from lite.ops.blocks import BITS, GROUP
from lite.ops.decoding import CACHE_TYPES, cache_type
from lite.ops.elementwise import arity, result_dtype
from lite.ops.fused import fused_layer
from lite.ops.panels import pack
from lite.ops.quantized import NO_WINDOW, Operands, pack_depthwise, pack_runs
from lite.ops.sparse_packing import pack_sparse
from lite.ops.trees import keys_of

CHANNELS = [1, 2, 3, 5, 8, 15, 16, 17, 24, 31, 32, 40, 48, 63, 65, 80, 96, 130]
Rng = Any  # A NumPy generator. Its stubs would need a cast on most lines.
Sizes = tuple[int, ...]
MAKERS: dict[str, Callable[[Rng], Case]] = {}


@dataclass
class Case:
    param: Any
    inputs: list[Any]
    constants: Sizes = ()  # Which inputs a model would hold as weights.


def maker(op_name: str) -> Callable[[Callable[[Rng], Case]], Callable[[Rng], Case]]:
    return lambda function: MAKERS.setdefault(op_name, function)


def cases(op_name: str, count: int) -> Iterator[Case]:
    """`count` cases that the op's shape rule accepts."""
    rng = np.random.default_rng(zlib.crc32(op_name.encode()))
    while count:
        case = MAKERS[op_name](rng)
        try:
            op_of(case.param).infer(case.param, *map(TensorType.of, case.inputs))
        except ShapeError:
            continue
        count -= 1
        yield case


def pick(rng: Rng, options: Iterable[Any]) -> Any:
    options = list(options)
    return options[rng.integers(len(options))]


def ints(rng: Rng, low: int, high: int, count: int) -> Sizes:
    return tuple(rng.integers(low, high + 1, count).tolist())


def floats(rng: Rng, *shape: Any) -> Any:
    return np.asarray(rng.standard_normal(shape), np.float32)


def weights(rng: Rng, *shape: Any) -> Array:
    return pack(floats(rng, *shape) / np.float32(max(shape[-2], 1) ** 0.5))


def quantized_values(rng: Rng, *shape: Any) -> Any:
    return rng.integers(0, 256, shape, np.uint8)


def any_array(rng: Rng, shape: Sizes, dtype: DType | None = None) -> Any:
    dtype = pick(rng, DType) if dtype is None else dtype
    if dtype == DType.BOOL:
        return np.asarray(rng.random(shape) < 0.5)
    low = 0 if dtype.numpy.kind == "u" else -9
    return np.asarray(rng.uniform(low, 9, shape)).astype(dtype.numpy)


def any_shape(rng: Rng, min_rank: int = 0) -> Sizes:
    shape = list(ints(rng, 1, 5, rng.integers(min_rank, 6)))
    for _ in range(2 if len(shape) <= 3 else 1):
        if shape:
            shape[rng.integers(len(shape))] = pick(rng, [0, *CHANNELS, 300])
    return tuple(shape)


def broadcastable(rng: Rng, shape: Sizes) -> Sizes:
    return tuple(size if rng.random() < 0.6 else 1 for size in shape)[
        rng.integers(len(shape) + 1) :
    ]


def with_epilogue(
    rng: Rng, make_param: Callable[[Any], Any], inputs: list[Any], constants: Sizes = ()
) -> Case:
    """Appends a random epilogue: often one that fits in registers, and often not."""
    plain = make_param(())
    try:
        (result,) = op_of(plain).infer(plain, *map(TensorType.of, inputs))
    except ShapeError:
        return Case(plain, inputs)
    shape, drafts = fixed(result.shape), []
    extras: list[Array] = []

    def add(fn: Fn, *operands: Array) -> None:
        extras.extend(operands)
        drafts.append((fn, range(len(extras) - len(operands) + 1, len(extras) + 1)))

    def channelwise() -> Any:
        return floats(rng, *pick(rng, [(), shape[-1:]]))

    choices: list[Callable[[], None]] = [
        lambda: add(Fn.ADD, channelwise()),
        lambda: add(Fn.ADD, floats(rng, *shape)),
        lambda: add(Fn.PRELU, channelwise()),
        lambda: add(Fn.CLIP, np.array(0, "f"), np.array(pick(rng, [1, np.inf]), "f")),
        lambda: add(Fn.HARD_SWISH),
        lambda: add(Fn.MUL, channelwise()),
        lambda: add(Fn.ADD, channelwise()),
        lambda: add(Fn.ADD, floats(rng, *shape)),
        lambda: add(pick(rng, [Fn.GELU, Fn.SIGMOID, Fn.SIN])),
        lambda: add(pick(rng, [Fn.MUL, Fn.SUB]), floats(rng, *broadcastable(rng, shape))),
    ]
    for choice in choices:
        if rng.random() < 0.35:
            choice()
    steps, current = [], 0
    for fn, others in drafts:
        steps.append(Step(fn, (current, *others)))
        current = len(extras) + len(steps)
    if steps and rng.random() < 0.2:
        earlier = pick(rng, [0, *range(len(extras) + 1, current)])
        steps.append(Step(Fn.MAX, (earlier, current)))
    return Case(make_param(tuple(steps)), inputs + extras, constants)


def window(rng: Rng, rank: int, low_pad: int = 0) -> ops.Window:
    if rng.random() < 0.6:
        size, stride = pick(rng, [1, 2, 3, 3, 3, 5, 7]), pick(rng, [1, 1, 2])
        pads = (pick(rng, [0, size // 2, size // 2]),) * rank
        return ops.Window((size,) * rank, (stride,) * rank, (1,) * rank, pads, pads)
    fields = [(1, 5), (1, 3), (1, 2), (low_pad, 4), (low_pad, 4)]
    return ops.Window(*(ints(rng, low, high, rank) for low, high in fields))


def image(rng: Rng, rank: int, channels: int) -> Any:
    sizes = ints(rng, 1, 30, 2) if rank == 2 else ints(rng, 1, 300, 1)
    return floats(rng, pick(rng, [1, 1, 2]), *sizes, channels)


@maker("assign_value")
def assign_value(rng: Rng) -> Case:
    data = any_array(rng, ints(rng, 0, 4, rng.integers(4)))
    values = tuple(data.ravel().tolist())
    return Case(ops.AssignValueParam(data.shape, DType.of(data.dtype), values), [])


@maker("dims_value")
def dims_value(rng: Rng) -> Case:
    count = int(rng.integers(1, 6))
    return Case(ops.DimsValueParam((count,), ints(rng, -(2**40), 2**40, count)), [])


@maker("range")
def range_(rng: Rng) -> Case:
    return Case(ops.RangeParam(int(rng.integers(300))), [])


# Functions whose result cannot jump when an argument is rounded differently.
_STEADY = [Fn.ADD, Fn.SUB, Fn.MUL, Fn.MIN, Fn.MAX, Fn.NEG, Fn.ABS, Fn.CLIP, Fn.WHERE]


def _quantize_step(rng: Rng, shape: Sizes) -> Case:
    scale = np.asarray(
        2.0 ** rng.integers(-2, 2, broadcastable(rng, shape)) * pick(rng, [1, 0.3]), "f"
    )
    zero_point = np.asarray(quantized_values(rng, *broadcastable(rng, shape)), "f")
    steps = Step(Fn.DEQUANTIZE, (0, 1, 2)), Step(Fn.QUANTIZE, (4, 3, 2), DType.UINT8)
    operands = [
        quantized_values(rng, *pick(rng, [shape, shape[:1] and (1,)])),
        scale,
        zero_point,
        np.array(0.5, "f"),
    ]
    return Case(ops.ElementwiseParam(steps[: pick(rng, [1, 2])]), operands)


@maker("elementwise")
def elementwise(rng: Rng) -> Case:
    shape, dtype = any_shape(rng), pick(rng, [DType.FLOAT32] * 6 + list(DType))
    if rng.random() < 0.06:
        return _quantize_step(rng, shape)
    operands = [any_array(rng, broadcastable(rng, shape), dtype) for _ in range(3)]
    operands += [any_array(rng, shape, dtype), any_array(rng, shape[-1:], DType.BOOL)]
    operands[0] = np.where(operands[0] == 0, np.ones_like(operands[0]), operands[0])
    dtypes = [DType.of(operand.dtype) for operand in operands]
    steps: list[Step] = []
    for _ in range(pick(rng, [1, 1, 2, 8])):
        fn = pick(rng, _STEADY if steps else Fn)
        usable = [i for i, own in enumerate(dtypes) if own == dtype]
        args = [pick(rng, usable) for _ in range(arity(fn))]
        if fn in (Fn.DIV, Fn.MOD, Fn.FMOD):
            args[1] = 0
        if fn == Fn.WHERE:
            args[0] = 4
        try:
            result = result_dtype(fn, [dtypes[arg] for arg in args])
        except ShapeError:
            continue
        if fn == Fn.CAST:
            result = pick(rng, [other for other in DType if other.numpy.kind != "u"])
        steps.append(Step(fn, tuple(args), result))
        dtypes.append(result)
    return Case(ops.ElementwiseParam(tuple(steps)), operands)


@maker("dense")
def dense(rng: Rng) -> Case:
    depth, width = pick(rng, [0, *CHANNELS, 900]), pick(rng, [*CHANNELS, 200])
    lead = pick(rng, [(), (1,), (2,), ints(rng, 1, 20, 2), ints(rng, 1, 300, 1)])
    inputs = [floats(rng, *lead, depth), weights(rng, depth, width)]
    return with_epilogue(rng, lambda steps: ops.DenseParam(width, steps), inputs, (1,))


def block_weights(
    rng: Rng, channels: int, depth: int, form: ops.BlockFormat | None = None
) -> BlockWeights:
    form = form or ops.BlockFormat(
        pick(rng, BITS), pick(rng, [16, 32]), *(rng.random(2) < 0.4).tolist()
    )
    codes = rng.integers(1 << form.bits, size=(channels, depth), dtype=np.uint8)
    shape = channels, -(-depth // form.block), 1 + form.has_minimums
    sizes = np.array([2.0**-form.bits, 0.5])[: shape[-1]] / max(depth, 1) ** 0.5
    if not form.has_groups:
        return BlockWeights(form, codes, (floats(rng, *shape) * sizes).astype("f2"))
    factors = floats(rng, channels, -(-depth // GROUP), shape[-1]) * sizes / 64
    return BlockWeights(form, codes, rng.integers(-128, 128, shape, np.int8), factors.astype("f2"))


@maker("block_dense")
def block_dense(rng: Rng) -> Case:
    depth, width = pick(rng, [0, *CHANNELS, 256, 300, 900]), pick(rng, [*CHANNELS, 200])
    lead = pick(rng, [(), (1,), (2,), (3,), ints(rng, 1, 20, 2), ints(rng, 1, 300, 1)])
    matrix = block_weights(rng, width, depth)
    inputs = [floats(rng, *lead, depth), pack_blocks(matrix)]
    return with_epilogue(
        rng, lambda steps: ops.BlockDenseParam(matrix.format, width, depth, steps), inputs, (1,)
    )


@maker("weight_only_dense")
def weight_only_dense(rng: Rng) -> Case:
    depth, width = pick(rng, [0, *CHANNELS, 256, 900]), pick(rng, [*CHANNELS, 200])
    lead = pick(rng, [(), (1,), (3,), ints(rng, 1, 20, 2), ints(rng, 1, 300, 1)])
    form = pick(rng, [2, 4, 8]), pick(rng, [16, 32, 128]), bool(rng.integers(2))
    param = ops.WeightOnlyDenseParam(*form, width, depth)
    words = rng.integers(-(2**31), 2**31, param.weights_shape, np.int32)
    numbers = words.view(np.float32)
    numbers[:, :, 0] = floats(rng, *numbers[:, :, 0].shape) / 2**param.bits / max(depth, 1) ** 0.5
    if param.has_zero_points:
        numbers[:, :, 1] = rng.uniform(0, 2**param.bits, numbers[:, :, 1].shape)
    inputs = [floats(rng, *lead, depth), words]
    return with_epilogue(rng, lambda steps: replace(param, epilogue=steps), inputs, (1,))


@maker("sparse_dense")
def sparse_dense(rng: Rng) -> Case:
    depth, width = pick(rng, [*CHANNELS, 128, 256, 300]), pick(rng, [*CHANNELS, 64, 200])
    lead = pick(rng, [(), (0,), ints(rng, 1, 14, 2), ints(rng, 1, 70, 1), (2, *ints(rng, 1, 9, 2))])
    density = pick(rng, [0, 0.05, 0.3, 1, rng.random(width)])
    matrix = floats(rng, depth, width) / depth**0.5 * (rng.random((depth, width)) < density)
    inputs = [floats(rng, *lead, depth), *pack_sparse(matrix)]
    return with_epilogue(
        rng, lambda steps: ops.SparseDenseParam(width, depth, steps), inputs, (1, 2, 3)
    )


def denormal_scale_cases() -> Iterator[Case]:
    """Of `block_dense`, on few rows and on many, with inputs so large that a lost scale shows."""
    rng = np.random.default_rng(0)
    for bits in BITS:
        matrix = block_weights(rng, 16, 32, ops.BlockFormat(bits))
        matrix.scales[:] = rng.integers(1, 1024, matrix.scales.shape, np.uint16).view("f2")
        param = ops.BlockDenseParam(matrix.format, 16, 32)
        for rows in (1, 5):
            yield Case(param, [floats(rng, rows, 32) * 2**16, pack_blocks(matrix)], (1,))


@maker("block_gather")
def block_gather(rng: Rng) -> Case:
    depth, count = pick(rng, [0, *CHANNELS, 256, 300, 900]), pick(rng, CHANNELS)
    matrix = block_weights(rng, count, depth)
    ids = rng.integers(-count, count, ints(rng, 0, 9, rng.integers(3)), pick(rng, ["i4", "i8"]))
    param = ops.BlockGatherParam(matrix.format, count, depth)
    return Case(param, [pack_blocks(matrix), np.asarray(ids)], (0,))


@maker("matmul")
def matmul(rng: Rng) -> Case:
    rows, depth, width = (pick(rng, [0, *CHANNELS, 160]) for _ in range(3))
    batch, transposed = ints(rng, 1, 3, rng.integers(3)), bool(rng.integers(2))
    a = floats(rng, *broadcastable(rng, batch), rows, depth) / np.float32(max(depth, 1) ** 0.5)
    b = floats(rng, *broadcastable(rng, batch), *((width, depth) if transposed else (depth, width)))
    return with_epilogue(rng, lambda steps: ops.MatMulParam(transposed, steps), [a, b])


@maker("conv")
def conv(rng: Rng) -> Case:
    rank, groups = pick(rng, [1, 2, 2]), pick(rng, [1, 1, 1, 2, 3])
    ins, outs, slide = pick(rng, CHANNELS), pick(rng, CHANNELS), window(rng, rank)
    if rank == 2 and rng.random() < 0.4:  # What Winograd's method takes, in each of its regimes.
        kernel = pick(rng, [(3, 3), (3, 3), (3, 3), (1, 3), (3, 1), (1, 5), (5, 1)])
        slide = ops.Window(kernel, (1, 1), (1, 1), ints(rng, 0, 2, 2), ints(rng, 0, 2, 2))
        groups, ins, outs = 1, pick(rng, [24, 45, 64, 200]), pick(rng, [24, 45, 64, 200])
    inputs = [image(rng, rank, groups * ins), weights(rng, groups, slide.taps * ins, outs)]
    return with_epilogue(
        rng, lambda steps: ops.ConvParam(slide, groups * outs, groups, steps), inputs, (1,)
    )


@maker("depthwise_conv")
def depthwise_conv(rng: Rng) -> Case:
    rank, channels = pick(rng, [1, 2, 2]), pick(rng, CHANNELS)
    slide = window(rng, rank)
    inputs = [image(rng, rank, channels), weights(rng, slide.taps, channels)]
    return with_epilogue(
        rng, lambda steps: ops.DepthwiseConvParam(slide, channels, steps), inputs, (1,)
    )


def _quantized(rng: Rng, param: Any, x: Array, packed: Array, sums: Any, depth: int) -> Case:
    """Only exact steps make quantized values, since a rounding error could change one."""
    width, is_static = param.channels, param.arithmetic == ops.Arithmetic.INT8
    scales = 2.0 ** rng.integers(-1, 2, pick(rng, [(), width])) / 2 ** (
        max(depth, 1).bit_length() // 2
    )
    scales = np.asarray(scales / (64 if packed.dtype == np.int8 else 1), "f")
    given = Operands(x, packed, scales, sums if param.arithmetic.traits.is_integer else None)
    if is_static:
        given = replace(given, zero=np.array(pick(rng, [0, 3, 128, 255]), "f"))
    own = np.random.default_rng([depth, width, x.size])
    if is_static and own.random() < 0.4:
        points = own.integers(-128, 128, width, np.int8) * (own.random(width) < pick(own, [0.1, 1]))
        sums = sums - depth * points.astype(np.int32)
        given = replace(given, weight_sums=sums, weight_zero_points=points)
        param = replace(param, has_weight_zero_points=True)
    try:
        (result,) = op_of(param).infer(param, *map(TensorType.of, given.in_order()))
    except ShapeError:
        return Case(param, given.in_order())
    if rng.random() < 0.3:
        factors = rng.integers(-4, 5, width).astype("f") / 8
        given = replace(given, addend=quantized_values(rng, *result.shape), addend_scales=factors)
        param = replace(param, has_addend=True)
    inputs = given.in_order()
    if not is_static or rng.random() < 0.3:
        return with_epilogue(rng, lambda steps: replace(param, epilogue=steps), inputs, (1, 2))
    steps: list[Step] = []
    shapes = [(width,), result.shape, (), (width,)]
    options = zip([Fn.ADD, Fn.ADD, Fn.MAX, Fn.SUB], shapes, [0.8, 0.2, 0.15, 0.15], strict=True)
    drafts = [(fn, shape) for fn, shape, chance in options if rng.random() < chance]
    for fn, shape in drafts:
        steps.append(Step(fn, (len(drafts) + len(steps) if steps else 0, len(steps) + 1)))
        inputs.append(np.asarray(rng.integers(-100, 200, shape) / 2, "f"))
    return Case(replace(param, dtype=DType.UINT8, epilogue=tuple(steps)), inputs, (1, 2))


@maker("quantized_conv")
def quantized_conv(rng: Rng) -> Case:
    rank, groups = pick(rng, [0, 0, 1, 2, 2]), pick(rng, [1, 1, 1, 1, 2, 3])
    ins, outs = pick(rng, CHANNELS + [0, 1500] * (rank == 0)), pick(rng, [*CHANNELS, 200])
    slide = window(rng, rank) if rank else NO_WINDOW
    if is_winograd := rng.random() < 0.3:
        kernel = pick(rng, [(3, 3), (3, 3), (3, 3), (1, 3), (1, 5), (3,), (5,)])
        rank, groups, ins = len(kernel), 1, pick(rng, [16, 20, 44, 64, 200])
        ones = (1,) * rank
        slide = ops.Window(kernel, ones, ones, ints(rng, 0, 2, rank), ints(rng, 0, 2, rank))
    lead = pick(rng, [(), (1,), ints(rng, 1, 20, 2), ints(rng, 1, 400, 1)])
    x = image(rng, rank, groups * ins) if rank else floats(rng, *lead, groups * ins)
    arithmetic, shape = (
        ops.Arithmetic(3 if is_winograd else pick(rng, [0, 0, 1, 2, 3, 3])),
        (groups, slide.taps * ins, outs),
    )
    matrices = integers = rng.integers(-128, 128, shape, np.int8)
    if arithmetic == ops.Arithmetic.BFLOAT16:
        matrices = to_bfloat16(floats(rng, *shape))
    elif arithmetic == ops.Arithmetic.FLOAT32 and rng.random() < 0.5:
        matrices = floats(rng, *shape).astype("f2")
    elif arithmetic == ops.Arithmetic.INT8:
        x = quantized_values(rng, *x.shape)
    param = ops.QuantizedConvParam(slide, groups * outs, arithmetic, groups)
    sums = integers.sum(1, np.int32).reshape(-1)
    return _quantized(rng, param, x, pack_runs(matrices), sums, shape[1])


@maker("quantized_depthwise_conv")
def quantized_depthwise_conv(rng: Rng) -> Case:
    rank, channels = pick(rng, [1, 2, 2, 2]), pick(rng, CHANNELS)
    slide = window(rng, rank)
    x = quantized_values(rng, *image(rng, rank, channels).shape)
    taps = rng.integers(-128, 128, (slide.taps, channels), np.int8)
    param = ops.QuantizedDepthwiseConvParam(slide, channels)
    return _quantized(rng, param, x, pack_depthwise(taps, slide), taps.sum(0, np.int32), slide.taps)


@maker("conv_transpose")
def conv_transpose(rng: Rng) -> Case:
    rank, groups = pick(rng, [1, 2, 2]), pick(rng, [1, 1, 2])
    ins, outs, slide = pick(rng, CHANNELS[:10]), pick(rng, CHANNELS[:10]), window(rng, rank, -2)
    if rng.random() < 0.25:
        slide = ops.Window(*((size,) * rank for size in (2, 2, 1, 0, 0)))
    columns = slide.kernel[-1]
    matrices = weights(rng, groups, slide.taps // columns * ins, columns * outs)
    inputs = [image(rng, rank, groups * ins), matrices]
    return with_epilogue(
        rng, lambda steps: ops.ConvTransposeParam(slide, groups * outs, groups, steps), inputs, (1,)
    )


@maker("pool")
def pool(rng: Rng) -> Case:
    rank = pick(rng, [1, 2])
    param = ops.PoolParam(pick(rng, ops.PoolKind), window(rng, rank), bool(rng.integers(2)))
    x = image(rng, rank, pick(rng, CHANNELS))
    return Case(param, [quantized_values(rng, *x.shape) if rng.random() < 0.3 else x])


@maker("resize")
def resize(rng: Rng) -> Case:
    x = image(rng, 2, pick(rng, CHANNELS))
    sizes, scales = ints(rng, 1, 40, 2), (0.0, 0.0)
    if rng.random() < 0.5:
        scales = tuple(pick(rng, [0.5, 1.0, 1.5, 2.0, 4.0]) for _ in range(2))
        sizes = tuple(int(size * scale) for size, scale in zip(x.shape[1:3], scales, strict=True))
    modes = pick(rng, ops.Interpolation), pick(rng, ops.Coordinates)
    return Case(ops.ResizeParam(sizes, scales, *modes), [x])


@maker("attention")
def attention(rng: Rng) -> Case:
    batch, heads = pick(rng, [1, 2, 3]), pick(rng, [1, 2, 3, 4])
    rows, length = pick(rng, [1, 5, 24, 70]), pick(rng, [0, 1, 7, 32, 45, 200])
    size, width = (pick(rng, [1, 8, 15, 32, 40, 64]) for _ in range(2))
    axes = ints(rng, 1, 2, 4)
    q, k, v = (
        floats(rng, batch, heads, *s) for s in ((rows, size), (length, size), (length, width))
    )
    q /= np.float32(size**0.5)
    scores = with_epilogue(rng, lambda steps: ops.MatMulParam(True, steps), [q, k])
    extras = scores.inputs[2:]
    if rng.random() < 0.3:
        q[..., 0, 0] = np.nan
    shared = pick(rng, [count for count in (1, 2, 4, heads, heads) if heads % count == 0])
    k, v = k[:, :shared], v[:, :shared]
    inputs = [x.swapaxes(1, axis).copy() for x, axis in zip((q, k, v), axes, strict=False)]
    return Case(
        ops.AttentionParam(axes, scores.param.epilogue, bool(rng.integers(2))), inputs + extras
    )


def _next_layer(rng: Rng, x: Any, alike: Sequence[int]) -> Any:
    """A param for `x`, and the other operands: arrays, or numbers of layers in `alike`."""
    ins, outs = x.shape[-1], pick(rng, [3, 16, 24, 40, 64])
    slide = pick(rng, [window(rng, 2), ops.Window(*((size,) * 2 for size in (3, 1, 1, 1, 1)))])
    sizes = tuple(max(int(size * pick(rng, [0.5, 1.3])), 1) for size in x.shape[1:3])
    columns = slide.kernel[-1]
    residual = (Step(Fn.ADD, (0, 1)), Step(Fn.TANH, (2,)))
    spread = weights(rng, 1, slide.taps // columns * ins, columns * 3)
    sampling = pick(rng, ops.Interpolation), pick(rng, ops.Coordinates)
    before, after = ((0, pick(rng, [0, 0, 0, 2]), 0, pick(rng, [0, 1, 8])) for _ in range(2))
    return pick(rng, [
        (ops.DenseParam(outs), [weights(rng, ins, outs)]),
        (ops.DenseParam(ins, residual), [weights(rng, ins, ins), pick(rng, alike)]),
        (ops.ConvParam(slide, outs), [weights(rng, 1, slide.taps * ins, outs)]),
        (ops.DepthwiseConvParam(slide, ins), [weights(rng, slide.taps, ins)]),
        (ops.ConvTransposeParam(slide, 3), [spread]),
        (ops.PoolParam(ops.PoolKind.AVERAGE_WITH_PADDING, slide), []),
        (ops.ResizeParam(sizes, (0.0, 0.0), *sampling), []),
        (ops.PadParam(before, after, pick(rng, ops.PadMode)), [floats(rng)]),
        (ops.SliceParam((0, 0, 0, ins // 3), (1,) * 4, (*x.shape[:3], ins - ins // 2)), []),
        (ops.LayerNormParam(1.0, residual), [pick(rng, alike)]),
        (ops.ConcatParam(pick(rng, [1, 3, 3])), [pick(rng, alike)]),
        (ops.ResizeParam((1, x.shape[2]), (0.0, 0.0), *sampling), []),
        (ops.ElementwiseParam(residual), [floats(rng, x.shape[0], max(x.shape[1], 24), 1, 1)]),
        (ops.ElementwiseParam((Step(Fn.MUL, (0, 1)),)), [floats(rng, x.shape[0], 1, 1, ins)]),
    ])  # fmt: skip


@maker("conv_chain")
def conv_chain(rng: Rng) -> Case:
    """Large enough, often, to take several steps and bands."""
    x = floats(rng, pick(rng, [1, 1, 2]), pick(rng, [3, 16, 40]), *ints(rng, 1, 90, 2))
    drafts: list[Any] = []
    inputs, param, operands = [], ops.TransposeParam((0, 2, 3, 1)), [x]
    for _ in range(rng.integers(1, 9)):
        types = [TensorType.of(a) if isinstance(a, np.ndarray) else drafts[a][2] for a in operands]
        try:
            (result,) = op_of(param).infer(param, *types)
        except ShapeError:
            result = None
        if result and 0 < fixed([result.size])[0] < 1_000_000:
            drafts.append((param, operands, result))
            inputs += [a for a in operands if isinstance(a, np.ndarray)]
        last = drafts[-1][2]
        param, others = _next_layer(rng, last, [i for i, d in enumerate(drafts) if d[2] == last])
        operands = [len(drafts) - 1, *others]
    numbers = iter(range(len(inputs)))
    layers = tuple(
        fused_layer(
            param,
            [next(numbers) if isinstance(a, np.ndarray) else len(inputs) + a for a in args],
            result,
        )
        for param, args, result in drafts
    )
    return Case(ops.ConvChainParam(layers), inputs, tuple(range(1, len(inputs))))


@maker("reduce")
def reduce(rng: Rng) -> Case:
    shape = pick(rng, [any_shape(rng, 1)] * 5 + [(2, 20000), (2, 700, 19)])
    first, last = sorted(ints(rng, 0, len(shape) - 1, 2))
    kind = pick(rng, ops.ReduceKind)
    x = any_array(rng, shape, pick(rng, [DType.FLOAT32] * 6 + list(DType)))
    if kind == ops.ReduceKind.PROD and x.dtype.kind == "f":
        x = 1 + x / 100
    return Case(ops.ReduceParam(kind, tuple(range(first, last + 1))), [x])


@maker("softmax")
def softmax(rng: Rng) -> Case:
    shape = pick(rng, [any_shape(rng, 1)] * 5 + [(3, 6625)])
    x = floats(rng, *shape) * np.float32(pick(rng, [1, 30]))
    return Case(ops.SoftmaxParam(int(rng.integers(len(shape)))), [x])


@maker("layer_norm")
def layer_norm(rng: Rng) -> Case:
    x = floats(rng, *ints(rng, 1, 12, rng.integers(3)), pick(rng, [1, *CHANNELS[3:], 5000])) + 3
    centres = pick(rng, [True, True, False])
    return with_epilogue(rng, lambda steps: ops.LayerNormParam(1e-5, steps, centres), [x])


def _heads_and_cache(rng: Rng, most_rows: int) -> tuple[Sizes, Array, Array]:
    heads, head_size = pick(rng, [1, 2, 3]), pick(rng, [1, 4, 16, 24, 64, 80, 128])
    held = cache_type(pick(rng, CACHE_TYPES), heads, head_size, pick(rng, [1, 2, 5, 17, 40]))
    cache = floats(rng, *held.shape).astype(held.dtype.numpy)
    rows, room = pick(rng, [0, 1, 1, 2, 3, 5, most_rows]), 16 * held.shape[1]
    positions = rng.permutation(room)[:rows]
    if rng.random() < 0.6:
        positions = np.arange(len(positions)) + rng.integers(room - len(positions) + 1)
    return (len(positions), heads, head_size), cache, positions


@maker("cache_write")
def cache_write(rng: Rng) -> Case:
    shape, cache, positions = _heads_and_cache(rng, 70)
    k, v = (floats(rng, *shape) * np.float32(pick(rng, [1, 1e-5, 1e3])) for _ in "kv")
    return Case(ops.CacheWriteParam(), [cache, k, v, positions])


@maker("cached_attention")
def cached_attention(rng: Rng) -> Case:
    (rows, heads, head_size), cache, positions = _heads_and_cache(rng, 23)
    q = floats(rng, rows, heads * pick(rng, [1, 2, 3, 4, 7]), head_size)
    scale, window = pick(rng, [1, 3]) * head_size**-0.5, pick(rng, [0, 0, 0, 1, 20, 300])
    return Case(ops.CachedAttentionParam(scale, window), [q, cache, positions])


@maker("rotary")
def rotary(rng: Rng) -> Case:
    rows, head_size = pick(rng, [0, 1, 3, 40]), pick(rng, [2, 7, 16, 40, 64, 130])
    angles = floats(rng, rows, pick(rng, [head_size // 2, rng.integers(head_size // 2 + 1)]))
    x = floats(rng, rows, pick(rng, [1, 3, 9]), head_size)
    return Case(ops.RotaryParam(bool(rng.integers(2))), [x, np.cos(angles), np.sin(angles)])


@maker("reshape")
def reshape(rng: Rng) -> Case:
    x = any_array(rng, any_shape(rng))
    return Case(ops.ReshapeParam(x.shape[::-1]), [x])


@maker("transpose")
def transpose(rng: Rng) -> Case:
    x = any_array(rng, any_shape(rng), pick(rng, [DType.FLOAT32, None]))
    return Case(ops.TransposeParam(tuple(rng.permutation(x.ndim).tolist())), [x])


@maker("slice")
def slice_(rng: Rng) -> Case:
    x = any_array(rng, any_shape(rng, 1))
    ranges = [
        range(size)[int(rng.integers(size + 1)) // 2 :][:: pick(rng, [1, 1, 2, -1, -3])]
        for size in x.shape
    ]
    fields = zip(*((max(r.start, 0), r.step, len(r)) for r in ranges), strict=True)
    return Case(ops.SliceParam(*fields), [x])


@maker("expand")
def expand(rng: Rng) -> Case:
    shape = any_shape(rng)
    return Case(ops.ExpandParam(shape), [any_array(rng, broadcastable(rng, shape))])


@maker("concat")
def concat(rng: Rng) -> Case:
    shape, dtype = any_shape(rng, 1), pick(rng, DType)
    axis = int(rng.integers(len(shape)))
    lengths = ints(rng, 0, 9, rng.integers(1, 5))
    parts = [any_array(rng, (*shape[:axis], n, *shape[axis + 1 :]), dtype) for n in lengths]
    return Case(ops.ConcatParam(axis), parts)


@maker("pad")
def pad(rng: Rng) -> Case:
    x = any_array(rng, any_shape(rng))
    before, after = (tuple(max(n, 0) for n in ints(rng, -6, 6, x.ndim)) for _ in range(2))
    fill = any_array(rng, (), DType.of(x.dtype))
    return Case(ops.PadParam(before, after, pick(rng, ops.PadMode)), [x, fill])


@maker("gather")
def gather(rng: Rng) -> Case:
    x = any_array(rng, tuple(max(size, 1) for size in any_shape(rng, 1)))
    axis = int(rng.integers(x.ndim))
    indices = rng.integers(-x.shape[axis], x.shape[axis], ints(rng, 0, 6, rng.integers(3)))
    return Case(ops.GatherParam(axis), [x, np.asarray(indices, pick(rng, ["i4", "i8"]))])


def sequences(rng: Rng, width: int) -> tuple[Array, Array, int]:
    """An input in either layout, its spans, and how many sequences it holds."""
    count, steps = pick(rng, [0, 1, 1, 2, 3, 9, 30]), pick(rng, [0, 1, 2, 7])
    lengths = rng.integers(0, steps + 1, count)
    if rng.random() < 0.4:
        return floats(rng, lengths.sum(), width), np.append(0, lengths.cumsum()), count
    return floats(rng, steps, count, width), lengths[: pick(rng, [0, count])], count


@maker("recurrent")
def recurrent(rng: Rng) -> Case:
    cell, hidden = pick(rng, ops.Cell), pick(rng, CHANNELS)
    kinds = [ops.SquashKind.SIGMOID] * bool(cell) + [ops.SquashKind.TANH] * max(cell, 1)
    clip = pick(rng, [0, 0, 0.7])
    if clip:
        kinds = [pick(rng, ops.SquashKind) for _ in kinds]
    squashes = tuple(ops.Squash(kind, 0.25, 0.375) for kind in kinds)
    reverse, reset_after, complement = (rng.random(3) < 0.4).tolist()
    param = ops.RecurrentParam(cell, hidden, squashes, reverse, clip, reset_after, complement)
    x, spans, count = sequences(rng, cell.gates * hidden)
    extras = floats(rng, cell.traits.extras * pick(rng, [0, hidden]))
    states = [floats(rng, count, hidden) for _ in range(cell.states)]
    inputs = [x, spans, weights(rng, cell.gates, hidden, hidden), extras, *states]
    return Case(param, inputs, (2, 3))


@maker("viterbi")
def viterbi(rng: Rng) -> Case:
    tags = pick(rng, [1, 2, 5, 17, 60])
    emissions, spans, _ = sequences(rng, tags)
    # Whole numbers make ties.
    decimals = pick(rng, [0, 6])
    transitions = floats(rng, tags + 2, tags).round(decimals)
    return Case(ops.ViterbiParam(), [emissions.round(decimals), spans, transitions], (2,))


@maker("tree_ensemble")
def tree_ensemble(rng: Rng) -> Case:
    features, width, spare = pick(rng, [1, 3, 20, 300]), pick(rng, [1, 1, 2, 9]), rng.integers(3)
    # Few distinct numbers, so that features often equal bounds.
    numbers = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, *floats(rng, 10)], np.float32)
    keys, leaves, trees = keys_of(numbers), floats(rng, 11, width), []
    nodes: list[Sizes] = []

    def grow(at: int, room: int) -> int:
        if room == 0 or rng.random() < 0.3:
            nodes[at] = 0, rng.integers(len(leaves)), at
            return 0
        child = len(nodes)
        nodes[at] = rng.integers(2 * features) + 1, pick(rng, keys), child
        nodes.extend([(), ()])
        return 1 + max(grow(child, room - 1), grow(child + 1, room - 1))

    for _ in range(pick(rng, [0, 1, 7, 8, 9, 30])):
        nodes.append(())
        trees.append((len(nodes) - 1, grow(len(nodes) - 1, 7), rng.integers(spare + 1)))
    tables = [np.array(each, np.uint32).reshape(-1, 3).view(np.int32) for each in (nodes, trees)]
    x = rng.choice(numbers, (pick(rng, [0, 1, 7, 8, 21, 700]), features))
    constants = pick(rng, [(), (1, 2, 3)])
    return Case(ops.TreeEnsembleParam(width + int(spare)), [x, *tables, leaves], constants)


@maker("scatter")
def scatter(rng: Rng) -> Case:
    x = any_array(rng, tuple(max(size, 1) for size in any_shape(rng, 1)))
    indices = rng.integers(-len(x), len(x), rng.integers(9)).astype(pick(rng, ["i4", "i8"]))
    updates = any_array(rng, (len(indices), *x.shape[1:]), DType.of(x.dtype))
    return Case(ops.ScatterParam(pick(rng, ops.ScatterKind)), [x, indices, updates])


@maker("bit_cast")
def bit_cast(rng: Rng) -> Case:
    return Case(ops.BitCastParam(pick(rng, DType)), [any_array(rng, any_shape(rng))])


@maker("cumulate")
def cumulate(rng: Rng) -> Case:
    x, multiplies = any_array(rng, any_shape(rng, 1)), bool(rng.integers(2))
    x = 1 + x / 100 if multiplies and x.dtype.kind == "f" else x
    return Case(ops.CumulateParam(int(rng.integers(x.ndim)), multiplies), [x])


@maker("random")
def random(rng: Rng) -> Case:
    return Case(ops.RandomParam(any_shape(rng), int(rng.integers(-(2**62), 2**62))), [])


@maker("top_k")
def top_k(rng: Rng) -> Case:
    x = any_array(rng, any_shape(rng, 1))
    if x.dtype.kind == "f":
        x.flat[::7], x.flat[::11], x.flat[::13], x.flat[::17] = 0.0, -0.0, np.nan, -np.inf
    count = int(rng.integers(pick(rng, [3, x.shape[-1] + 1])))
    return Case(ops.TopKParam(count, bool(rng.integers(2))), [x])


@maker("nonzero")
def nonzero(rng: Rng) -> Case:
    flags = any_array(rng, any_shape(rng), DType.BOOL)
    return Case(ops.NonZeroParam(int(flags.sum())), [flags])


@maker("nms")
def nms(rng: Rng) -> Case:
    images, classes, size = *ints(rng, 1, 3, 2), pick(rng, [0, 1, 20, 90])
    lows = rng.integers(0, 12, (images, size, 2))
    boxes = np.concatenate([lows, lows + rng.integers(-1, 12, lows.shape)], 2).astype("f")
    scores = floats(rng, images, classes, size).round(1)
    limits = [np.array(pick(rng, each), "f") for each in ([0, 0.3, 0.8], [-np.inf, 0])]
    counts = pick(rng, [3, size]), pick(rng, [4, size])
    param = ops.NmsParam(*counts, pick(rng, [0, 1]), pick(rng, [1, 0.9]))
    return Case(param, [boxes, scores, *limits])


@maker("grid_sample")
def grid_sample(rng: Rng) -> Case:
    x = image(rng, 2, pick(rng, CHANNELS))
    shape = len(x), int(rng.integers(40))
    points = [rng.uniform(-2, size + 1, shape).round(pick(rng, [0, 3])) for size in x.shape[1:3]]
    points[0][:, :1] = pick(rng, [0, 1e20, -3e9])
    return Case(ops.GridSampleParam(), [x, *(at.astype("f") for at in points)])


@maker("roi_align")
def roi_align(rng: Rng) -> Case:
    x, count = image(rng, 2, pick(rng, CHANNELS)), int(rng.integers(5))
    regions = rng.uniform(-3, 25, (count, 4)).astype("f")
    height, width = ints(rng, 1, 4, 2)
    param = ops.RoiAlignParam(height, width, pick(rng, [0, 0, 1, 2]), bool(rng.integers(2)))
    return Case(param, [x, regions, rng.integers(len(x), size=count)])
