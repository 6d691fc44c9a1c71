"""The cache of compiled code, and machines that lack something."""

import os
import subprocess
import sys

import numpy as np
import pytest

import lite
from lite import LiteError
from lite.backends.cuda import compiler
from tests.support.runtime_models import classifier, images, negation
from tests.support.tools import ROOT

SOURCE = 'extern "C" __global__ void nothing() {}\n'


@pytest.fixture
def compiled(monkeypatch):
    """The sources that have been given to nvcc."""
    sources, run_nvcc = [], compiler.run_nvcc
    monkeypatch.setattr(
        compiler, "run_nvcc", lambda source, arch: sources.append(source) or run_nvcc(source, arch)
    )
    return sources


def test_code_is_cached_and_a_damaged_entry_is_rebuilt(compiled, tmp_path, monkeypatch):
    monkeypatch.setenv("LITE_CUDA_CACHE", str(tmp_path))
    image = compiler.compiled(SOURCE, "sm_90")
    assert (compiler.compiled(SOURCE, "sm_90"), len(compiled)) == (image, 1)
    (entry,) = tmp_path.glob("sm_90/*")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert len(compiler.compiled(SOURCE, "sm_90")) == len(image)
    monkeypatch.setenv("PATH", "")
    assert (len(compiler.compiled(SOURCE, "sm_90")), len(compiled)) == (len(image), 2)
    with pytest.raises(LiteError, match="nvcc is not on PATH"):
        compiler.compiled(SOURCE, "sm_87")


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LITE_CUDA_CACHE", str(tmp_path / "file"))
    assert compiler.compiled(SOURCE, "sm_90")


def test_new_sizes_and_new_loads_compile_nothing(compiled):
    lite.load(classifier(), targets=["cuda"]).run(images())
    compiled.clear()
    predictor = lite.load(classifier(), targets=["cuda"])
    for sizes in [(1, 1, 1), (3, 40, 33), (0, 4, 4)]:
        predictor.run(images(*sizes))
    assert not compiled


SCRIPT = """
import ctypes, sys, warnings
{sabotage}
import lite
try:
    lite.load(sys.argv[1], targets=["cuda"])
except lite.LiteError as error:
    print(error)
warnings.simplefilter("always")
for _ in range(2):
    print(lite.load(sys.argv[1], targets=["cuda", "host"]).run(dict(x=[[1, 2, 3]]))["y"])
"""
NO_LIBRARY = "import lite.backends.cuda.driver as driver; driver._LIBRARY = 'libabsent.so'"


@pytest.mark.parametrize(
    ("sabotage", "variables", "message"),
    [
        ("sys.modules['pycuda'] = None", {}, "pycuda is not installed. Install"),
        (NO_LIBRARY, {}, "there is no NVIDIA driver (libabsent.so). Install"),
        ("", {"CUDA_VISIBLE_DEVICES": ""}, "there is no CUDA device. Check nvidia-smi"),
        ("", {"PATH": "", "LITE_CUDA_CACHE": os.devnull}, "nvcc is not on PATH. Install"),
    ],
    ids=["pycuda", "driver", "device", "nvcc"],
)
def test_what_is_missing_is_named_and_host_takes_over(sabotage, variables, message, tmp_path):
    result = run_python(SCRIPT.format(sabotage=sabotage), tmp_path, variables)
    error, *outputs = result.stdout.splitlines()
    assert message in error
    assert outputs == [str(-np.float32([[1, 2, 3]]))] * 2
    assert result.stderr.count(message) == 1


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(LiteError, match="there is no CUDA device 99"):
        lite.load(negation(), targets=["cuda:99"])


def test_a_process_exits_quietly_with_a_live_predictor(tmp_path):
    script = """
import sys, lite
predictor = lite.load(sys.argv[1], targets=["cuda"])
kept = [predictor.run_on_device(dict(x=[[1, 2, 3]])) for _ in range(3)]
"""
    assert run_python(script, tmp_path, {}).stderr == ""


def run_python(script, folder, variables):
    (folder / "model.lite").write_bytes(negation())
    command = [sys.executable, "-c", script, folder / "model.lite"]
    result = subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result
