"""Runs Lite and onnxruntime for aarch64 under QEMU, and counts the instructions of one run."""

from __future__ import annotations

import importlib.metadata
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

import lite
from benchmarks.from_c import encode_inputs
from tools.models.zoo import Feed, cached
from tools.native_build import ROOT, build_library
from tools.wheels.toolchain import HOST, conda_environment, python_prefix

HERE, WORK = Path(__file__).parent, ROOT / "build" / "arm"
TRIPLET, PAGE = "aarch64-linux-gnu", "docs/arm.md"
_PYTHON = "3.11"


@cache
def library() -> Path:
    """Where the full library is installed, with its symbols."""
    options = [f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/{TRIPLET}.cmake"]
    build_library(ROOT / "build" / "aarch64", WORK / "lite", options, strip=False)
    return WORK / "lite"


@cache
def _qemu() -> Path:
    """Debian's 7.2 crashes as onnxruntime is imported."""
    return conda_environment("qemu", HOST, "qemu-execve-aarch64=10.2")


@cache
def _counter() -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    plugin = WORK / "counter.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / "counter.c", "-o", plugin], check=True)
    return plugin


@cache
def _driver() -> Path:
    sources, prefix = [HERE.parent / "stopwatch.c", HERE / "marks.c"], library()
    options = [f"-I{prefix}/include", prefix / "lib/liblite.a", "-Wl,--wrap=lite_run"]
    command = [f"{TRIPLET}-gcc", "-O1", "-static", *sources, *options, "-lstdc++", "-lm"]
    subprocess.run([*command, "-o", WORK / "driver"], check=True)
    return WORK / "driver"


def _peer_packages() -> Path:
    """The release of onnxruntime that this machine has, for aarch64."""
    requirement = f"onnxruntime=={importlib.metadata.version('onnxruntime')}"
    foreign = "--platform=manylinux_2_28_aarch64", f"--python-version={_PYTHON}"
    pip = sys.executable, "-m", "pip", "install", "-q", "--only-binary=:all:", *foreign
    return cached(
        WORK / requirement,
        lambda folder: subprocess.run([*pip, "--target", folder, requirement], check=True),
    )


def _count(cpu: str, arguments: Sequence[str | Path], given: bytes = b"") -> int:
    with tempfile.NamedTemporaryFile("r") as blocks:
        plugin = f"{_counter()},out={blocks.name}"
        command = [_qemu() / "bin/qemu-execve-aarch64", "-cpu", cpu, "-plugin", plugin, *arguments]
        subprocess.run(command, input=given, stdout=subprocess.DEVNULL, check=True)
        return sum(int(size) * int(runs) for _, size, runs in map(str.split, blocks))


def count_lite(model: Path, feed: Feed, cpu: str) -> int:
    """Of its first run, which also plans the kernels, since emulating a second takes minutes."""
    inputs = encode_inputs(feed, lite.load(model).input_names)
    return _count(cpu, [_driver(), model, "1", "1"], inputs)


def count_onnxruntime(model: Path, feed: Feed, cpu: str) -> int:
    python = python_prefix(_PYTHON, "aarch64") / "bin/python"
    sysroot = _qemu() / "aarch64-conda-linux-gnu" / "sysroot"
    options = ["-L", sysroot, "-E", f"PYTHONPATH={_peer_packages()}", python, "-s", "-P"]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **feed)
        return _count(cpu, [*options, HERE / "peer_run.py", model, file.name])
