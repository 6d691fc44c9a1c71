"""`make test-web` builds the package first."""

import shutil
import subprocess

import numpy as np
import pytest

import lite
from tests.capi.conftest import same_bits_samples, small_samples, zoo_sample  # noqa: F401
from tests.support import cached_models, stateful_models
from tests.support.onnx_models import make_model, node, save
from tests.support.tools import require_tool
from tests.web.places import HERE, Node, Page
from tools.web.chromium import chromium
from tools.web.package import TARBALL
from tools.web.server import serving


@pytest.fixture(scope="session")
def browser():
    require_tool("chromium")
    with chromium() as launched:
        yield launched


def _small_models():
    rng = np.random.default_rng(0)
    weights = {"w": rng.integers(-3, 4, (3, 2)).astype("f")}
    weights["w"][0] = [1, 2]
    yield "dense", make_model([node("MatMul", "x w")], {"x": ("n", 3)}, "y", weights)
    wide = {"w": rng.standard_normal((512, 512), "f")}
    yield "wide", make_model([node("MatMul", "x w")], {"x": ("n", 512)}, "y", wide)
    yield "filling", make_model([node("ConstantOfShape", "size")], {"size": (np.int64, (1,))})
    types = {"half": np.float16, "long": np.int64, "byte": np.uint8, "flag": np.bool_}
    inputs = {name: (dtype, (f"{name}s",)) for name, dtype in types.items()}
    outputs = ["__proto__", "long2", "byte2", "flag2"]
    copies = [node("Identity", [x], [y]) for x, y in zip(types, outputs, strict=True)]
    yield "types", make_model(copies, inputs, outputs)
    pooling = [node("GlobalAveragePool", "x")]
    yield "model", make_model(pooling, {"x": ("n", 3, 224, 224)})


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """An empty project into which the tarball is installed, with the scripts and some models."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text('{"type": "module"}')
    install = [require_tool("npm"), "install", "--offline", "--no-audit", "--no-fund", TARBALL]
    subprocess.run(install, cwd=folder, check=True, capture_output=True)
    for script in HERE.glob("*.js"):
        shutil.copy(script, folder)
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    for name, model in _small_models():
        lite.optimize(save(model, folder), folder / f"{name}.lite")
    (folder / "stateful.lite").write_bytes(stateful_models.accumulator())
    (folder / "cached.lite").write_bytes(cached_models.decoder())
    return folder


@pytest.fixture(scope="session")
def site(project, tmp_path_factory):
    """The project's URL, cross-origin isolated. Every test's files are under `files/`."""
    with serving({"": project, "files": tmp_path_factory.getbasetemp()}) as url:
        yield url


@pytest.fixture(scope="session", params=["node", "chromium"])
def place(request, project, site, tmp_path_factory):
    """Node 20 has only `simd128`, and Chromium takes `relaxed`."""
    if request.param == "node":
        yield Node(project, site)
        return
    with request.getfixturevalue("browser").new_page() as page:
        yield Page(page, site, tmp_path_factory.getbasetemp())
