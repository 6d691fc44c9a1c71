"""Backends that are written against lite_backend.h, as Python loads them."""

import ctypes
import gc
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import lite
from lite import LiteError, ops
from lite.cli.main import main
from lite.errors import OutOfMemoryError, TargetUnavailableError
from lite.ir.graph import constant
from lite.kernels import open_backend
from lite.ops import Fn
from lite.runtime import model
from tests.support.runtime_models import assert_close, build, classifier, function, images

each_npu = pytest.mark.parametrize("kind", ["npu", "host npu"])


@pytest.fixture(autouse=True)
def warn_again():
    model._warn_once.cache_clear()


def sandwich():
    """A run between two host ops, with an inner value, a view and a result made in place."""

    def body(add, x):
        x = add(function(Fn.TANH), x, name="before")
        y = add(function(Fn.MUL, 2), x, constant(np.float32([1, 2, 3, 4, 5, 6])), name="scale")
        y = add(ops.SoftmaxParam(1), y, name="inner")
        z = add(ops.SoftmaxParam(1), y, name="kept")
        folded = add(ops.ReshapeParam((x.shape[0], 2, 3)), z, name="view")
        again = add(ops.SoftmaxParam(2), folded, name="last")
        return {"y": add(function(Fn.SUB, 2), folded, again, name="after")}

    return build(body, x=("n", 6))


def rows(count):
    return {"x": np.random.default_rng(count).standard_normal((count, 6), "f")}


@pytest.mark.parametrize("kind", ["example", "npu", "host npu"])
def test_it_conforms(kind, libraries):
    command = [sys.executable, "-m", "lite", "conform", libraries[kind], "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    checks = {each["name"]: each for each in report["checks"]}
    assert checks["softmax"]["passed"] > 5 and checks["softmax"]["declined"] > 5
    assert checks["clones at once"]["passed"] == 21


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("be wrong", "softmax: case"),
        ("lose offsets", "copies: "),
        ("run", "the NPU refuses to run"),
        ("create_kernel", "the NPU refuses to create_kernel"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*instead")
def test_conformance_finds_a_fault(fault, said, target, monkeypatch, capsys):
    monkeypatch.setenv("NPU_FAULT", fault)
    assert main(["conform", target("npu"), "--cases", "8"]) == 1
    printed = capsys.readouterr().out
    assert said in printed and "does not conform" in printed


def test_a_backend_that_runs_nothing_does_not_conform(target, capsys):
    assert main(["conform", target("example"), "--ops", "conv"]) == 1
    assert "ran nothing" in capsys.readouterr().out


def test_host_conforms():
    assert main(["conform", "host", "--cases", "4"]) == 0


@each_npu
def test_a_claimed_run_is_one_kernel(kind, target):
    name = target(kind)
    predictor, host = lite.load(sandwich(), targets=[name, "host"]), lite.load(sandwich())
    claimed = [row.name for row in predictor.placement() if row.kernel == "npu"]
    assert claimed == ["scale", "inner", "kept", "view", "last"]
    for count in (3, 3, 40, 0, 1):
        before = predictor.contexts[0].counters()["runs"]
        assert_close(predictor.run(rows(count)), host.run(rows(count)))
        assert predictor.contexts[0].counters()["runs"] == before + bool(count)
    assert len(predictor.profile(rows(2))) >= 7


def test_a_claim_sees_the_sizes_that_are_fixed(target):
    backend = open_backend(target("npu"))
    before = backend.make_context().counters()["static sizes"]
    lite.load(sandwich(), targets=[backend, "host"])
    assert backend.make_context().counters()["static sizes"] == before + 2  # Of [n, 2, 3].


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("be newer", "built for ABI version 2, but this Lite has 1"),
        ("lack run", "leaves out a field"),
        ("open", "npu: the NPU refuses to open"),
        ("create_context", "refuses to create_context"),
        ("create_kernel", "refuses to create_kernel"),
    ],
)
def test_a_failure_at_load_is_an_error_or_a_fall_back(fault, said, target, monkeypatch):
    monkeypatch.setenv("NPU_FAULT", fault)
    name, softmax = (
        target("npu"),
        build(lambda add, x: {"y": add(ops.SoftmaxParam(1), x)}, x=(2, 6)),
    )
    with pytest.raises(LiteError, match=said):
        lite.load(softmax, targets=name)
    with pytest.warns(RuntimeWarning, match=f"{said}.*running on host instead"):
        predictor = lite.load(softmax, targets=[name, "host"])
    assert_close(predictor.run(rows(2)), lite.load(softmax).run(rows(2)))


@pytest.mark.parametrize("fault", ["allocate", "clone_kernel", "reshape", "run"])
def test_a_predictor_survives_a_failed_run(fault, target, monkeypatch):
    predictor = lite.load(sandwich(), targets=[target("npu"), "host"])
    with monkeypatch.context() as patch:
        patch.setenv("NPU_FAULT", fault)
        with pytest.raises(LiteError, match=f"npu: the NPU refuses to {fault}") as caught:
            predictor.run(rows(3))
    assert isinstance(caught.value, OutOfMemoryError) == (fault == "allocate")
    assert_close(predictor.run(rows(3)), lite.load(sandwich()).run(rows(3)))


def test_a_claim_cannot_pass_the_offer(target, monkeypatch):
    monkeypatch.setenv("NPU_FAULT", "claim too much")
    with pytest.raises(LiteError, match="claims more ops than it was offered"):
        lite.load(sandwich(), targets=[target("npu"), "host"])


def test_a_shorter_table_lacks_its_last_functions(target, monkeypatch):
    monkeypatch.setenv("NPU_FAULT", "be older")
    assert open_backend(target("npu")).make_context().counters() == {}


def test_what_is_no_backend_is_unavailable(target, tmp_path):
    with pytest.raises(TargetUnavailableError, match=r"cannot load the backend .*absent\.so"):
        open_backend(target(tmp_path / "absent.so"))
    with pytest.raises(TargetUnavailableError, match="lite_backend_entry"):
        open_backend(target(lite._native.__file__))


def test_everything_is_freed(target, libraries):
    count = ctypes.CDLL(libraries["npu"]).npu_live_objects
    gc.collect()
    before = count()
    predictor = lite.load(sandwich(), targets=[target("npu"), "host"])
    clone = predictor.clone()
    del predictor
    clone.run(rows(4))
    assert count() > before
    del clone
    gc.collect()
    assert count() == before


def test_a_predictor_pickles_and_a_device_is_chosen(target):
    backend = open_backend(f"{target('npu')}:3")
    assert backend.description == "unit 3, cache in none"
    predictor = pickle.loads(pickle.dumps(lite.load(classifier(), targets=[backend, "host"])))
    assert_close(predictor.run(images()), lite.load(classifier()).run(images()))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_load_again(target):
    predictor = lite.load(sandwich(), targets=[target("npu"), "host"])
    if not (child := os.fork()):
        try:
            predictor.run(rows(1))
        except LiteError as error:
            os._exit("must load the model again" in str(error))
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


def test_its_kernels_are_listed_and_timed(target, capsys):
    name = target("example")
    assert main(["kernels", "--targets", name, "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["ops"]
    assert [op for op, having in listed.items() if having] == ["softmax"]
    assert main(["kernels", "--bench", "--targets", name, "--repeats", "1", "--warmup", "0"]) == 0
    assert "Every result agrees with reference" in capsys.readouterr().out
