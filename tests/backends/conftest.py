import itertools

import pytest

from lite.kernels import register_library
from tests.backends.building import compile_library
from tests.support.tools import ROOT

_numbers = itertools.count()


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    folder, npu = tmp_path_factory.mktemp("backends"), ROOT / "tests/backends/npu.c"
    lenient = "-Wno-unused-parameter"
    return {
        "example": compile_library(ROOT / "examples/backend.c", folder / "libexample.so"),
        "npu": compile_library(npu, folder / "libnpu.so", lenient),
        "host npu": compile_library(npu, folder / "libhost_npu.so", lenient, "-DHOST_MEMORY"),
    }


@pytest.fixture
def target(libraries):
    """Registers one of the libraries, or any path, under a new name."""

    def register(kind):
        name = f"plugged{next(_numbers)}"
        register_library(name, libraries.get(kind, kind))
        return name

    return register
