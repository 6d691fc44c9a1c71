"""The example plug-in, installed by pip into a folder that only child processes see."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import lite
from lite import LiteError
from lite.kernels import kernel
from tests.support.onnx_models import make_model, node, save
from tests.support.runtime_models import negation
from tests.support.tools import ROOT

RNG = np.random.default_rng(0)
X, WEIGHTS, BIASES = (RNG.standard_normal(shape, "f") for shape in [(2, 9, 4), (4, 20), (3, 20)])
EXPECTED = np.median(np.maximum(X @ WEIGHTS + np.median(BIASES, 0), 0), 1)

RUN = """
import json, pickle, sys, numpy as np, lite
predictor = pickle.loads(pickle.dumps(lite.load("m.lite", targets=sys.argv[1:]))).clone()
y = predictor.run({"x": np.load("x.npy")})["y"].tolist()
kernels = [row[1:] for row in predictor.placement()]
print(json.dumps([y, kernels, "onnx" in sys.modules]))
"""


def python(folder, *arguments, status=0):
    environment = os.environ | {"PYTHONPATH": f"{folder / 'site'}{os.pathsep}{ROOT}"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", "site"]
    python(folder, "-m", "pip", "install", *options, ROOT / "examples" / "plugin")
    nodes = [
        node("Median", "biases", "bias", domain="com.example", axis=0),
        node("MatMul", "x weights", "product"),
        node("Add", "product bias", "sum"),
        node("Relu", "sum", "hidden"),
        node("Median", "hidden", domain="com.example", axis=-2),
    ]
    constants = {"weights": WEIGHTS, "biases": BIASES}
    save(make_model(nodes, {"x": ("n", "t", 4)}, "y", constants, domains=["com.example"]), folder)
    np.save(folder / "x.npy", X)
    python(folder, "-m", "lite", "opt", "model.onnx", "-o", "m.lite")
    return folder


@pytest.mark.parametrize("target", ["host", "blas", "reference"])
def test_the_new_op_and_the_new_backend_run(folder, target):
    y, (dense, median), imported_onnx = json.loads(python(folder, "-c", RUN, target, "host"))
    np.testing.assert_allclose(y, EXPECTED, 1e-5, 1e-6)
    assert dense[:2] == ["dense", target] and not imported_onnx
    ours = ["reference", "numpy"] if target == "reference" else ["host", "MedianByPartition"]
    assert median == ["example.median", *ours]


def test_lite_kernels_lists_checks_and_times_them(folder):
    def report(line):
        return json.loads(python(folder, "-m", "lite", "kernels", "--json", *line.split()))

    listed = report("")["ops"]
    assert "blas" in listed["dense"] and listed["example.median"] == ["host", "reference"]
    for line, name in [
        ("dense --targets blas --shape 4,8", "BlasDense"),
        ("example.median --shape 4,8", "MedianByPartition"),
    ]:
        assert report(f"--bench {line} --repeats 1")["results"][0]["kernel"] == name


def test_without_the_plug_in_the_errors_name_its_op(folder):
    with pytest.raises(LiteError, match=r"no kernel on host for: example\.median.* plug-in"):
        lite.load(folder / "m.lite")
    with pytest.raises(LiteError, match="Median"):
        lite.optimize(folder / "model.onnx", folder / "other.lite")


def test_a_broken_plug_in_is_named_and_spares_models_that_need_none(tmp_path):
    info = tmp_path / "site" / "broken-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[lite.plugins]\nbroken = no_such_module\n")
    error = python(tmp_path, "-m", "lite", "kernels", status=1)
    assert error.count("\n") == 1 and "plug-in 'broken' (no_such_module) failed to load" in error
    (tmp_path / "m.lite").write_bytes(negation())
    python(tmp_path, "-c", "import lite; lite.load('m.lite')")


def test_a_kernel_for_a_misspelt_op_is_refused():
    with pytest.raises(LiteError, match="there is no op 'sofmax'"):
        kernel("sofmax", "reference")
