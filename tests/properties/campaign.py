"""Converts random models, and compares them with onnxruntime or float64: `make random-graphs`."""

import argparse
import tempfile
import traceback
from pathlib import Path

import numpy as np

import lite
from lite.convert import compile_graph
from lite.importers import import_model
from lite.passes.framework.driver import Driver
from lite.passes.pipeline import run_passes
from tests.properties import blocks, layers, spellings
from tests.properties.grower import Grower, scale_of
from tests.properties.harsh import harsh_model
from tests.support.onnx_models import save

_MOVES = layers.MOVES + spellings.MOVES + blocks.MOVES
_TOLERANCE = 1e-4
_MAX_REWRITES = 5000
_MODES = ("fp16", "bf16", "int8-weights", "int8-dynamic")


def random_model(seed):
    grower = Grower(seed)
    for _ in range(grower.pick([3, 6, 12])):
        grower.attempt(grower.pick(_MOVES))
    return grower.finish()


def check_seed(seed, folder):
    """Returns the names of the rewrites that were applied."""
    model, cases = random_model(seed)
    path = save(model, folder)
    graph, driver = import_model(path), Driver(limit=_MAX_REWRITES)
    run_passes(graph, driver=driver)
    assert len(driver.applied) < _MAX_REWRITES, f"the rules go in circles: {driver.applied[-6:]}"
    on, off = (compile_graph(each, passes=False) for each in (graph, import_model(path)))
    for variant, file, target in (
        ("passes on", on, "host"),
        ("passes off", off, "host"),
        ("passes on", on, "reference"),
    ):
        predictor = lite.load(file, targets=[target], threads=1 + (seed % 8 == 0))
        for feeds, expected in cases:
            for (name, got), want in zip(
                predictor.run(feeds).items(), expected.values(), strict=True
            ):
                where = f"seed {seed}, {variant}, {target}, output {name!r}, x {feeds['x'].shape}"
                assert (got.dtype, got.shape) == (want.dtype, want.shape), where
                error = np.abs(got - want).max() / scale_of(want)
                assert error <= _TOLERANCE, f"{where}: off by {error:.1e}"
    return {each.rule for each in driver.applied}


def _converted(path, rewrites):
    graph, driver = import_model(path), Driver(limit=rewrites)
    run_passes(graph, driver=driver)
    return compile_graph(graph, passes=False), driver.applied


def _first_fault(file, grower, outputs, target="host", judged=lambda x: True):
    results = lite.load(file, targets=[target], threads=1).run(grower.feeds)
    for x in filter(judged, outputs):
        if fault := x.fault_in(results[x.name]):
            return f"{x.name} ({grower.moves[x]}) {fault}"
    return None


def check_harsh_seed(seed, folder):
    """As `check_seed`. A failure starts with its culprit: a rewrite, a mode or the plain graph."""
    grower, outputs = harsh_model(seed)
    path = save(grower.model(outputs), folder)
    fault = _first_fault(compile_graph(import_model(path), passes=False), grower, outputs)
    assert not fault, f"passes off: {fault}"
    file, applied = _converted(path, _MAX_REWRITES)
    assert len(applied) < _MAX_REWRITES, f"the rules go in circles: {applied[-6:]}"
    for target in ("host", "reference"):
        if not (fault := _first_fault(file, grower, outputs, target)):
            continue
        for count, patch in enumerate([None, *applied]):
            if _first_fault(_converted(path, count)[0], grower, outputs, target):
                raise AssertionError(f"{patch.rule if patch else target}: {fault}")
    if grower.has_table:
        mode = _MODES[seed % len(_MODES)]
        lite.optimize(path, folder / "quantized.lite", quantize=mode)
        fault = _first_fault(folder / "quantized.lite", grower, outputs, judged=lambda x: x.is_firm)
        assert not fault, f"{mode}: {fault}"
    return {each.rule for each in applied}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--harsh", action="store_true", help="hostile numbers, judged in float64")
    options, failures = parser.parse_args(), 0
    check = check_harsh_seed if options.harsh else check_seed
    with tempfile.TemporaryDirectory() as folder:
        for done, seed in enumerate(range(options.first, options.first + options.count), 1):
            try:
                check(seed, Path(folder))
            except Exception as error:
                failures += 1
                is_verdict = isinstance(error, AssertionError)
                print(
                    f"seed {seed}: {error if is_verdict else traceback.format_exc(-2)}", flush=True
                )
            if done % 500 == 0 or done == options.count:
                print(f"{done} graphs, {failures} failed", flush=True)
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
