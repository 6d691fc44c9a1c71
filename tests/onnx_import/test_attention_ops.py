"""onnxruntime's attention ops and its rotary embedding, against onnxruntime."""

import numpy as np
import pytest

import lite
from lite.errors import UnsupportedError
from tests.support.conversion import assert_like_onnxruntime, converted, op_types, randoms
from tests.support.ml_models import microsoft_model

BATCH, TOKENS, HEADS, SIZE = 2, 5, 4, 16
WIDTH = HEADS * SIZE
Q, K, V = (randoms(BATCH, TOKENS, WIDTH, seed=seed) for seed in range(3))
TABLES = [np.cos(randoms(20, SIZE // 2)), np.sin(randoms(20, SIZE // 2))]


def check(*arguments, **options):
    assert_like_onnxruntime(*microsoft_model(*arguments, **options))


def mask_of(kind, keys):
    flags = (randoms(BATCH, TOKENS, keys) > 0).astype(np.int32)
    flags[..., 0] = 1
    return {
        "none": None,
        "lengths": np.int32([keys, 2]),
        "spans": np.int32([keys, 3, 0, 0]),
        "keys": flags[:, 0],
        "pairs": flags,
    }[kind]


@pytest.mark.parametrize("mask", ["none", "lengths", "spans", "keys", "pairs"])
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_attention(mask, past, is_causal):
    cache = randoms(2, BATCH, HEADS, past, SIZE) if past else None
    inputs = [
        Q,
        randoms(WIDTH, 3 * WIDTH) / 8,
        randoms(3 * WIDTH),
        mask_of(mask, past + TOKENS),
        cache,
    ]
    outputs = "y present" if past else "y"
    check("Attention", inputs, outputs, [1, 2], num_heads=HEADS, unidirectional=is_causal)


def test_attention_with_its_other_options():
    inputs = [Q, randoms(WIDTH, 40) / 8, randoms(40), np.int32([5, 4, 1, 2]), None]
    inputs.append(randoms(1, HEADS, TOKENS, TOKENS))
    options = {"qkv_hidden_sizes": [8, 8, 24], "scale": 0.3, "mask_filter_value": -2.0}
    model, feeds = microsoft_model("Attention", inputs, "y", [1, 2], num_heads=HEADS, **options)
    assert_like_onnxruntime(model, feeds)
    assert op_types(model).count("attention") == 1


@pytest.mark.parametrize("mask", ["none", "lengths", "keys", "pairs"])
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_multi_head_attention(mask, past, is_causal):
    caches = [randoms(BATCH, HEADS, past, SIZE, seed=seed) for seed in range(2 * bool(past))]
    bias = randoms(BATCH, 1, TOKENS, past + TOKENS)
    inputs = [Q, K, V, randoms(3 * WIDTH), mask_of(mask, past + TOKENS), bias, *caches]
    check("MultiHeadAttention", inputs, "y k v", [3], num_heads=HEADS, unidirectional=is_causal)


@pytest.mark.parametrize("bias", [None, randoms(3 * WIDTH)], ids=["plain", "biased"])
@pytest.mark.parametrize("shape", [(BATCH, 7, WIDTH), (BATCH, HEADS, 7, SIZE)])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_cross_attention(bias, shape, is_causal):
    inputs = [Q, randoms(*shape), randoms(*shape, seed=1), bias]
    check("MultiHeadAttention", inputs, num_heads=HEADS, unidirectional=is_causal)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [[3], [[0, 1, 2, 3, 4], [9, 9, 7, 0, 19]]])
@pytest.mark.parametrize("has_heads", [False, True])
@pytest.mark.parametrize("turned", [0, 8])
def test_rotary_embedding(interleaved, positions, has_heads, turned):
    x = Q.reshape(BATCH, HEADS, TOKENS, SIZE) if has_heads else Q
    tables = [table[:, : turned // 2 or None] for table in TABLES]
    options = {"rotary_embedding_dim": turned, "num_heads": HEADS} if turned else {}
    check(
        "RotaryEmbedding", [x, positions, *tables], "y", [2, 3], interleaved=interleaved, **options
    )


def grouped(tokens, lengths, room, is_packed=False, extras=(), **attributes):
    batch = len(lengths)
    parts = [x[:batch, :tokens, :width] for x, width in ((Q, WIDTH), (K, 32), (V, 32))]
    parts = [np.concatenate(parts, 2), None, None] if is_packed else parts
    pasts = [None if room is None else randoms(batch, 2, room, SIZE, seed=seed) for seed in (0, 1)]
    inputs = [*parts, *pasts, np.int32(lengths) - 1, np.int32(max(lengths)), *extras]
    attributes |= {"num_heads": HEADS, "kv_num_heads": 2}
    return microsoft_model("GroupQueryAttention", inputs, "y k v", [7, 8], **attributes)


# The new tokens, each sequence's length with them, and the positions that the past has room for.
STEPS = {
    "prompt": (5, [5, 5], None),
    "empty past": (5, [5, 5], 0),
    "padded prompt": (5, [5, 3], 0),
    "token": (1, [7, 7], 6),
    "ragged tokens": (1, [7, 4], 6),
    "roomy past": (1, [7, 4], 12),
    "second prompt": (3, [9], 6),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"is_packed": True, "scale": 0.4, "softcap": 2.0},
        {"do_rotary": 1, "extras": TABLES, "local_window_size": 3},
        {"do_rotary": 1, "extras": TABLES, "rotary_interleaved": 1, "smooth_softmax": 1},
        {"extras": [None, None, None, None, randoms(HEADS)]},
        {"causal": 0},
    ],
    ids=lambda options: "-".join(options),
)
def test_group_query_attention(step, options):
    assert_like_onnxruntime(*grouped(*STEPS[step], **options))


@pytest.mark.parametrize("step", ["prompt", "token", "second prompt"])
def test_group_query_attention_with_positions_and_a_bias(step):
    tokens, lengths, _ = STEPS[step]
    positions = np.arange(len(lengths) * tokens).reshape(-1, tokens) + 2
    extras = [*TABLES, positions, randoms(1, HEADS, tokens, max(lengths))]
    assert_like_onnxruntime(*grouped(*STEPS[step], extras=extras, do_rotary=1))


def test_group_query_attention_is_one_kernel_and_checks_its_lengths():
    model, feeds = grouped(*STEPS["token"])
    assert op_types(model).count("attention") == 1 and "softmax" not in op_types(model)
    with pytest.raises(lite.LiteError, match="seqlens_k does not fit"):
        lite.load(converted(model)).run(feeds | {"x5": np.int32([7, 6])})


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (microsoft_model("Attention", [Q, Q[0].T], num_heads=1, do_rotary=1)[0], "do_rotary"),
        (microsoft_model("MultiHeadAttention", [Q], num_heads=1)[0], "packed queries"),
        (grouped(*STEPS["token"], k_quant_type="PER_TENSOR")[0], "k_quant_type"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_refusals(model, problem):
    with pytest.raises(UnsupportedError, match=problem):
        converted(model)
