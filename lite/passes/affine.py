"""Merges constant scales and shifts with each other, and folds them into weights."""

from __future__ import annotations

import numpy as np

from lite import ops
from lite.ir.graph import Node, Value, constant
from lite.ir.types import Array, DType
from lite.ops import Fn
from lite.ops.builder import Builder
from lite.passes.convolutions import is_padded
from lite.passes.queries import arguments, with_constant
from lite.passes.rounding import must_be_exact, representable
from lite.passes.weights import Weights, is_linear


def _affine(node: Node | None, fn: Fn) -> tuple[Value, Array] | None:
    """x and c, for a float32 `fn(x, c)` whose c is a scalar or has one entry per channel."""
    found = with_constant(node, fn)
    if node is None or not found:
        return None
    x, c = found
    fits = x.dtype == DType.FLOAT32 and x.type == node.output.type
    return found if fits and (c.ndim == 0 or c.shape == x.shape[-1:]) else None


def _absorbable(value: Value, fn: Fn) -> tuple[Value, Array] | None:
    return _affine(value.producer, fn) if value.is_private else None


def _is_bare_product(value: Value) -> bool:
    return value.is_private and is_linear(value.producer)


def _apply_constant(build: Builder, fn: Fn, x: Value, exact: Array) -> Value | None:
    if fn == Fn.ADD:  # A shift that underflows is as good as zero; a scale is not.
        exact = np.where(np.abs(exact) < np.finfo(np.float32).tiny, 0, exact)
    rounded = representable(exact, x.dtype)
    return None if rounded is None else build.apply(fn, x, constant(rounded))


def merge_alike(build: Builder, node: Node) -> Value | None:
    """(x + a) + b and (x * a) * b."""
    for fn, combine in ((Fn.ADD, np.add), (Fn.MUL, np.multiply)):
        outer = _affine(node, fn)
        inner = outer and _absorbable(outer[0], fn)
        if outer and inner and not must_be_exact(node.output):
            with np.errstate(all="ignore"):
                merged = combine(inner[1], outer[1], dtype=np.float64)
            return _apply_constant(build, fn, inner[0], merged)
    return None


def scale_before_shift(build: Builder, node: Node) -> Value | None:
    """(x + a) * b becomes x * b + a * b, where x can absorb the scale."""
    scale = _affine(node, Fn.MUL)
    shift = scale and _absorbable(scale[0], Fn.ADD)
    if not scale or not shift or must_be_exact(node.output):
        return None
    x = shift[0]
    if not (_is_bare_product(x) or _absorbable(x, Fn.MUL)):
        return None
    with np.errstate(all="ignore"):
        moved = shift[1].astype(np.float64) * scale[1]
    return _apply_constant(build, Fn.ADD, build.apply(Fn.MUL, x, constant(scale[1])), moved)


def bias_before_residual(build: Builder, node: Node) -> Value | None:
    """(product + r) + b becomes (product + b) + r, the order that epilogues run fastest in."""
    shift = _affine(node, Fn.ADD)
    if not shift or not shift[0].is_private:
        return None
    terms = arguments(shift[0].producer, Fn.ADD)
    if len(set(terms)) != 2 or any(term.data is not None for term in terms):
        return None
    for term, residual in (terms, terms[::-1]):
        biased = _absorbable(term, Fn.ADD)
        if term.type == node.output.type and _is_bare_product(biased[0] if biased else term):
            return build.apply(Fn.ADD, build.apply(Fn.ADD, term, constant(shift[1])), residual)
    return None


def fold_scale_back(build: Builder, node: Node) -> Value | None:
    scale = _affine(node, Fn.MUL)
    if not scale or not scale[0].producer or not _is_bare_product(scale[0]):
        return None
    product = scale[0].producer
    return Weights.of(product).times_outputs(scale[1]).apply(build, product.inputs[0])


def fold_scale_forward(build: Builder, node: Node) -> Value | None:
    """Padding does no harm here: zeros scale to zeros."""
    if is_linear(node) and (scale := _absorbable(node.inputs[0], Fn.MUL)):
        return Weights.of(node).times_inputs(scale[1]).apply(build, scale[0])
    return None


def fold_shift_forward(build: Builder, node: Node) -> Value | None:
    """Only where every output sees every tap, so that the shift adds the same to each."""
    if not is_linear(node) or isinstance(node.param, ops.ConvTransposeParam):
        return None
    if not isinstance(node.param, ops.DenseParam) and is_padded(node.param.window):
        return None
    shift = _absorbable(node.inputs[0], Fn.ADD)
    # A shift of raw input may be there to centre it, which keeps the sums accurate. A bias is free.
    if not shift or shift[0].producer is None or _is_bare_product(shift[0]):
        return None
    product = build.add(node.param, shift[0], node.inputs[1])
    return _apply_constant(build, Fn.ADD, product, Weights.of(node).response(shift[1]))


def scale_after_matmul(build: Builder, node: Node) -> Value | None:
    """A scalar factor of either operand is free in the epilogue."""
    if not isinstance(node.param, ops.MatMulParam) or node.param.epilogue:
        return None
    for index, operand in enumerate(node.inputs):
        scale = _absorbable(operand, Fn.MUL)
        if scale and scale[1].ndim == 0 and not must_be_exact(node.output):
            operands = [scale[0] if i == index else x for i, x in enumerate(node.inputs)]
            return build.apply(Fn.MUL, build.add(node.param, *operands), constant(scale[1]))
    return None


BACKWARD = (merge_alike, scale_before_shift, bias_before_residual, fold_scale_back)
FORWARD = (fold_scale_forward, fold_shift_forward, scale_after_matmul)
