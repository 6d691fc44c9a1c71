"""Recordings, barriers, shared memory, the pipeline cache, and failures that an app survives."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest

import lite
from lite import LiteError, Place, ops
from lite.backends.library import LibraryBackend
from lite.errors import OutOfMemoryError, TargetUnavailableError
from lite.kernels import open_backend
from lite.ops import Fn
from lite.runtime import model
from lite.verification.conformance.life_cycle import CHECKS, check_life_cycle
from tests.support.runtime_models import assert_close, build, classifier, function, images
from tools.vulkan_probe import (
    DEVICE_LOST,
    INITIALIZATION_FAILED,
    OUT_OF_DEVICE_MEMORY,
    PROBE,
    VALIDATION,
)

ROWS = {"x": np.linspace(-1, 1, 512, dtype="f").reshape(2, 256)}


def fork_and_join():
    def body(add, x):
        left, right = add(function(Fn.NEG), x), add(function(Fn.ABS), x)
        return {"y": add(ops.ConcatParam(0), left, right)}

    return build(body, x=("n", 256))


def assert_works(predictor):
    assert_close(predictor.run(ROWS), lite.load(fork_and_join()).run(ROWS))


@pytest.mark.parametrize("name", CHECKS)
def test_its_life_cycle_conforms(name, vulkan):
    outcome = check_life_cycle(name, vulkan)
    assert outcome.passed and not outcome.failures


def test_a_shape_is_recorded_once_and_a_run_submitted_once(vulkan, probe):
    predictor, host = lite.load(classifier(), targets=vulkan), lite.load(classifier())
    for seed, shape in enumerate([(2, 6, 7), (1, 3, 4), (2, 6, 7), (1, 3, 4), (1, 3, 4)]):
        with probe.counting() as counts:
            assert_close(predictor.run(images(*shape, seed)), host.run(images(*shape, seed)))
        assert counts["submissions"] == 1
    own = predictor.contexts[0].counters()
    assert own["recordings"] == 2
    assert (own["dispatches"], own["barriers"]) == (
        5 * counts["dispatches"],
        5 * counts["barriers"],
    )


def test_only_a_hazard_gets_a_barrier(vulkan, probe):
    predictor = lite.load(fork_and_join(), targets=vulkan)
    with probe.counting() as counts:
        assert_works(predictor)
    assert (counts["dispatches"], counts["barriers"]) == (3, 2)  # The last is for the host.


def test_validation_would_report_a_missing_barrier(probe, monkeypatch, capfd):
    for name, value in probe.environment(PROBE, VALIDATION).items():
        monkeypatch.setenv(name, value)
    try:
        with probe.setting("drops_barriers"):
            lite.load(fork_and_join(), targets="vulkan").run(ROWS)
        gc.collect()
        assert "SYNC-HAZARD-READ-AFTER-WRITE" in capfd.readouterr().out.replace("_", "-")
    finally:
        monkeypatch.undo()
        open_backend("vulkan")  # The probe calls the layer that followed it in the latest device.


def test_the_predictors_own_buffers_are_never_copied(vulkan):
    predictor = lite.load(fork_and_join(), targets=vulkan)
    predictor.get_input(0).resize((2, 256))
    x = predictor.get_input(0).numpy()
    for scale in (1, 2):
        x[...] = scale * ROWS["x"]
        predictor.run()
        np.testing.assert_array_equal(predictor.get_output(0).numpy(), np.vstack([-x, abs(x)]))
    counts = predictor.contexts[0].counters()
    assert (counts["host_bytes"], counts["copies"], counts["recordings"]) == (0, 0, 1)


def test_outputs_can_stay_on_the_device(vulkan):
    predictor = lite.load(fork_and_join(), targets=vulkan)
    first = predictor.run_on_device(ROWS)["y"]
    second = predictor.run_on_device({"x": first})["y"].to_numpy()
    np.testing.assert_array_equal(second, np.vstack([-first.to_numpy(), abs(first.to_numpy())]))


def test_pipelines_are_kept_on_disk(probe, tmp_path):
    from lite_vulkan import LIBRARY

    def cached_bytes(folder=tmp_path / "new folder"):
        with probe.counting() as counts:
            backend = LibraryBackend(str(LIBRARY), str(folder), Place("vulkan"))
            assert_works(lite.load(fork_and_join(), targets=backend))
        return counts["cache_bytes"]

    assert cached_bytes() == 0
    (path,) = (tmp_path / "new folder").iterdir()
    whole = path.read_bytes()
    assert cached_bytes() == len(whole) - 8 > 0
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert cached_bytes() == 0  # Damage never reaches the driver.
    assert cached_bytes(folder=path) == 0  # Nor does a folder that cannot be made stop a run.


@pytest.mark.parametrize(
    "function",
    [
        "vkAllocateMemory",
        "vkCreateBuffer",
        "vkCreateComputePipelines",
        "vkAllocateDescriptorSets",
        "vkQueueSubmit",
    ],
)
def test_exhausted_memory_is_survived(function, vulkan, probe):
    backend = open_backend("vulkan") if "Pipelines" in function else vulkan
    for spared in range(20):
        predictor = lite.load(fork_and_join(), targets=backend)
        try:
            with probe.failing(function, OUT_OF_DEVICE_MEMORY, spared):
                predictor.run(ROWS)
            break
        except OutOfMemoryError as error:
            assert "vulkan: out of memory while" in str(error)
        assert_works(predictor)
    assert 0 < spared < 19


@pytest.mark.parametrize("function", ["vkQueueSubmit", "vkWaitForFences"])
def test_a_lost_device_is_survived(function, probe):
    predictor = lite.load(fork_and_join(), targets=["vulkan", "host"])
    with probe.failing(function, DEVICE_LOST), pytest.raises(LiteError, match="device was lost"):
        predictor.run(ROWS)
    with pytest.raises(LiteError, match="Load the model again"):
        predictor.run(ROWS)
    assert_works(lite.load(fork_and_join(), targets="vulkan"))


@pytest.mark.parametrize(
    ("function", "result"),
    [("vkCreateDevice", INITIALIZATION_FAILED), ("vkAllocateMemory", OUT_OF_DEVICE_MEMORY)],
)
def test_a_failure_at_load_falls_back_on_host(function, result, probe):
    model._warn_once.cache_clear()
    with probe.failing(function, result), pytest.warns(RuntimeWarning, match="on host instead"):
        predictor = lite.load(classifier(), targets=["vulkan", "host"])
    assert_close(predictor.run(images()), lite.load(classifier()).run(images()))


def test_a_tensor_that_no_shader_can_address_is_refused(probe):
    grow = build(lambda add, x: {"y": add(ops.ExpandParam((x.shape[0], 2**20)), x)}, x=("n", 1))
    with probe.setting("is_least"):
        predictor = lite.load(grow, targets="vulkan")
        with pytest.raises(LiteError, match="a tensor has 138412032 bytes"):
            predictor.run({"x": np.ones((33, 1), "f")})
        assert predictor.run({"x": np.ones((1, 1), "f")})["y"].all()


def test_an_absent_device_or_driver_is_unavailable(tmp_path):
    with pytest.raises(TargetUnavailableError, match="there is no device 99"):
        open_backend("vulkan:99")
    (tmp_path / "model.lite").write_bytes(classifier())
    command = [sys.executable, "-m", "lite", "bench", tmp_path / "model.lite", "--repeats", "1"]
    settings = os.environ | {"VK_ICD_FILENAMES": str(tmp_path / "absent.json")}
    done = subprocess.run([*command, "--targets", "vulkan,host"], env=settings, capture_output=True)
    assert done.returncode == 0 and b"no Vulkan 1.1 driver (running on host" in done.stderr
