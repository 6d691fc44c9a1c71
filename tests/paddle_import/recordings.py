"""Models that Paddle exported, with Paddle's results. `tools/paddle_oracle` records them."""

import atexit
import os
import shutil
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import lite
from lite.convert import compile_graph
from lite.importers import import_model
from tests.support.onnx_models import relative_error

TOLERANCE = 1e-4
MODELS = Path(__file__).with_name("models")
WORD2VEC, WORDS = MODELS / "fluid" / "word2vec", ("firstw", "secondw", "thirdw", "forthw")
# How a file from Paddle-Lite 2.12 starts.
NAIVE_BUFFER = b"\2\0v2.12".ljust(18, b"\0") + b"x5\0\0\0\0\0\0\x08\0\0\0"


@cache
def _unpacked():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(MODELS / "recordings.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def recorded(name):
    """$PADDLE_RECORDINGS names a folder of fresh recordings, to use in place of the stored ones."""
    return Path(os.environ.get("PADDLE_RECORDINGS") or _unpacked(), name)


def recordings(kind):
    """Names such as "ops/conv2d/2.6.2", which end in Paddle's version."""
    return sorted(f"{kind}/{each.parent.name}/{each.name}" for each in recorded(kind).glob("*/*"))


def example(path):
    """The feed and the result of one of MODELS."""
    with np.load(path) as arrays:
        return {name: arrays[name] for name in arrays if name != "out"}, arrays["out"]


def load(source, *, passes=True, input_shapes=None, **options):
    return lite.load(compile_graph(import_model(source, input_shapes), passes=passes), **options)


def runs_of(folder):
    """Each run's feed, and its results by position."""
    runs = {}
    with np.load(folder / "runs.npz") as arrays:
        for key, array in arrays.items():
            run, side, name = key.split("/", 2)
            runs.setdefault(run, {"in": {}, "out": {}})[side][name] = array
    return [(run["in"], run["out"]) for run in runs.values()]


def assert_matches(actual, expected, where=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
    finite = np.isfinite(expected) & (expected.dtype.kind == "f")
    np.testing.assert_array_equal(actual[~finite], expected[~finite], where)
    assert relative_error(actual[finite], expected[finite]) < TOLERANCE, where


def check(folder, predictor):
    for run, (feed, expected) in enumerate(runs_of(folder)):
        outputs = predictor.run({name: feed[name] for name in predictor.input_names})
        names = [name for name in outputs if "@lod" not in name]
        assert len(names) == sum(key.isdecimal() for key in expected)
        for key, wanted in expected.items():
            position, mark, level = key.partition("@")
            assert_matches(outputs[names[int(position)] + mark + level], wanted, f"{run}/out/{key}")
