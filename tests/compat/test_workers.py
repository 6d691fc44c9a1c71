"""What a program that Lite stands in for starts, or asks of the import system."""

import os
import subprocess
import sys

import pytest

import lite.compat.onnxruntime as compat
from tests.support.tools import ROOT

WORKERS = """
import multiprocessing, subprocess, sys
import joblib

def engine(_=None):
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    return onnxruntime.InferenceSession.__module__.partition(".")[0]

if __name__ == "__main__":
    {start}
    for method in ("spawn", "forkserver"):
        context = multiprocessing.get_context(method)
        context.set_forkserver_preload(["onnxruntime"])
        with context.Pool(1) as pool:
            print(pool.apply(engine))
    print(*joblib.Parallel(2)([joblib.delayed(engine)()]), flush=True)
    subprocess.run([sys.executable, "-c", "import app; print(app.engine())"])
"""


def output_of(folder, *arguments, **settings):
    command, settings = (
        [sys.executable, *arguments],
        os.environ | {"PYTHONPATH": str(ROOT)} | settings,
    )
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("launcher", "start"),
    [
        (["-m", "lite.compat.onnxruntime"], ""),
        ([], "import lite.compat.onnxruntime as ort; ort.install()"),
    ],
)
def test_workers_use_lite(launcher, start, tmp_path):
    (tmp_path / "app.py").write_text(WORKERS.format(start=start))
    done = output_of(tmp_path, *launcher, "app.py")
    assert done.stdout.split() == ["lite"] * 4, done.stderr


def test_the_workers_of_a_litert_program_use_lite(tmp_path):
    child = "import ai_edge_litert.interpreter as x; print(x.__name__)"
    (tmp_path / "app.py").write_text(
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    )
    done = output_of(tmp_path, "-m", "lite.compat.litert", "app.py")
    assert done.stdout == "lite.compat.litert.interpreter\n", done.stderr


def test_a_child_that_has_no_lite_says_so(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/onnxruntime.py").write_text("maker = 'another'")
    paths = os.pathsep.join([os.path.join(compat.__path__[0], "shims"), str(tmp_path / "site")])
    done = output_of(
        tmp_path, "-Sc", "import onnxruntime; print(onnxruntime.maker)", PYTHONPATH=paths
    )
    assert done.stdout == "another\n" and "this Python has no Lite" in done.stderr


def test_submodules_import_and_tools_refuse_when_used(tmp_path):
    (tmp_path / "app.py").write_text(
        "import importlib.metadata, sys\n"
        "import onnxruntime.backend\n"
        "from onnxruntime.capi import _pybind_state as C, build_and_package_info\n"
        "from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession\n"
        "from onnxruntime.capi.onnxruntime_pybind11_state import *\n"
        "from onnxruntime.quantization import QuantType, quantize_dynamic\n"
        "from onnxruntime.transformers.optimizer import optimize_model\n"
        "sys.path[:] = [each for each in sys.path if '-packages' not in each]\n"
        "print(C.get_device(), NoSuchFile.__name__, importlib.metadata.version('onnxruntime'))\n"
        "quantize_dynamic('a', 'b', weight_type=QuantType.QInt8)\n"
    )
    done = output_of(tmp_path, "-m", "lite.compat.onnxruntime", "app.py")
    assert done.stdout == f"{compat.get_device()} NoSuchFile {compat.__version__}\n", done.stderr
    assert "has no onnxruntime.quantization.quantize_dynamic" in done.stderr
