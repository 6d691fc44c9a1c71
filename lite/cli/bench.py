"""Time a model, on given or made-up inputs."""

from __future__ import annotations

import argparse
import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from lite.cli import arrays, options, profile
from lite.cli.report import Report, byte_size, shape_text, table
from lite.errors import LiteError
from lite.files import is_same_file
from lite.ir.types import Array

if TYPE_CHECKING:
    from lite.runtime.feeds import InputSpec
    from lite.runtime.predictor import Predictor

Result = TypeVar("Result")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_input_shapes(parser, "the shape of a made-up input; ? takes a typical size")
    options.add_repeats(parser)
    parser.add_argument("--profile", action="store_true", help="also time each op")
    parser.add_argument("--trace", metavar="FILE.json", help="write the profile as a Chrome trace")


def _made_up(spec: InputSpec, wanted: Sequence[int | None]) -> Array:
    typical = spec.typical_shape
    if len(wanted) != len(typical):
        raise LiteError(f"input {spec.name!r}: rank must be {len(typical)}, got {len(wanted)}")
    shape = [usual if size is None else size for size, usual in zip(wanted, typical, strict=True)]
    try:
        if spec.dtype.kind == "f":
            return np.asarray(np.random.default_rng(0).uniform(-1, 1, shape), spec.dtype)
        # One is a valid index, mask and divisor in nearly any model.
        return np.ones(shape, spec.dtype)
    except ValueError as error:
        raise LiteError(f"input {spec.name!r}: {shape_text(shape)} is too large") from error


def _feed(predictor: Predictor, args: argparse.Namespace) -> tuple[dict[str, Array], list[str]]:
    """All the inputs, and the names of the ones that are made up."""
    given = arrays.read_inputs(arrays.input_paths(args.input, predictor.input_names))
    shapes = options.by_name(args.input_shape)
    for name in shapes:
        if name in given:
            raise LiteError(f"input {name!r} has both --input and --input-shape")
        if name not in predictor.input_names:
            known = ", ".join(map(repr, predictor.input_names)) or "none"
            raise LiteError(f"--input-shape: there is no input {name!r}; the inputs are: {known}")
    made_up = {
        spec.name: _made_up(spec, shapes.get(spec.name, spec.typical_shape))
        for spec in predictor.inputs
        if spec.name not in given
    }
    return given | made_up, list(made_up)


def _timed(action: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the milliseconds that it took."""
    start = time.perf_counter()
    result = action()
    return result, (time.perf_counter() - start) * 1e3


def execute(args: argparse.Namespace) -> Report:
    if args.trace and is_same_file(args.trace, args.model):
        raise LiteError(f"cannot write {args.trace!r}: it is the model")
    importlib.import_module("lite.runtime.loading")  # So that `load` times the model alone.
    predictor, load = _timed(lambda: options.load_model(args))
    feed, made_up = _feed(predictor, args)

    def time_one_run() -> float:
        return _timed(lambda: predictor.run(feed))[1]

    try:
        first = time_one_run()
    except LiteError as error:
        if not made_up:
            raise
        advice = "choose them with --input or --input-shape"
        raise LiteError(f"{error} (made-up inputs: {', '.join(made_up)}; {advice})") from error
    times = [time_one_run() for _ in range(args.warmup + args.repeats)][args.warmup :]
    median, fastest = statistics.median(times), min(times)
    data = {
        "inputs": {name: list(array.shape) for name, array in feed.items()},
        "repeats": args.repeats,
        "load_ms": load,
        "first_run_ms": first,
        "median_ms": median,
        "min_ms": fastest,
        "arena_bytes": predictor.arena_bytes,
    }
    rows = [
        *(("input", f"{name} {shape_text(array.shape)}") for name, array in feed.items()),
        ("load", f"{load:.3f} ms"),
        ("first run", f"{first:.3f} ms"),
        ("median", f"{median:.3f} ms over {args.repeats} runs"),
        ("min", f"{fastest:.3f} ms"),
        ("arena", byte_size(predictor.arena_bytes)),
    ]
    if not args.profile and not args.trace:
        return Report(data, table(rows))
    measured = profile.measure(predictor, feed, args.repeats)
    if args.trace:
        profile.write_trace(measured["ops"], args.trace)
    return Report(data | measured, [*profile.lines(measured), "", *table(rows)])
