import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import lite
from lite.kernels import kernel, register_backend
from lite.kernels.reference.table import NumpyKernel
from tests.support.runtime_models import assert_close, assert_same, classifier, images
from tests.support.tools import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*is multi-threaded, use of fork")
LARGE = images(2, 64, 64)  # Enough work to start the predictor's threads.


def in_forked_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def run_python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.lite").write_bytes(classifier())
    return tmp_path / "model.lite"


@pytest.mark.parametrize("runs_in_child", [0, 2])
def test_run_then_fork_then_run_and_drop_in_the_child(runs_in_child):
    threads_before = set(os.listdir("/proc/self/task"))
    held = [lite.load(classifier(), threads=2), lite.Pool(classifier(), ["host"] * 2)]
    expected = held[0].run(LARGE)
    assert set(os.listdir("/proc/self/task")) - threads_before
    held[1].run(LARGE)

    def child():
        for index in range(runs_in_child):
            assert_same(held[index].run(LARGE), expected)
        held.clear()

    in_forked_child(child)
    assert_same(held[0].run(LARGE), expected)


def test_fork_while_another_thread_is_inside_a_run():
    parent, entered, leave = os.getpid(), threading.Event(), threading.Event()
    register_backend("stalling")

    @kernel("softmax", "stalling")
    class Stalling(NumpyKernel):
        def run(self):
            if os.getpid() == parent:
                entered.set()
                leave.wait(60)
            super().run()

    predictor = lite.load(classifier(), targets=["stalling", "host"], threads=2)
    expected = lite.load(classifier()).run(images())
    runner = threading.Thread(target=predictor.run, args=[LARGE])
    runner.start()
    assert entered.wait(60)
    try:
        in_forked_child(lambda: assert_close(predictor.run(images()), expected))
    finally:
        leave.set()
        runner.join()


@pytest.mark.parametrize("duplicate", [lambda p: pickle.loads(pickle.dumps(p)), copy.deepcopy])
def test_a_pickle_holds_the_model_and_its_options(path, duplicate):
    predictor = lite.load(path, targets=["reference", "host"], threads=3)
    expected = predictor.run(images())
    path.unlink()
    twin, twins_clone = duplicate([predictor, predictor.clone()])
    assert_same(twin.run(images()), expected)
    assert twin.placement() == predictor.placement() and twin.contexts[1].backend.threads == 3
    assert twin.scope.parent is twins_clone.scope.parent is not predictor.scope.parent


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method):
    predictor = lite.load(classifier(), threads=2)
    expected = predictor.run(LARGE)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert_same(pool.submit(predictor.run, LARGE).result(60), expected)
        with pytest.raises(lite.LiteError, match="'x' is missing"):
            pool.submit(predictor.run, {}).result(60)


def test_python_can_exit_while_a_daemon_thread_runs(path):
    script = """
import sys, threading, numpy as np, lite
predictor, started = lite.load(sys.argv[1], threads=2), threading.Event()
def serve():
    while predictor.run({"x": np.ones((2, 3, 64, 64), "f")}):
        started.set()
threading.Thread(target=serve, daemon=True).start()
started.wait()
"""
    done = run_python(script, path)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_run_command_imports_neither_onnx_nor_the_converter(path):
    np.save(path.with_name("x.npy"), images()["x"])
    script = """
import sys
from lite.cli.main import main
main(["run", sys.argv[1], "--input", f"x={sys.argv[2]}"])
print(*sys.modules)
"""
    words = set(run_python(script, path, path.with_name("x.npy")).stdout.split())
    assert {"scores", "lite.runtime.predictor"} <= words
    assert not words & {"onnx", "lite.convert", "lite.importers", "lite.passes"}


def test_loading_and_running_imports_only_the_runtime(path):
    script = """
import sys, numpy as np, lite
predictor = lite.load(sys.argv[1]).clone()
predictor.run({"x": np.ones((1, 3, 4, 4), "f")}), predictor.placement(), str(predictor.scope)
print(*sys.modules)
"""
    modules = set(run_python(script, path).stdout.split())
    assert "lite.runtime.predictor" in modules
    converter = {"lite.convert", "lite.importers", "lite.passes", "lite.ops"}
    assert not modules & {"onnx", "google.protobuf", "rich", "importlib.metadata", *converter}


def test_the_dask_example_scores_a_batch(path, tmp_path):
    x, scores = images(11)["x"], tmp_path / "scores.npz"
    np.save(tmp_path / "x.npy", x)
    example = [sys.executable, "-m", "examples.dask_scoring", path, tmp_path / "x.npy", scores]
    subprocess.run([*example, "--chunk", "3"], cwd=ROOT, check=True, timeout=300)
    assert_same(dict(np.load(scores)), lite.load(path).run({"x": x}))
