import functools
import os
import shlex

import pytest

import lite
from tests.capi.programs import (
    HERE,
    TOOLCHAIN,
    compile_program,
    options_for,
    package_options,
)
from tests.capi.samples import Sample, all_samples, case_samples
from tests.support.same_bits import FUSING_ISAS, same_bits_cases
from tests.support.tools import ROOT, require_tool
from tests.support.zoo_files import converted_zoo_model
from tools.models import zoo
from tools.native_build import build_library

CASE_COUNTS = {"elementwise": 120, "conv": 30, "dense": 30, "depthwise_conv": 30}


@pytest.fixture(scope="session")
def link_options():
    """For the library inside the package."""
    return shlex.split(package_options("--cflags", "--libs"))


@pytest.fixture(scope="session")
def driver(tmp_path_factory, link_options):
    return compile_program(HERE / "driver.c", tmp_path_factory.mktemp("driver"), link_options)


@pytest.fixture(scope="session")
def arm_prefix(tmp_path_factory):
    require_tool("aarch64-linux-gnu-g++")
    prefix = tmp_path_factory.mktemp("aarch64")
    options = [f"-DCMAKE_TOOLCHAIN_FILE={TOOLCHAIN}", f"-DLITE_WERROR={'CI' in os.environ}"]
    build_library(ROOT / "build" / "aarch64", prefix, options)
    return prefix


@pytest.fixture(scope="session")
def arm_driver(arm_prefix):
    options = options_for(arm_prefix)
    return compile_program(HERE / "driver.c", arm_prefix, options, "aarch64-linux-gnu-")


@pytest.fixture(scope="session")
def small_samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return all_samples(folder, graphs=8, steps=24, cases_of=lambda op: CASE_COUNTS.get(op, 10))


@pytest.fixture(scope="session")
def same_bits_samples(tmp_path_factory):
    """With this CPU's results."""
    if not FUSING_ISAS:
        pytest.skip("this CPU has no fused multiply-add")
    samples = list(case_samples("case", same_bits_cases(), tmp_path_factory.mktemp("same_bits")))
    for sample in samples:
        predictor = lite.load(sample.path)
        feed = dict(zip(predictor.input_names, sample.feeds[0], strict=True))
        sample.expected = [list(predictor.run(feed).values())]
    return samples


@pytest.fixture(scope="session")
def zoo_sample(tmp_path_factory):
    """Gives a zoo model by name, with the results that Python gets from the same file."""

    @functools.cache
    def convert(name):
        path, feed = converted_zoo_model(name, tmp_path_factory), zoo.MODELS[name].feed()
        predictor = lite.load(path)
        inputs = [feed[each] for each in predictor.input_names]
        return Sample(path, [inputs], [list(predictor.run(feed).values())])

    return convert
