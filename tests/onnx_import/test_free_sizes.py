"""One file serves several input sizes, which the node cases never ask, and old opsets work too."""

import itertools

import numpy as np
import pytest

import lite
from tests.support.conversion import (
    assert_like_onnxruntime,
    assert_same,
    op_types,
    predictors,
    randoms,
)
from tests.support.onnx_models import make_model, node

# Each letter is a free size, with two values.
SIZES = {"n": (1, 3), "t": (9, 5), "h": (7, 12), "w": (10, 5)}
IMAGE, VOLUME, SERIES = ("n", 4, "h", "w"), ("n", 2, "t", "h", "w"), ("t", "n", 5)
CUBE = {"kernel_shape": [3, 2, 3], "strides": [2, 1, 2], "pads": [1, 0, 1, 1, 1, 0]}


def case(op_type, *operands, outputs="y", opset=20, **attributes):
    """An operand is an input's shape as a tuple, None for one left out, or a constant."""
    names = ["" if each is None else f"in{i}" for i, each in enumerate(operands)]
    given = {name: each for name, each in zip(names, operands, strict=True) if name}
    inputs = {name: list(each) for name, each in given.items() if isinstance(each, tuple)}
    constants = {name: each for name, each in given.items() if name not in inputs}
    op = node(op_type, names, outputs, **attributes)
    label = "-".join(map(str, [op_type, opset, *attributes.values()]))
    return pytest.param(make_model([op], inputs, outputs, constants, opset), inputs, id=label)


def recurrent(op_type, gates, direction, **attributes):
    count = 1 + (direction == "bidirectional")
    weights = (randoms(count, gates * 6, *rest) / 2 for rest in ([5], [6]))
    operands = SERIES, *weights, randoms(count, gates * 12), None, (count, "n", 6)
    return case(op_type, *operands, outputs="y h", hidden_size=6, direction=direction, **attributes)


def attention(queries, heads, mask=None, **attributes):
    new, past = ("n", heads, queries, 8), ("n", heads, "t", 8)
    operands = ("n", 4, queries, 8), new, new, mask, past, past
    return case("Attention", *operands, outputs="y keys values", opset=23, **attributes)


TUNED = {
    "recurrent": [
        recurrent("LSTM", 4, "bidirectional"),
        recurrent("GRU", 3, "reverse", linear_before_reset=1),
        recurrent("GRU", 3, "forward"),
        recurrent("RNN", 1, "forward", activations=["Relu"]),
    ],
    "conv": [case("Conv", ("n", 4, "t"), randoms(6, 4, 3), pads=[2, 2], dilations=[2])],
    "attention": [
        attention(1, 4),
        attention("h", 4),
        attention(1, 2),
        attention(3, 4, is_causal=1),
    ],
}
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
CASES = [
    *itertools.chain(*TUNED.values()),
    case("Conv", VOLUME, randoms(4, 1, 3, 2, 3), randoms(4), group=2, **CUBE),
    case("ConvTranspose", VOLUME, randoms(2, 3, 3, 2, 3), **CUBE),
    case("Conv", IMAGE, (3, 4, 3, 3), auto_pad="SAME_LOWER", strides=[2, 3]),
    case("MaxPool", VOLUME, outputs="y places", **CUBE),
    case("AveragePool", VOLUME, **CUBE),
    case("LpPool", IMAGE, kernel_shape=[2, 3], p=3),
    case("LRN", IMAGE, size=3),
    case("GroupNormalization", IMAGE, randoms(4), randoms(4), num_groups=2, opset=21),
    case("RMSNormalization", SERIES, randoms(5), opset=23),
    case("MeanVarianceNormalization", IMAGE),
    *(
        case("Resize", IMAGE, None, [1, 1, 1.5, 0.75], mode=m, coordinate_transformation_mode=c)
        for m, c in itertools.product(["linear", "cubic"], COORDINATES)
    ),
    case("Resize", IMAGE, None, None, [4, 6], axes=[2, 3], mode="linear", antialias=1),
    case("Resize", IMAGE, None, None, [9, 9], axes=[2, 3], nearest_mode="ceil"),
    *(case("Pad", IMAGE, [0, 0, 2, 0, 0, 1, 1, 3], mode=m) for m in ("reflect", "edge", "wrap")),
    case("Pad", IMAGE, [0, 0, -2, 1, 0, 0, 1, -1], 0.5),
    *(
        case("GridSample", IMAGE, ("n", "t", 3, 2), mode=mode, padding_mode=border)
        for mode, border in (("linear", "zeros"), ("nearest", "border"), ("cubic", "reflection"))
    ),
    case("RoiAlign", IMAGE, [[0.5, 1, 4, 6], [2, 2, 3, 9]], [0, 0], output_height=2),
    case("NonMaxSuppression", ("n", "h", 4), ("n", 2, "h"), [4], [0.1], [-0.5]),
    case("TopK", IMAGE, [3], outputs="y places", axis=2),
    case("Unique", ("t",), outputs="y first inverse counts", sorted=0),
    case("NonZero", SERIES),
    case("GatherElements", ("h", "w"), [[0, -1], [2, 1]], axis=1),
    case("GatherND", IMAGE, [[0, 1, -1], [-1, 3, 2]]),
    case("ScatterND", ("h", "w"), [[1], [-1], [1]], (3, "w"), reduction="add"),
    case("ScatterElements", ("h", "w"), [[0, 3], [2, 1]], (2, 2), reduction="max"),
    case("Einsum", ("n", "h", "t"), ("n", "w", "t"), equation="bik,bjk->bji"),
    case("Einsum", ("n", "h", "h"), equation="...ii->...i"),
    case("DFT", ("n", "t", 2), None, 1, inverse=1),
    case("STFT", ("n", "h", 1), 2, randoms(4)),
    case("CumSum", IMAGE, 2, exclusive=1, reverse=1),
    case("Trilu", IMAGE, -1),
    case("Tile", SERIES, [2, 1, 3]),
    case("DepthToSpace", IMAGE, blocksize=2, mode="CRD"),
    case("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 3.0], mode="linear", opset=7),
    case("Resize", IMAGE, [1.0, 1.0, 2.0, 0.5], opset=10),
    case("Pad", IMAGE, pads=[0, 0, 1, 2] * 2, value=1.5, opset=7),
    case("Slice", IMAGE, starts=[1, -3], ends=[-1, 99], axes=[2, 3], opset=9),
    case("Clip", IMAGE, min=-0.5, opset=7),
    case("Softmax", IMAGE, axis=1, opset=11),
    case("TopK", IMAGE, outputs="y places", k=2, opset=9),
    case("Split", IMAGE, outputs="y z", split=[1, 3], axis=1, opset=11),
    case("Unsqueeze", SERIES, axes=[0, -1], opset=11),
    case("ReduceLogSumExp", IMAGE, axes=[0, 2], opset=13),
    case("Gemm", ("h", 5), (3, 5), (1,), transB=1, beta=0.5, opset=7),
]


@pytest.mark.parametrize(("model", "inputs"), CASES)
def test_like_onnxruntime(model, inputs):
    feeds = [
        {
            name: randoms(*(SIZES[size][turn] if size in SIZES else size for size in shape), seed=i)
            for i, (name, shape) in enumerate(inputs.items())
        }
        for turn in (0, 1)
    ]
    assert_like_onnxruntime(model, *feeds)


@pytest.mark.parametrize(
    ("kernel", "model"),
    [pytest.param(k, each.values[0], id=each.id) for k, cases in TUNED.items() for each in cases],
)
def test_the_tuned_kernel_is_used(kernel, model):
    assert kernel in op_types(model)


@pytest.mark.parametrize("spare", [0, 2])
def test_a_decoder_spelled_out_with_a_cache_and_a_mask_runs_as_attention(spare):
    """A mask that is longer than the keys is cut to their length."""
    nodes = [
        *(node("Concat", f"old_{name} x", name, axis=2) for name in "kv"),
        node("Transpose", "k", "turned", perm=[0, 1, 3, 2]),
        node("MatMul", "x turned", "scores"),
        node("Shape", "k", "length", start=2, end=3),
        node("Slice", "mask zero length", "cut") if spare else node("Identity", "mask", "cut"),
        node("Add", "scores cut", "masked"),
        node("Softmax", "masked", "weights"),
        node("MatMul", "weights v"),
    ]
    cache = ["batch", 2, "past", 8]
    inputs = {"x": ["batch", 2, "new", 8], "old_k": cache, "old_v": cache, "mask": ["total"]}
    model = make_model(nodes, inputs, "y k v", {"zero": [0]})
    assert "attention" in op_types(model)
    for batch, new, past in ((1, 4, 0), (2, 1, 5)):
        shapes = (batch, 2, new, 8), *[(batch, 2, past, 8)] * 2, (past + new + spare,)
        arrays = (randoms(*shape, seed=seed) for seed, shape in enumerate(shapes))
        assert_like_onnxruntime(model, dict(zip(inputs, arrays, strict=True)))


def test_sizes_that_must_be_equal_are_still_checked():
    nodes = [node("Concat", "old new", "all", axis=1), node("MatMul", "all weights")]
    inputs = {"old": ["n", "past"], "new": ["m", "length"], "weights": ["total", 2]}
    model = make_model(nodes, inputs)
    feeds = {"old": randoms(2, 3), "new": randoms(2, 1), "weights": randoms(4, 2)}
    assert_like_onnxruntime(model, feeds)
    for wrong, problem in (({"new": randoms(3, 1)}, "Concat"), ({"old": randoms(2, 4)}, "MatMul")):
        with pytest.raises(lite.LiteError, match=problem):
            predictors(model)[0].run(feeds | wrong)


def test_random_ops_are_seeded_and_well_distributed():
    nodes = [
        node("RandomNormalLike", "x", "normal", mean=2.0, scale=3.0, seed=1.0),
        node("RandomUniformLike", "x", "uniform", low=-1.0, high=3.0),
        node("RandomUniformLike", "x", "other", low=-1.0, high=3.0),
        node("Bernoulli", "x", "coins"),
        node("Multinomial", "logits", "picks", sample_size=20_000),
    ]
    constants = {"logits": np.log(np.float32([[1, 3, 4]]))}
    model = make_model(nodes, {"x": ["n"]}, "normal uniform other coins picks", constants)
    feeds = {"x": np.full(20_000, 0.25, np.float32)}
    host, *others = predictors(model)
    first = host.run(feeds)
    for predictor in others:
        assert_same(predictor.run(feeds), first.values())
    normal, uniform, other, coins, picks = first.values()
    measured = normal.mean(), normal.std(), uniform.min(), uniform.mean(), uniform.max()
    assert measured == pytest.approx((2, 3, -1, 1, 3), abs=0.06)
    assert (coins.mean(), *np.bincount(picks[0]) / picks.size) == pytest.approx(
        (0.25, 0.125, 0.375, 0.5), abs=0.012
    )
    for unrelated in (other, host.run(feeds)["uniform"]):
        assert abs(np.corrcoef(uniform, unrelated)[0, 1]) < 0.03
