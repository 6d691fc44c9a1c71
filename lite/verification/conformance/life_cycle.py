"""Checks what no single kernel shows: copies, new shapes, replays, clones and claimed runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

import lite
from lite import ops
from lite.backends import Backend, IoDirection
from lite.convert import compile_graph
from lite.errors import LiteError
from lite.ir.graph import Graph, constant
from lite.ir.types import Array, DType, TensorType
from lite.ops import Fn
from lite.ops.builder import Builder
from lite.verification.conformance.kernels import Outcome, first_mismatch, runs_on
from lite.verification.conformance.op_cases import floats, weights

Problems = Iterator[str | None]
_SHAPES = (2, 9, 7), (1, 3, 4), (1, 3, 4), (0, 3, 4), (3, 12, 9), (1, 3, 4), (2, 9, 7)


@cache
def _model() -> bytes:
    """Common ops with free sizes, views, results in place, forks and reused memory."""
    rng, graph = np.random.default_rng(0), Graph()
    batch, height, width = (graph.new_symbol(name, 4).dim for name in "nhw")
    x = graph.add_input("x", TensorType(DType.FLOAT32, (batch, 3, height, width)))
    build, window = Builder(graph), ops.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
    x = build.add(
        ops.ConvParam(window, 8), build.channels_last(x), constant(weights(rng, 1, 27, 8))
    )
    smooth = build.add(ops.PoolParam(ops.PoolKind.AVERAGE, window), x)
    sharp = build.add(ops.DepthwiseConvParam(window, 8), x, constant(weights(rng, 9, 8)))
    x = build.apply(Fn.ADD, build.apply(Fn.MUL, smooth, 0.5), sharp)
    tokens = build.reshape(build.add(ops.SoftmaxParam(3), x), (batch, height * width, 8))
    x = build.add(ops.SoftmaxParam(2), build.apply(Fn.MUL, tokens, 4.0))
    x = build.add(ops.DenseParam(6), build.concat([x, tokens], 2), constant(weights(rng, 16, 6)))
    x = build.add(ops.LayerNormParam(1e-2), x)
    graph.add_output("scores", build.reduce(ops.ReduceKind.MEAN, x, [1]))
    graph.add_output("tokens", tokens)
    return compile_graph(graph, passes=False)


def _examples() -> Iterator[tuple[dict[str, Array], dict[str, Array]]]:
    oracle, rng = lite.load(_model(), targets="reference"), np.random.default_rng(1)
    for batch, height, width in _SHAPES:
        feeds = {"x": floats(rng, batch, 3, height, width)}
        yield feeds, oracle.run(feeds)


def _changing_shapes(predictor: lite.Predictor, backend: Backend) -> Problems:
    for feeds, expected in _examples():
        yield first_mismatch(predictor.run(feeds), expected, backend)


def _buffers_in_place(predictor: lite.Predictor, backend: Backend) -> Problems:
    for feeds, expected in _examples():
        predictor.get_input(0).copy_from(feeds["x"])
        predictor.run()
        actual = {name: predictor.get_output(name).numpy() for name in expected}
        yield first_mismatch(actual, expected, backend)


def _shrinking(predictor: lite.Predictor, backend: Backend) -> Problems:
    for problem in _changing_shapes(predictor, backend):
        predictor.shrink()
        yield problem


def _clones_at_once(predictor: lite.Predictor, backend: Backend) -> Problems:
    with ThreadPoolExecutor(3) as pool:
        laps = pool.map(lambda _: list(_changing_shapes(predictor.clone(), backend)), range(3))
        yield from (problem for lap in laps for problem in lap)


def _profiling(predictor: lite.Predictor, backend: Backend) -> Problems:
    feeds, expected = next(_examples())
    predictor.profile(feeds)
    yield first_mismatch(predictor.run(feeds), expected, backend)


def _copies(predictor: lite.Predictor, backend: Backend) -> Problems:
    context, rng = predictor.contexts[0], np.random.default_rng(2)
    for size in (1, 7, 64, 70_001):
        source, whole = (rng.integers(0, 256, size + 9, np.uint8) for _ in range(2))
        first, second = context.upload(source), context.upload(whole)
        context.copy_sync(second.address + 5, first.address + 3, size, IoDirection.DtoD)
        context.copy_sync(second.address + 1, source.ctypes.data, 2, IoDirection.HtoD)
        whole[5 : 5 + size], whole[1:3] = source[3 : 3 + size], source[:2]
        yield first_mismatch({"copy": second.to_numpy()}, {"copy": whole}, backend)


CHECKS: dict[str, Callable[[lite.Predictor, Backend], Problems]] = {
    "copies": _copies,
    "changing shapes": _changing_shapes,
    "buffers in place": _buffers_in_place,
    "shrinking": _shrinking,
    "clones at once": _clones_at_once,
    "profiling": _profiling,
}


def check_life_cycle(name: str, backend: Backend) -> Outcome:
    """Ops that the backend declines run on `host`, so values also cross between the two."""
    try:
        predictor = lite.load(_model(), targets=[backend, "host"])
        if predictor.contexts[0].backend is not backend:
            return Outcome(name, failures=["it failed while a model was loaded"])
        if not runs_on(predictor, backend):
            return Outcome(name, declined=1)
        problems = list(CHECKS[name](predictor, backend))
    except LiteError as error:
        problems = [str(error)]
    failures = list(filter(None, problems))
    return Outcome(name, len(problems) - len(failures), failures=failures)
