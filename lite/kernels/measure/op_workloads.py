"""A typical use of each core op, sized by the shape of its first input."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from lite import ops
from lite.ir.entry_point import CACHE_BLOCK
from lite.ir.types import Array, fixed
from lite.kernels.measure.workloads import REGISTERED, Call, Sizes, floats, workload
from lite.ops import Fn, Step
from lite.ops.block_panels import BlockWeights, pack_blocks
from lite.ops.decoding import cache_type
from lite.ops.panels import pack
from lite.ops.sparse_packing import pack_sparse
from lite.ops.trees import keys_of

WORKLOADS = REGISTERED  # Those below, and any that plug-ins add.


def _weights(*shape: int) -> Array:
    return pack(floats(*shape) / np.float32(math.sqrt(shape[-2])))


def _window(size: int, stride: int, pad: int) -> ops.Window:
    return ops.Window((size,) * 2, (stride,) * 2, (1, 1), (pad,) * 2, (pad,) * 2)


_IMAGE = 1, 56, 56, 64
_BIAS = (Step(Fn.ADD, (0, 1)),)


@workload("assign_value", "float32", 64, 64)
def assign_value(*shape: int) -> Call:
    values = tuple(floats(*shape).ravel().tolist())
    return Call(ops.AssignValueParam(shape, ops.DType.FLOAT32, values), [])


@workload("attention", "self", 1, 12, 128, 32)
def attention(*shape: int) -> Call:
    x = floats(*shape)
    return Call(ops.AttentionParam((1,) * 4), [x / np.float32(math.sqrt(shape[-1])), -x, x])


@workload("bit_cast", "as a copy", *_IMAGE)
def bit_cast(*shape: int) -> Call:
    return Call(ops.BitCastParam(ops.DType.INT32), [floats(*shape)])


def _cache(rows: int, heads: int, head_size: int) -> Array:
    held = cache_type(ops.DType.FLOAT16, heads, head_size, -(-rows // CACHE_BLOCK))
    return floats(*fixed(held.shape)).astype(np.float16)


@workload("cache_write", "float16", 512, 3, 64)
def cache_write(*shape: int) -> Call:
    x = floats(*shape)
    return Call(ops.CacheWriteParam(), [_cache(*shape), x, -x, np.arange(len(x))])


@workload("cached_attention", "a prompt", 512, 9, 64)
def cached_attention(rows: int, heads: int, head_size: int) -> Call:
    cache = _cache(rows, heads // math.gcd(heads, 3), head_size)
    inputs = [floats(rows, heads, head_size), cache, np.arange(rows)]
    return Call(ops.CachedAttentionParam(head_size**-0.5), inputs)


@workload("concat", "channels", *_IMAGE)
def concat(*shape: int) -> Call:
    return Call(ops.ConcatParam(3), [floats(*shape)] * 2)


def _conv(shape: Sizes, size: int, channels: int) -> Call:
    inputs = [floats(*shape), _weights(1, size * size * shape[-1], channels), floats(channels)]
    return Call(ops.ConvParam(_window(size, 1, size // 2), channels, 1, _BIAS), inputs, (1, 2))


@workload("conv", "3x3", *_IMAGE)
def conv_3x3(*shape: int) -> Call:
    return _conv(shape, 3, shape[-1])


@workload("conv", "1x1, 6x wider", 1, 14, 14, 96)
def conv_1x1(*shape: int) -> Call:
    return _conv(shape, 1, 6 * shape[-1])


@workload("conv_chain", "inverted residual", 1, 56, 56, 24)
def conv_chain(*shape: int) -> Call:
    wide = *shape[:3], 6 * shape[3]
    widen, spatial, project = conv_1x1(*shape), depthwise_conv(*wide), _conv(wide, 1, shape[3])
    layers = (
        ops.FusedLayer("conv", widen.param, (0, 1, 2), wide),
        ops.FusedLayer("depthwise_conv", spatial.param, (7, 3, 4), wide),
        ops.FusedLayer("conv", project.param, (8, 5, 6), shape),
    )
    inputs = [*widen.inputs, *spatial.inputs[1:], *project.inputs[1:]]
    return Call(ops.ConvChainParam(layers), inputs, tuple(range(1, 7)))


@workload("conv_transpose", "2x2, stride 2", *_IMAGE)
def conv_transpose(*shape: int) -> Call:
    inputs = [floats(*shape), _weights(1, 2 * shape[-1], 2 * shape[-1])]
    return Call(ops.ConvTransposeParam(_window(2, 2, 0), shape[-1]), inputs, (1,))


@workload("cumulate", "sum along the last axis", 128, 1536)
def cumulate(*shape: int) -> Call:
    return Call(ops.CumulateParam(1), [floats(*shape)])


@workload("dense", "4x wider", 128, 384)
def dense(rows: int, depth: int) -> Call:
    inputs = [floats(rows, depth), _weights(depth, 4 * depth), floats(4 * depth)]
    return Call(ops.DenseParam(4 * depth, _BIAS), inputs, (1, 2))


workload("dense", "one row", 1, 1024)(dense)


def _in_blocks(bits: int, channels: int, depth: int) -> tuple[ops.BlockFormat, Array]:
    form = ops.BlockFormat(bits)
    codes = np.random.default_rng(0).integers(1 << bits, size=(channels, depth), dtype=np.uint8)
    scales = np.full((channels, -(-depth // form.block), 1), 2.0**-bits, np.float16)
    return form, pack_blocks(BlockWeights(form, codes, scales))


def _block_dense(bits: int, rows: int, depth: int) -> Call:
    form, weights = _in_blocks(bits, 4 * depth, depth)
    inputs = [floats(rows, depth), weights, floats(4 * depth)]
    return Call(ops.BlockDenseParam(form, 4 * depth, depth, _BIAS), inputs, (1, 2))


for _bits in (4, 8):
    workload("block_dense", f"{_bits} bits, 4x wider", 128, 384)(partial(_block_dense, _bits))
    workload("block_dense", f"{_bits} bits, one row", 1, 1024)(partial(_block_dense, _bits))


@workload("block_gather", "512 rows of 4 bits", 8192, 384)
def block_gather(rows: int, width: int) -> Call:
    form, weights = _in_blocks(4, rows, width)
    param = ops.BlockGatherParam(form, rows, width)
    return Call(param, [weights, gather(rows, width).inputs[1]], (0,))


@workload("depthwise_conv", "3x3", 1, 56, 56, 144)
def depthwise_conv(*shape: int) -> Call:
    inputs = [floats(*shape), _weights(9, shape[-1]), floats(shape[-1])]
    return Call(ops.DepthwiseConvParam(_window(3, 1, 1), shape[-1], _BIAS), inputs, (1, 2))


@workload("dims_value", "int64", 4)
def dims_value(count: int) -> Call:
    return Call(ops.DimsValueParam((count,), tuple(range(count))), [])


@workload("elementwise", "add", 128, 1536)
def add(*shape: int) -> Call:
    return Call(ops.ElementwiseParam(_BIAS), [floats(*shape)] * 2)


@workload("elementwise", "gelu", 128, 1536)
def gelu(*shape: int) -> Call:
    return Call(ops.ElementwiseParam((Step(Fn.GELU, (0,)),)), [floats(*shape)])


@workload("expand", "12 copies", 128, 128)
def expand(*shape: int) -> Call:
    return Call(ops.ExpandParam((12, *shape)), [floats(*shape)])


@workload("gather", "512 rows", 8192, 384)
def gather(rows: int, width: int) -> Call:
    indices = np.random.default_rng(0).integers(rows, size=512)
    return Call(ops.GatherParam(0), [floats(rows, width), indices], (0,))


@workload("layer_norm", "with a shift", 128, 384)
def layer_norm(rows: int, width: int) -> Call:
    return Call(ops.LayerNormParam(1e-5, _BIAS), [floats(rows, width), floats(width)], (1,))


@workload("matmul", "attention scores", 12, 128, 32)
def matmul(*shape: int) -> Call:
    return Call(ops.MatMulParam(transpose_b=True), [floats(*shape)] * 2)


@workload("nms", "keeps 100", 8, 1000)
def nms(classes: int, boxes: int) -> Call:
    lows = floats(1, boxes, 2)
    limits = np.array(0.5, np.float32), np.array(0, np.float32)
    inputs = [np.concatenate([lows, lows + 1], 2), floats(1, classes, boxes), *limits]
    return Call(ops.NmsParam(100, boxes), inputs, (2, 3))


@workload("nonzero", "half are true", 128, 1536)
def nonzero(*shape: int) -> Call:
    flags = floats(*shape) > 0
    return Call(ops.NonZeroParam(int(flags.sum())), [flags])


@workload("pad", "1 pixel", *_IMAGE)
def pad(*shape: int) -> Call:
    inputs = [floats(*shape), np.zeros((), np.float32)]
    return Call(ops.PadParam((0, 1, 1, 0), (0, 1, 1, 0)), inputs, (1,))


@workload("pool", "max 3x3, stride 2", 1, 112, 112, 64)
def pool(*shape: int) -> Call:
    return Call(ops.PoolParam(ops.PoolKind.MAX, _window(3, 2, 1)), [floats(*shape)])


@workload("random", "uniform", 128, 1536)
def random(*shape: int) -> Call:
    return Call(ops.RandomParam(shape, 0), [])


@workload("range", "int64", 4096)
def range_(count: int) -> Call:
    return Call(ops.RangeParam(count), [])


@workload("recurrent", "lstm", 32, 4, 128)
def recurrent(steps: int, batch: int, hidden: int) -> Call:
    """The last size is that of the state, a quarter of the input's."""
    kinds = ops.SquashKind.SIGMOID, ops.SquashKind.TANH, ops.SquashKind.TANH
    param = ops.RecurrentParam(ops.Cell.LSTM, hidden, tuple(map(ops.Squash, kinds)))
    x, spans = floats(steps, batch, 4 * hidden), np.zeros(0, np.int64)
    states = [floats(batch, hidden)] * 2
    return Call(param, [x, spans, _weights(4, hidden, hidden), floats(0), *states], (2, 3))


@workload("reduce", "spatial mean", *_IMAGE)
def reduce(*shape: int) -> Call:
    return Call(ops.ReduceParam(ops.ReduceKind.MEAN, (1, 2)), [floats(*shape)])


@workload("reshape", "as a copy", *_IMAGE)
def reshape(*shape: int) -> Call:
    return Call(ops.ReshapeParam((math.prod(shape),)), [floats(*shape)])


@workload("resize", "bilinear, 2x", *_IMAGE)
def resize(*shape: int) -> Call:
    sizes = 2 * shape[1], 2 * shape[2]
    param = ops.ResizeParam(sizes, (2, 2), ops.Interpolation.LINEAR, ops.Coordinates.HALF_PIXEL)
    return Call(param, [floats(*shape)])


@workload("grid_sample", "4,096 points", *_IMAGE)
def grid_sample(*shape: int) -> Call:
    points = [np.abs(floats(shape[0], 4096)) * np.float32(size / 3) for size in shape[1:3]]
    return Call(ops.GridSampleParam(), [floats(*shape), *points])


@workload("roi_align", "64 regions, 7x7", *_IMAGE)
def roi_align(*shape: int) -> Call:
    regions = np.abs(floats(64, 4)) * np.float32(min(shape[1:3]) / 4)
    return Call(ops.RoiAlignParam(7, 7, 2), [floats(*shape), regions, np.zeros(64, np.int64)])


@workload("rotary", "half-split", 512, 9, 64)
def rotary(rows: int, heads: int, head_size: int) -> Call:
    angles = floats(rows, head_size // 2)
    return Call(ops.RotaryParam(), [floats(rows, heads, head_size), np.cos(angles), np.sin(angles)])


@workload("scatter", "512 rows", 8192, 384)
def scatter(rows: int, width: int) -> Call:
    return Call(ops.ScatterParam(), [*gather(rows, width).inputs, floats(512, width)])


@workload("slice", "half the channels", *_IMAGE)
def slice_(*shape: int) -> Call:
    sizes = *shape[:3], shape[3] // 2
    return Call(ops.SliceParam((0,) * 4, (1,) * 4, sizes), [floats(*shape)])


@workload("softmax", "last axis", 12, 128, 128)
def softmax(*shape: int) -> Call:
    return Call(ops.SoftmaxParam(2), [floats(*shape)])


@workload("sparse_dense", "a quarter kept", 196, 112)
def sparse_dense(rows: int, depth: int) -> Call:
    matrix = floats(depth, 6 * depth)
    weights = pack_sparse(matrix * (abs(matrix) > np.quantile(abs(matrix), 0.75)))
    param = ops.SparseDenseParam(6 * depth, depth, _BIAS)
    return Call(param, [floats(rows, depth), *weights, floats(6 * depth)], (1, 2, 3, 4))


@workload("top_k", "the best 5", 32, 1000)
def top_k(rows: int, width: int) -> Call:
    return Call(ops.TopKParam(min(5, width)), [floats(rows, width)])


@workload("transpose", "to channels first", *_IMAGE)
def transpose(*shape: int) -> Call:
    return Call(ops.TransposeParam((0, 3, 1, 2)), [floats(*shape)])


@workload("tree_ensemble", "100 trees of depth 6", 1000, 20)
def tree_ensemble(rows: int, features: int) -> Call:
    rng, place = np.random.default_rng(0), np.tile(np.arange(127), 100)
    own, is_leaf = np.arange(len(place)), place >= 63
    columns = np.where(is_leaf, 0, rng.integers(1, 2 * features + 1, len(own)))
    bounds = np.where(is_leaf, own, keys_of(floats(len(own))))
    nodes = np.stack([columns, bounds, np.where(is_leaf, own, own + place + 1)], 1)
    trees = np.array([(root, 6, 0) for root in own[::127]], np.int32)
    inputs = [floats(rows, features), nodes.astype(np.int32), trees, floats(len(own), 1)]
    return Call(ops.TreeEnsembleParam(1), inputs, (1, 2, 3))


@workload("viterbi", "one sequence", 128, 57)
def viterbi(steps: int, tags: int) -> Call:
    inputs = [floats(steps, tags), np.array([0, steps]), floats(tags + 2, tags)]
    return Call(ops.ViterbiParam(), inputs, (2,))


@workload("weight_only_dense", "4 bits", 128, 384)
def weight_only_dense(rows: int, depth: int) -> Call:
    param = ops.WeightOnlyDenseParam(4, 32, False, 4 * depth, depth, _BIAS)
    weights = floats(*param.weights_shape).view(np.int32)
    return Call(param, [floats(rows, depth), weights, floats(4 * depth)], (1, 2))
