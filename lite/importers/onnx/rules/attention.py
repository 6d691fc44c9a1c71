"""onnxruntime's attention ops and its rotary embedding.

Attention is spelled out, so that the passes make one kernel of it wherever they can. Heads are
[batch, tokens, heads, size] until the past is joined, and [batch, heads, tokens, size] after.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lite.errors import UnsupportedError
from lite.importers.lowering import gemm, normalization, shapes
from lite.importers.lowering.builder import SourceBuilder
from lite.importers.lowering.guards import require_between, unwrapped
from lite.importers.lowering.indexing import column, gather, scatter
from lite.importers.lowering.terms import Term
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import microsoft_rule
from lite.ir import dims
from lite.ir.conditions import require, require_at_most, require_equal
from lite.ir.dims import Dim
from lite.ir.graph import Value
from lite.ir.types import DType, fixed
from lite.ops import Fn, ReduceKind, RotaryParam, ScatterKind

_SWAP = (0, 2, 1, 3)
_LOWEST = float(np.finfo(np.float32).min)


def _heads(b: SourceBuilder, x: Value, count: int) -> Value:
    require(x.rank == 3 and count > 0, f"cannot split {x.type} into {count} heads")
    require_equal(x.shape[2] // count * count, x.shape[2], "the heads do not divide the channels")
    return b.reshape(x, (*x.shape[:2], count, x.shape[2] // count))


def _rotated(
    b: SourceBuilder, x: Value, positions: Value, tables: Sequence[Value], interleaved: bool
) -> Value:
    """`positions` broadcast to [batch, tokens]. The tables are the cosines and the sines."""
    rows = dims.product(x.shape[:2])
    places = b.reshape(b.expand(unwrapped(b, b.with_rank(positions, 2)), x.shape[:2]), [rows])
    angles = (gather(b, table, places) for table in tables)
    turned = b.add(RotaryParam(interleaved), b.reshape(x, (rows, *x.shape[2:])), *angles)
    return b.reshape(turned, x.shape)


def _positions_from(b: SourceBuilder, first: Value, count: Dim) -> Value:
    return b.apply(Fn.ADD, b.cast(first, DType.INT64), shapes.positions(b, count))


@microsoft_rule("RotaryEmbedding")
def rotary_embedding(op: OnnxOp) -> Value:
    b, (x, positions, *tables) = op.b, op.inputs(4)
    if op.flag("is_packed_batching") or op.number("scale", 1) != 1:
        raise UnsupportedError("packed batches or a scale")
    require(x.rank in (3, 4) and tables[0].rank == 2, f"cannot turn {x.type} by {tables[0].type}")
    turned, count = op.integer("rotary_embedding_dim", 0), op.integer("num_heads", 0)
    if x.rank == 4:
        heads = b.transpose(x, _SWAP)
    else:
        width, pairs = fixed([x.shape[2], tables[0].shape[1]])
        heads = _heads(b, x, count if turned else width // max(2 * pairs, 1))
    tables = [b.narrow(table, 1, 0, (turned or heads.shape[3]) // 2) for table in tables]
    if positions.rank < 2:
        positions = _positions_from(b, b.reshape(positions, ()), heads.shape[1])
    result = _rotated(b, heads, positions, tables, op.flag("interleaved"))
    return b.transpose(result, _SWAP) if x.rank == 4 else b.reshape(result, x.shape)


def _scores(op: OnnxOp, q: Value, k: Value) -> Term:
    scale = op.number("scale", 0) or fixed(q.shape[3:])[0] ** -0.5
    return Term(op.b, gemm.matmul(op.b, q, k, transpose_right=True)) * scale


def _plus(scores: Term, addend: Value | None) -> Term:
    if addend is None:
        return scores
    return Term(scores.b, shapes.apply_within(scores.b, Fn.ADD, scores.value, addend))


def _penalty(is_seen: Term, amount: float) -> Value:
    return is_seen.choose(is_seen.b.scalar(0, DType.FLOAT32), amount).value


def _weighted(b: SourceBuilder, weights: Value, v: Value) -> Value:
    """[batch, tokens, heads * size]."""
    return shapes.flatten_from(b, b.transpose(gemm.matmul(b, weights, v), _SWAP), 2)


def _seen_keys(b: SourceBuilder, mask: Value, batch: Dim, keys: Dim) -> Term:
    """From lengths, from ends and then starts, or from flags for each key or each pair."""
    if mask.rank == 1:
        bounds = b.reshape(b.cast(mask, DType.INT64), (mask.shape[0], 1, 1, 1))
        places, extra = Term(b, shapes.positions(b, keys)), mask.shape[0] - batch
        problem = "a mask of rank 1 must hold lengths, or ends and then starts"
        require_equal(extra * (extra - batch), 0, problem)
        is_seen = places < b.narrow(bounds, 0, 0, batch)
        if extra == 0:
            return is_seen
        # Zeros follow, so that a mask of lengths alone starts at the first key.
        starts = b.narrow(shapes.pad_axis(b, bounds, 0, 0, batch), 0, batch, batch)
        return is_seen & (places >= starts)
    if mask.rank not in (2, 3):
        raise UnsupportedError(f"a mask of rank {mask.rank}")
    return Term(b, shapes.unsqueeze(b, mask, [1, 2][: 4 - mask.rank])) > 0


def _masked_attention(
    op: OnnxOp, q: Value, k: Value, v: Value, mask: Value | None, bias: Value | None, past: Dim
) -> Value:
    b, (batch, _, tokens, _), keys = op.b, q.shape, k.shape[2]
    amount = op.number("mask_filter_value", -10000)
    penalties = mask and _penalty(_seen_keys(b, mask, batch, keys), amount)
    if op.flag("unidirectional"):
        own = Term(b, shapes.positions(b, tokens, 1)) + b.scalar(past, DType.INT64)
        if keys != past + tokens:  # onnxruntime lets the last query see every key.
            own = own(Fn.EQUAL, past + tokens - 1).choose(b.scalar(keys, DType.INT64), own)
        is_earlier = own >= shapes.positions(b, keys)
        penalties = is_earlier.choose(penalties or b.scalar(0, DType.FLOAT32), _LOWEST).value
    if bias and penalties:
        penalties = b.apply(Fn.ADD, bias, penalties)
    scores = _plus(_scores(op, q, k), penalties or bias)
    return _weighted(b, normalization.softmax(b, scores.value, 3), v)


@microsoft_rule("Attention")
def attention(op: OnnxOp) -> list[Value]:
    b, (x, weights), bias, past = op.b, op.inputs(2), op.optional(2), op.optional(4)
    for name in ("do_rotary", "past_present_share_buffer"):
        if op.flag(name):
            raise UnsupportedError(f"{name}=1")
    op.ignore("rotary_embedding_dim")
    require(weights.rank == 2, f"the weights must be a matrix, got {weights.type}")
    widths: Sequence[Dim] = op.integers("qkv_hidden_sizes", ()) or [weights.shape[1] // 3] * 3
    require(len(widths) == 3, "qkv_hidden_sizes must hold three sizes")
    biases = shapes.split(b, bias, 0, widths) if bias else [None] * 3
    q, k, v = (
        _plus(Term(b, gemm.matmul(b, x, part)), own and b.folded(own)).value
        for part, own in zip(shapes.split(b, weights, 1, widths), biases, strict=True)
    )
    q, k, v = (b.transpose(_heads(b, y, op.integer("num_heads")), _SWAP) for y in (q, k, v))
    if past:
        require(past.rank == 5, f"the past must have rank 5, got {past.type}")
        k, v = (b.concat([column(b, past, i, 0), new], 2) for i, new in enumerate((k, v)))
    length = past.shape[3] if past else 0
    result = _masked_attention(op, q, k, v, op.optional(3), op.optional(5), length)
    return [result, shapes.stack(b, [k, v], 0)] if op.wants(1) else [result]


@microsoft_rule("MultiHeadAttention")
def multi_head_attention(op: OnnxOp) -> list[Value]:
    b, count, bias = op.b, op.integer("num_heads"), op.optional(3)
    q, k, v = op.input(0), op.optional(1), op.optional(2)
    if k is None or v is None:
        raise UnsupportedError("packed queries, keys and values")
    has_heads = k.rank == 4
    if bias:
        widths = [q.shape[-1], q.shape[-1], bias.type.size - 2 * q.shape[-1]]
        parts = [b.folded(part) for part in shapes.split(b, bias, 0, widths)]
        q = b.apply(Fn.ADD, q, parts[0])
        if not has_heads:  # Otherwise they come from an earlier run, which has added it.
            k, v = b.apply(Fn.ADD, k, parts[1]), b.apply(Fn.ADD, v, parts[2])
    q = b.transpose(_heads(b, q, count), _SWAP)
    if not has_heads:
        k, v = (b.transpose(_heads(b, y, count), _SWAP) for y in (k, v))
    length: Dim = 0
    if past := op.optional(6):
        k, v, length = b.concat([past, k], 2), b.concat([op.input(7), v], 2), past.shape[2]
    return [_masked_attention(op, q, k, v, op.optional(4), op.optional(5), length), k, v]


def _grouped_heads(op: OnnxOp) -> list[Value]:
    b, x, shared = op.b, op.input(0), op.integer("kv_num_heads")
    counts = [op.integer("num_heads"), shared, shared]
    require(shared > 0 and counts[0] % shared == 0, "kv_num_heads must divide num_heads")
    if op.optional(1) is None:
        return shapes.split(b, _heads(b, x, sum(counts)), 2, counts)
    return [_heads(b, y, count) for y, count in zip(op.inputs(3), counts, strict=True)]


def _appended(b: SourceBuilder, past: Value | None, new: Value, places: Term, room: Dim) -> Value:
    """`room` positions: the past's up to the first of `places`, then the new ones, then zeros."""
    batch, _, heads, size = new.shape
    if past is None:
        past = b.expand(b.scalar(0, new.dtype), (batch, heads, 0, size))
    require(past.rank == 4, f"the past must have rank 4, got {past.type}")
    whole = shapes.pad_axis(b, past, 2, 0, room - past.shape[2])
    first = b.reshape(b.narrow(places.value, 1, 0, 1), (batch, 1, 1, 1))
    whole = (Term(b, shapes.positions(b, room, 1)) < first).choose(whole, 0).value
    planes = Term(b, b.reshape(shapes.positions(b, batch * heads), (batch, 1, heads)))
    rows = planes * b.scalar(room, DType.INT64) + shapes.unsqueeze(b, places.value, [2])
    flat = b.reshape(whole, (batch * heads * room, size))
    return b.reshape(scatter(b, flat, rows.value, new, ScatterKind.REPLACE), whole.shape)


@microsoft_rule("GroupQueryAttention")
def group_query_attention(op: OnnxOp) -> list[Value]:
    """Each sequence has a length of its own, and is padded at its end."""
    b, (q, k, v), past = op.b, _grouped_heads(op), op.optional(3)
    (batch, tokens, heads, size), total = q.shape, b.dim(op.input(6), "total_sequence_length")
    require_at_most(tokens, total, "total_sequence_length is less than the new tokens")
    lengths = Term(b, b.reshape(b.cast(op.input(5), DType.INT64), (batch, 1))) + 1
    # A first prompt starts at 0, however short it is. Later tokens end their sequence.
    follows = dims.is_less(tokens, total)
    firsts = (lengths - b.scalar(tokens, DType.INT64)) * b.scalar(follows, DType.INT64)
    problem = "seqlens_k does not fit total_sequence_length"
    require_between(b, firsts.value, 0, total - tokens, problem)
    places = Term(b, _positions_from(b, firsts.value, tokens))
    interleaved, given = op.flag("rotary_interleaved"), op.optional(9)
    tables = [table for table in (op.optional(7), op.optional(8)) if table]
    if op.flag("do_rotary"):
        require(len(tables) == 2, "do_rotary needs the cosines and the sines")
        if given:  # A first prompt counts on from the first of them.
            start = column(b, b.reshape(given, [given.type.size]), 0)
            counted = _positions_from(b, start, tokens)
            given = b.apply(Fn.WHERE, b.scalar(follows, DType.BOOL), given, counted)
        q, k = (_rotated(b, x, given or places.value, tables, interleaved) for x in (q, k))
    room = dims.as_size(dims.maximum(total, past.shape[2]) if past and past.rank == 4 else total)
    presents = [_appended(b, op.optional(3 + i), x, places, room) for i, x in enumerate((k, v))]
    for name in ("sliding_window_cache", "qk_output", "kv_cache_bit_width"):
        if op.flag(name):
            raise UnsupportedError(f"{name}={op.integer(name)}")

    def repeated(x: Value) -> Value:
        shared = x.shape[1]
        copies = b.expand(shapes.unsqueeze(b, x, [2]), (batch, shared, heads // shared, room, size))
        return b.reshape(copies, (batch, heads, room, size))

    keys, values = map(repeated, presents)
    scores = _scores(op, b.transpose(q, _SWAP), keys)
    if cap := op.number("softcap", 0):
        scores = (scores / cap)(Fn.TANH) * cap
    if bias := op.optional(10):
        scores = _plus(scores, shapes.pad_axis(b, bias, bias.rank - 1, 0, room - bias.shape[-1]))
    scores = _plus(scores, _penalty(_visible(op, places, lengths, room), _LOWEST))
    return [_weighted(b, _smooth_softmax(op, scores), values), *presents]


def _visible(op: OnnxOp, places: Term, lengths: Term, room: Dim) -> Term:
    """[batch, 1, tokens, room]."""
    b, window = op.b, op.integer("local_window_size", -1)
    own, ends = (Term(b, shapes.unsqueeze(b, x.value, [1, 3])) for x in (places, lengths))
    keys = Term(b, shapes.positions(b, room))
    is_seen = (keys <= own) & (keys < ends) if op.flag("causal", True) else keys < ends
    return is_seen & (keys > own - window) if window >= 0 else is_seen


def _smooth_softmax(op: OnnxOp, scores: Term) -> Value:
    """A sink is one more score, whose weight goes nowhere."""
    b, sink = op.b, op.optional(11)
    if op.integer("smooth_softmax", 0) != 1 and sink is None:
        return normalization.softmax(b, scores.value, 3)
    extra = b.reshape(sink, (sink.type.size, 1, 1)) if sink else b.scalar(0, DType.FLOAT32)
    peak = Term(b, b.reduce(ReduceKind.MAX, scores.value, [3]))(Fn.MAX, extra)
    powers = (scores - peak)(Fn.EXP)
    rest = (Term(b, extra) - peak)(Fn.EXP)
    return (powers / (rest + b.reduce(ReduceKind.SUM, powers.value, [3]))).value
