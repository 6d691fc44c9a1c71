"""What is installed, how programs find it, and how large it is."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import lite
from tests.capi import jobs, picture_jobs
from tests.capi.programs import (
    HERE,
    TOOLCHAIN,
    compile_program,
    emulator,
    options_for,
    output_of,
    package_options,
)
from tests.capi.samples import Sample, fused_samples, op_samples
from tests.support.onnx_models import relative_error
from tests.support.pictures import awkward_cases
from tests.support.stateful_models import accumulator
from tests.support.tools import ROOT, require_tool
from tools import tailor

PACKAGE = Path(lite.__file__).parent
APP = """
cmake_minimum_required(VERSION 3.18)
project(app C)
find_package(lite {version} REQUIRED)
foreach(kind shared static)
  add_executable(${{kind}} driver.c)
  target_link_libraries(${{kind}} lite::${{kind}})
endforeach()
"""


@pytest.fixture
def moved(tmp_path):
    """The installed files, far from where they were built."""
    for part in ("include", "lib"):
        shutil.copytree(PACKAGE / part, tmp_path / "moved away" / part)
    return tmp_path / "moved away"


def assert_works(command, folder):
    (sample,) = op_samples("transpose", 1, folder)
    np.testing.assert_equal(jobs.run(command, [sample])[1], [sample.expected])


def needs_liblite(program):
    return "[liblite" in output_of(require_tool("readelf"), "-d", program)


def test_library_exports_the_header_and_nothing_else():
    declared = re.findall(r"(lite_\w+)\(", (PACKAGE / "include/lite.h").read_text())
    symbols = output_of(require_tool("nm"), "-D", "--defined-only", PACKAGE / "lib/liblite.so")
    assert {line.split()[-1] for line in symbols.splitlines()} == set(declared)


def test_library_calls_nothing_that_prints_or_exits():
    symbols = output_of(require_tool("nm"), "-D", "--undefined-only", PACKAGE / "lib/liblite.so")
    assert "mmap" in symbols
    noisy = r" _*(abort|exit|assert_fail|v?f?printf|f?puts|f?write|perror)(_chk)?\b|St4c(out|err)"
    assert not re.search(noisy, symbols)


def test_cmake_package_links_both_kinds(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(APP.format(version=lite.__version__))
    shutil.copy(HERE / "driver.c", tmp_path)
    found_in = f"-Dlite_DIR={package_options('--cmake-dir')}"
    output_of(require_tool("cmake"), "-S", tmp_path, "-B", tmp_path / "build", found_in)
    output_of("cmake", "--build", tmp_path / "build")
    for kind in ("shared", "static"):
        assert needs_liblite(tmp_path / "build" / kind) == (kind == "shared")
        assert_works([tmp_path / "build" / kind], tmp_path)


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_pkg_config_links_a_moved_library(kind, moved, tmp_path):
    command = [require_tool("pkg-config"), "--cflags", "--libs", "lite"]
    if kind == "static":
        (moved / "lib/liblite.so").unlink()
        command.append("--static")
    options = output_of(*command, env=os.environ | {"PKG_CONFIG_PATH": moved / "lib/pkgconfig"})
    assert str(ROOT) not in options
    program = compile_program(HERE / "driver.c", tmp_path, shlex.split(options))
    assert needs_liblite(program) == (kind == "shared")
    assert_works([program], tmp_path)


def test_pkg_config_finds_the_packages_library(tmp_path):
    search = {"PKG_CONFIG_PATH": package_options("--pkgconfig-dir")}
    command = [require_tool("pkg-config"), "--cflags", "--libs", "lite"]
    options = shlex.split(output_of(*command, env=os.environ | search))
    assert_works([compile_program(HERE / "driver.c", tmp_path, options)], tmp_path)


def test_full_library_is_at_most_2_mb(moved):
    output_of(require_tool("strip"), moved / "lib/liblite.so")
    assert (moved / "lib/liblite.so").stat().st_size <= 2_000_000


def test_full_arm_library_is_at_most_1_mb(arm_prefix):
    assert (arm_prefix / "lib/liblite.so").stat().st_size <= 1_000_000


@pytest.mark.zoo
def test_library_tailored_to_mobilenet(zoo_sample, small_samples, tmp_path):
    require_tool("aarch64-linux-gnu-g++")
    mobilenet, prefix = zoo_sample("mobilenet_v2"), tmp_path / "tailored"
    options = ["--isas", "neon", "--toolchain", TOOLCHAIN, "--build-dir", ROOT / "build/tailored"]
    tailor.main(list(map(str, [mobilenet.path, "-o", prefix, *options])))
    assert (prefix / "lib/liblite.so").stat().st_size <= 200_000

    driver = compile_program(HERE / "driver.c", prefix, options_for(prefix), "aarch64-linux-gnu-")
    command = [*emulator("aarch64", "cortex-a53"), driver]
    _, (((logits,),),) = jobs.run(command, [mobilenet], threads=2)
    assert relative_error(logits, mobilenet.expected[0][0]) < 1e-4

    slow = next(fused_samples("winograd", tmp_path))
    absent = tailor.needed_kernels(slow.path) - tailor.needed_kernels(mobilenet.path)
    assert absent == {"winograd", "uncommon_steps"}
    _, (((direct,), _),) = jobs.run(command, [slow])
    assert relative_error(direct, slow.expected[0][0]) < 1e-4

    # Its tiles and steps differ from the full library's, so it gets every case that it can load.
    allowed = tailor.needed_kernels(mobilenet.path) | tailor.FAST_PATHS
    fitting = [
        each
        for each in small_samples
        if each.case and tailor.needed_kernels(each.path) <= allowed
        if not re.search(r"Fn\.(EXPM1|SOFTPLUS|SIN|COS)\b", repr(each.case.param))
    ]
    assert len(fitting) > 60
    jobs.assert_right(fitting, jobs.run(command, fitting)[1])

    stateful = Sample(tmp_path / "stateful.lite", [], [])
    stateful.path.write_bytes(accumulator())
    assert {"state", "entry_points"} < tailor.needed_kernels(stateful.path)
    assert b" state" in jobs.start(command, [stateful]).stderr

    other = zoo_sample("silero_vad")
    missing = tailor.needed_kernels(other.path) - tailor.needed_kernels(mobilenet.path)
    missing -= {*tailor.FAST_PATHS, "typed_steps"}  # Here that is part of the absent elementwise.
    refusal = jobs.start(command, [other]).stderr.decode()
    assert refusal.startswith("status 3:")
    assert f"no kernel for: {', '.join(sorted(missing))}. Tailor it" in refusal
    assert b"only for neon" in jobs.start(command, [mobilenet], isa="scalar").stderr

    program = compile_program(
        HERE / "pictures.c", prefix, options_for(prefix), "aarch64-linux-gnu-"
    )
    job = picture_jobs.encode(next(awkward_cases(1)))
    ((status, message, *_),) = picture_jobs.run([*command[:-1], program], [job])
    assert (status, message[-25:]) == (3, "Tailor it with --pictures")
    assert b"chroma" not in (prefix / "lib/liblite.so").read_bytes()


def test_tailoring_keeps_pictures_if_asked(tmp_path, monkeypatch):
    (sample,) = op_samples("transpose", 1, tmp_path)
    monkeypatch.setattr(tailor, "build_library", lambda _, __, options: sys.exit(options[0]))
    with pytest.raises(SystemExit, match=r"^-DLITE_KERNELS=prepare_image,transpose$"):
        tailor.main([str(sample.path), "-o", str(tmp_path / "out"), "--pictures"])


@pytest.mark.parametrize("is_asked", [False, True])
def test_tailoring_keeps_backends_only_if_asked(is_asked, tmp_path, monkeypatch):
    (sample,) = op_samples("transpose", 1, tmp_path)
    monkeypatch.setattr(tailor, "build_library", lambda _, __, options: sys.exit(options[2]))
    with pytest.raises(SystemExit, match=r"^-DLITE_OMIT=") as caught:
        tailor.main([str(sample.path), "-o", str(tmp_path / "out"), *["--backends"] * is_asked])
    assert [name in str(caught.value) for name in ("devices", "plugins")] == [not is_asked] * 2


def test_tailoring_refuses_what_it_cannot_build(tmp_path):
    require_tool("cmake")
    (sample,) = op_samples("transpose", 1, tmp_path)
    with pytest.raises(SystemExit, match=r"cannot load .*absent\.lite"):
        tailor.main([str(tmp_path / "absent.lite"), "-o", str(tmp_path / "out")])
    with pytest.raises(SystemExit, match="has no instruction set 'sse9'"):
        tailor.main([str(sample.path), "-o", str(tmp_path / "out"), "--isas", "sse9"])
    assert not (tmp_path / "out").exists()
