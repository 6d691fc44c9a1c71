"""Converts random models, and compares them with onnxruntime: `make random-graphs`."""

import argparse
import tempfile
import traceback
from pathlib import Path

import numpy as np

import lite
from lite.convert import compile_graph
from lite.importers import import_model
from lite.passes.driver import Driver
from lite.passes.pipeline import run_passes
from tests.properties import layers, spellings
from tests.properties.grower import Grower, scale_of
from tests.support.onnx_models import save

_MOVES = layers.MOVES + spellings.MOVES
_TOLERANCE = 1e-4
_MAX_REWRITES = 5000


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10_000)
    options, failures = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder:
        for done, seed in enumerate(range(options.first, options.first + options.count), 1):
            try:
                check_seed(seed, Path(folder))
            except Exception:
                failures += 1
                print(f"seed {seed}: {traceback.format_exc(-2)}", flush=True)
            if done % 500 == 0 or done == options.count:
                print(f"{done} graphs, {failures} failed", flush=True)
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
