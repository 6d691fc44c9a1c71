"""A model's inputs: those that the command line gives, and made-up ones for the rest."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from lite.cli import arrays, options
from lite.errors import LiteError, unknown_name
from lite.ir.types import Array
from lite.runtime.lod import levels_of
from lite.wording import shape_text

if TYPE_CHECKING:
    from lite.runtime.feeds import InputSpec
    from lite.runtime.predictor import Predictor


def _made_up(
    spec: InputSpec, wanted: Sequence[int | None], rng: np.random.Generator, varied: bool
) -> Array:
    typical = spec.typical_shape
    if len(wanted) != len(typical):
        raise LiteError(f"input {spec.name!r}: rank must be {len(typical)}, got {len(wanted)}")
    shape = [usual if size is None else size for size, usual in zip(wanted, typical, strict=True)]
    try:
        if spec.dtype.kind == "f":
            return np.asarray(rng.uniform(-1, 1, shape), spec.dtype)
        # One is a valid index, mask and divisor in nearly any model.
        ones = np.ones(shape, spec.dtype)
        if varied and spec.dtype == np.uint8:
            return rng.integers(0, 256, shape, spec.dtype)
        if varied and ones.ndim > 1:
            ones[..., 1:] = rng.integers(0, 2, ones[..., 1:].shape)
        return ones
    except ValueError as error:
        raise LiteError(f"input {spec.name!r}: {shape_text(shape)} is too large") from error


def gather(
    predictor: Predictor, args: argparse.Namespace, varied: bool = False
) -> tuple[dict[str, Array], list[str]]:
    """All the inputs, and the names of the ones that are made up.

    If `varied`, bytes are random, and other integer matrices have zeros among their ones.
    """
    given = arrays.read_inputs(args.input, predictor.input_names)
    shapes = options.by_name(args.input_shape)
    for name in shapes:
        if name in given:
            raise LiteError(f"input {name!r} has both --input and --input-shape")
        if name not in predictor.input_names:
            raise LiteError(f"--input-shape: {unknown_name('input', name, predictor.input_names)}")
    rng = np.random.default_rng(0)
    made_up = {
        spec.name: _made_up(spec, shapes.get(spec.name, spec.typical_shape), rng, varied)
        for spec in predictor.inputs
        if spec.name not in given
    }
    for name, array in (given | made_up).items():
        end = len(array) if array.ndim else 0
        for level in reversed(levels_of(name, {each: each for each in predictor.input_names})):
            if level in made_up:
                # Sequences of about equal length.
                made_up[level] = np.linspace(0, end, len(made_up[level])).astype(np.int64)
            end = (given | made_up)[level].size - 1
    return given | made_up, list(made_up)


@contextmanager
def blaming(made_up: Sequence[str]) -> Iterator[None]:
    """A run that fails may do so only because of the inputs that were made up."""
    try:
        yield
    except LiteError as error:
        if not made_up:
            raise
        advice = "choose them with --input or --input-shape"
        raise LiteError(f"{error} (made-up inputs: {', '.join(made_up)}; {advice})") from error
