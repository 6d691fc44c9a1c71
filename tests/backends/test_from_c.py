"""Backends that a C app links in or loads, and names in its targets."""

import pytest

import lite
from lite import ops
from tests.backends.building import compile_driver
from tests.capi import jobs
from tests.capi.samples import Sample
from tests.support.runtime_models import build, classifier, images
from tests.support.tools import ROOT


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    return compile_driver(folder, "example_backend", ROOT / "examples/backend.c")


@pytest.fixture
def start(driver, libraries, tmp_path, monkeypatch):
    """Runs a model on the targets, checks any results, and gives the log."""

    def run(targets, fault="", model=None, paths=(libraries["npu"],)):
        (tmp_path / "model.lite").write_bytes(model or classifier())
        feeds = [images(2, 5, 4), images(1, 3, 3)]
        host = lite.load(tmp_path / "model.lite")
        expected = [list(host.run(feed).values()) for feed in feeds]
        sample = Sample(tmp_path / "model.lite", [[feed["x"]] for feed in feeds], expected)
        monkeypatch.setenv("TARGETS", targets)
        monkeypatch.setenv("NPU_FAULT", fault)
        monkeypatch.setenv("LIBRARIES", ",".join(map(str, paths)))
        done = jobs.start([driver], [sample], threads=3)
        if not done.returncode:
            jobs.assert_right([sample], jobs.run([driver], [sample], threads=3)[1])
        return done.stderr.decode()

    return run


def softmax():
    return build(lambda add, x: {"y": add(ops.SoftmaxParam(3), x)}, x=("n", 3, "h", "w"))


def test_a_linked_backend_and_a_loaded_one_run(start, monkeypatch):
    monkeypatch.setenv("CACHE_FOLDER", "/var/cache/app")
    log = start("example,npu:2,host")
    assert "warning: this" not in log and "status" not in log
    assert "info: opened example" in log
    assert "info: opened npu:2: unit 2, cache in /var/cache/app" in log
    assert "status 4: op 'softmax' (claimed): npu: the NPU refuses to run" in start(
        "npu,host", "run"
    )


def test_host_need_not_follow(start):
    assert "status" not in start("example", model=softmax())
    assert "status 3: cannot load" in (log := start("example"))
    assert "no kernel on example for: conv, dense" in log


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("be newer", "built for ABI version 2, but this Lite has 1"),
        ("lack run", "the backend 'npu' leaves out a field"),
        ("open", "npu: the NPU refuses to open"),
        ("create_context", "npu: the NPU refuses to create_context"),
        ("create_kernel", "npu: the NPU refuses to create_kernel"),
    ],
)
def test_a_failure_at_load_is_an_error_or_a_fall_back(fault, said, start):
    warning = start("npu,host", fault, softmax()).splitlines()[0]
    assert warning.startswith("warning: ") and warning.endswith("so it is skipped")
    assert said in warning
    error = start("npu", fault, softmax())
    assert error.startswith("status 3: cannot load") and said in error


def test_an_absent_library_or_name_is_reported(start, tmp_path):
    log = start("npu,host", paths=[tmp_path / "absent.so"])
    assert "no target 'npu', only 'host', 'example' (cannot load the backend" in log
    assert "status" not in log
    for name in ("npu:", "npu:x", "npu:-1", "np"):
        assert f"no target '{name}', only 'host', 'example', 'npu'" in start(name)
