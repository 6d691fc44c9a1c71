"""The compat module against onnxruntime itself."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper

import lite
import lite.compat.onnxruntime as compat
from lite.runtime.predictor import Predictor
from tests.support.onnx_models import make_model, node, onnxruntime, save
from tests.support.tools import ROOT

FEED = {
    "pixels": np.arange(6, dtype=np.float32).reshape(2, 3) - 2,
    "ids": np.array([[4, 5]], np.int32),
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LITE_ONNX_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def path(tmp_path):
    nodes = [node("MatMul", "pixels w", "h"), node("Relu", "h", "y"), node("Neg", "ids", "z")]
    inputs = {"pixels": ("batch", 3), "ids": (np.int32, (None, 2))}
    model = make_model(nodes, inputs, [], {"w": np.ones((3, 4), np.float32)})
    model.graph.output.extend(
        [
            helper.make_tensor_value_info("z", helper.TensorProto.INT32, (None, 2)),
            helper.make_tensor_value_info("y", helper.TensorProto.FLOAT, ("batch", "width")),
        ]
    )
    model.producer_name, model.domain, model.doc_string = "exporter", "org.example", "two ways"
    model.graph.doc_string, model.model_version = "a graph", 7
    helper.set_model_props(model, {"labels": "猫\ndog", "empty": ""})
    return save(model, tmp_path)


def described(session):
    args = [(arg.name, arg.type, arg.shape) for arg in session.get_inputs() + session.get_outputs()]
    meta = session.get_modelmeta()
    facts = {name: getattr(meta, name) for name in dir(meta) if not name.startswith("_")}
    return args, facts, session.get_providers(), session.get_provider_options()


def assert_same_runs(ours, theirs, names=None, feed=FEED):
    for actual, expected in zip(ours.run(names, feed), theirs.run(names, feed), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes()])
def test_describes_and_runs_a_model_as_onnxruntime_does(path, form):
    theirs = onnxruntime.InferenceSession(form(path), providers=["CPUExecutionProvider"])
    for _ in ("converted", "cached"):
        ours = compat.InferenceSession(form(path), providers=["CPUExecutionProvider"])
        assert described(ours) == described(theirs)
        for names in (None, [], ["y"], ["y", "z"], ("z",)):
            assert_same_runs(ours, theirs, names)
    assert_same_runs(ours, theirs, feed={name: array.tolist() for name, array in FEED.items()})


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i8", "f2", "f8"])
def test_type_names(dtype):
    model = make_model([node("Identity", "x")], {"x": (np.dtype(dtype), ())}).SerializeToString()
    ours, theirs = (each.InferenceSession(model) for each in (compat, onnxruntime))
    assert described(ours)[:2] == described(theirs)[:2]


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_onnxruntimes_settings_and_defaults(name):
    ours, theirs = getattr(compat, name)(), getattr(onnxruntime, name)()
    for setting in dir(theirs):
        default = getattr(theirs, setting)
        if not setting.startswith("_") and not callable(default):
            assert getattr(ours, setting) == getattr(default, "value", default)
    with pytest.raises(AttributeError):
        ours.intra_op_threads = 1


@pytest.mark.parametrize(
    "name",
    ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder", "OrtMemType", "OrtAllocatorType"],
)
def test_enums_have_onnxruntimes_values(name):
    for key, member in getattr(onnxruntime, name).__members__.items():
        assert getattr(compat, name)[key] == member.value


def test_options_that_have_an_effect(path):
    options = compat.SessionOptions()
    options.intra_op_num_threads = 3
    options.graph_optimization_level = compat.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_free_dimension_override_by_name("batch", 2)
    plain, tuned = compat.InferenceSession(path), compat.InferenceSession(path, options)
    assert tuned._predictor.contexts[0].backend.threads == 3
    assert len(tuned._predictor.placement()) > len(plain._predictor.placement())
    assert (tuned.get_inputs()[0].shape, tuned.get_outputs()[1].shape) == ([2, 3], [2, 4])
    assert_same_runs(tuned, plain)


def test_asking_for_the_optimized_model_warns(path):
    with pytest.warns(UserWarning, match="optimized_model_filepath"):
        compat.InferenceSession(path, compat.SessionOptions(optimized_model_filepath="out.onnx"))


def test_a_provider_that_is_missing_is_left_out(path):
    assert compat.get_available_providers()[-1] == "CPUExecutionProvider"
    with pytest.warns(UserWarning, match="DmlExecutionProvider"):
        session = compat.InferenceSession(path, providers=[("DmlExecutionProvider", {})])
    assert session.get_providers() == ["CPUExecutionProvider"]
    session.set_providers(["CPUExecutionProvider"], [{"arena": 1}])
    assert session.get_provider_options() == {"CPUExecutionProvider": {"arena": "1"}}
    assert len(session.run(None, FEED)) == 2


def test_takes_a_lite_file(path, tmp_path):
    lite.optimize(path, tmp_path / "model.lite")
    session = compat.InferenceSession(tmp_path / "model.lite")
    assert described(session)[0] == [
        ("pixels", "tensor(float)", ["batch", 3]),
        ("ids", "tensor(int32)", ["ids[0]", 2]),
        ("z", "tensor(int32)", ["ids[0]", 2]),
        ("y", "tensor(float)", ["batch", 4]),
    ]
    assert session.get_modelmeta().custom_metadata_map["labels"] == "猫\ndog"
    assert_same_runs(session, onnxruntime.InferenceSession(path))
    assert not (tmp_path / "cache").exists()


def test_survives_pickling(path):
    session = compat.InferenceSession(path)
    path.unlink()
    copy = pickle.loads(pickle.dumps(session))
    assert described(copy) == described(session)
    assert_same_runs(copy, session)


def test_threads_run_at_the_same_time_and_keep_their_results(path, monkeypatch):
    session, together, run = compat.InferenceSession(path), threading.Barrier(3), Predictor.run
    used = set()

    def meeting(predictor, feed):
        together.wait(30)
        used.add(predictor)
        return run(predictor, feed)

    def total(value):
        return session.run(["y"], FEED | {"pixels": np.full((1, 3), value, np.float32)})[0]

    monkeypatch.setattr(Predictor, "run", meeting)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(total, range(30)))
    assert [result[0, 0] for result in results] == [3 * value for value in range(30)]
    assert len(used) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["Y"], FEED), "no output 'Y'.*Did you mean 'y'"),
        ((None, {"pixel": FEED["pixels"]}), "Did you mean 'pixels'"),
        ((None, {"ids": FEED["ids"]}), "'pixels' is missing"),
        ((None, FEED | {"pixels": np.ones((2, 3))}), "must be float32"),
        ((None, None), "dict of arrays"),
        (("y", FEED), "list of output names"),
        ((None, FEED, compat.RunOptions(terminate=True)), "terminate"),
    ],
)
def test_a_bad_run_says_why_and_harms_nothing(path, arguments, cause):
    session = compat.InferenceSession(path)
    with pytest.raises(lite.LiteError, match=cause):
        session.run(*arguments)
    assert session.run(["z"], FEED)[0].tolist() == [[-4, -5]]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("missing.onnx", "cannot read 'missing.onnx'"),
        (".", "cannot read"),
        (b"", "empty"),
        (b"version https://git-lfs", "LFS"),
        (7, "path or bytes"),
        (make_model([node("Abacus", "x")], {"x": (1,)}).SerializeToString(), "Abacus"),
    ],
)
def test_a_bad_model_says_why_and_leaves_no_file(tmp_path, model, cause):
    with pytest.raises(lite.LiteError, match=cause):
        compat.InferenceSession(model)
    assert not list(tmp_path.glob("cache/*"))


def test_install_refuses_once_onnxruntime_is_imported():
    with pytest.raises(lite.LiteError, match="already imported"):
        compat.install()
    assert sys.modules["onnxruntime"] is onnxruntime


@pytest.mark.parametrize("program", [["app.py"], ["-m", "app"]])
def test_runs_an_unmodified_program(tmp_path, monkeypatch, program):
    (tmp_path / "app.py").write_text(
        "import sys\nfrom onnxruntime import InferenceSession\n"
        "print(__name__, InferenceSession.__module__, *sys.argv[1:])\nsys.exit(3)"
    )
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-m", "lite.compat.onnxruntime", *program, "-m", "--help", "x"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "__main__ lite.compat.onnxruntime.session -m --help x\n"
    assert done.returncode == 3
