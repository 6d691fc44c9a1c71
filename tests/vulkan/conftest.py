"""Every test here runs under the validation layers, and fails if they report anything."""

import gc
import os
from pathlib import Path

import pytest

from lite.kernels import open_backend
from tests.backends.building import compile_driver
from tests.support.tools import ROOT
from tools.vulkan_probe import PROBE, VALIDATION, Probe


def pytest_addoption(parser):
    parser.addoption("--whole-zoo", action="store_true", help="run every model, and more cases")


@pytest.fixture(scope="session")
def whole_zoo(request):
    return request.config.getoption("--whole-zoo")


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    return Probe(tmp_path_factory.mktemp("probe"))


@pytest.fixture(scope="session", autouse=True)
def layers(probe, tmp_path_factory):
    os.environ.update(probe.environment(VALIDATION, PROBE))
    os.environ["LITE_VULKAN_CACHE"] = str(tmp_path_factory.mktemp("pipelines"))


@pytest.fixture(autouse=True)
def nothing_is_reported(capfd):
    yield
    gc.collect()  # A leak is reported as its device closes.
    printed = "".join(capfd.readouterr())
    assert "Validation" not in printed, printed[:3000]


@pytest.fixture(scope="session")
def vulkan(layers):
    """One open device, whose pipelines serve every test."""
    return open_backend("vulkan")


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """A C app that links the static library."""
    source, archive = ROOT / "native/backends/vulkan", Path(os.environ["LITE_VULKAN_ARCHIVE"])
    options = [f"-include{source}/include/lite_vulkan.h", archive, "-lvulkan", "-lstdc++"]
    return compile_driver(tmp_path_factory.mktemp("driver"), "lite_vulkan_backend", *options)
