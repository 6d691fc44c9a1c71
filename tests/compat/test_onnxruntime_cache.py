import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import lite
from lite.compat.onnxruntime import InferenceSession, conversion
from tests.support.onnx_models import make_model, node, save
from tests.support.tools import ROOT


def scaling(factor):
    return make_model(
        [node("Mul", "x w")], {"x": (64,)}, "y", {"w": np.arange(64, 0, -1, "f") / 64 * factor}
    )


def factor_of(source):
    return InferenceSession(source).run(None, {"x": np.ones(64, "f")})[0][0]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LITE_ONNX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def conversions(monkeypatch):
    paths, convert = [], conversion.convert
    monkeypatch.setattr(conversion, "convert", lambda s: paths.append(s.path) or convert(s))
    return paths


def test_the_key_is_the_content_and_the_version(tmp_path, monkeypatch, conversions, cache):
    path, copy = save(scaling(2), tmp_path), save(scaling(2), tmp_path, "copy.onnx")
    assert [factor_of(each) for each in (path, copy, path.read_bytes())] == [2, 2, 2]
    assert len(conversions) == 1
    assert factor_of(save(scaling(3), tmp_path)) == 3
    monkeypatch.setattr(lite, "__version__", "99")
    assert factor_of(path) == 3
    assert len(conversions) == 3
    assert [entry.suffix for entry in cache.iterdir()] == [".lite"] * 3


def test_external_weights_are_part_of_the_content(tmp_path, conversions):
    def write(folder, factor):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "weights").unlink(missing_ok=True)
        path = tmp_path / folder / "model.onnx"
        external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
        onnx.save(scaling(factor), path, **external)
        return path

    first, second = write("a", 2), write("b", 3)
    assert first.read_bytes() == second.read_bytes()
    assert [factor_of(path) for path in (first, second) * 2] == [2, 3, 2, 3]
    assert len(conversions) == 2
    assert factor_of(write("a", 4)) == 4
    (tmp_path / "a" / "weights").unlink()
    with pytest.raises(lite.LiteError, match="missing"):
        factor_of(first)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-70], lambda data: data[:-256] + bytes(256)],
    ids=["empty", "cut off", "other weights"],
)
def test_a_damaged_entry_is_made_again(tmp_path, cache, damage):
    path = save(scaling(2), tmp_path)
    factor_of(path)
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert factor_of(path) == 2
    assert entry.read_bytes() == whole


def test_works_without_a_cache(tmp_path, cache, monkeypatch):
    path = save(scaling(2), tmp_path)
    cache.touch()
    with pytest.warns(UserWarning, match="LITE_ONNX_CACHE"):
        assert factor_of(path) == 2
    monkeypatch.setenv("LITE_ONNX_CACHE", "off")
    monkeypatch.chdir(tmp_path)
    assert factor_of(path) == 2
    assert sorted(tmp_path.iterdir()) == [cache, path]


def test_processes_that_start_together_convert_once(tmp_path, cache):
    program = (
        "import sys, lite.compat.onnxruntime as ort\n"
        "print(flush=True); sys.stdin.read()\n"
        "(y,) = ort.InferenceSession(sys.argv[1]).run(None, {'x': [1.0] * 64})\n"
        "print(y[0], 'onnx' in sys.modules)"
    )
    command = [sys.executable, "-c", program, save(scaling(2), tmp_path)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen(command, cwd=ROOT, **pipes) for _ in range(3)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    printed = sorted(worker.stdout.read() for worker in workers)
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert printed == ["2.0 False\n", "2.0 False\n", "2.0 True\n"]
    assert len(list(cache.iterdir())) == 1


def test_what_was_used_longest_ago_is_evicted(monkeypatch, conversions, cache):
    models = [scaling(factor).SerializeToString() for factor in range(1, 5)]
    running = InferenceSession(models[1])
    (first,) = cache.iterdir()
    (cache / "mine.lite").write_bytes(bytes(100_000))
    monkeypatch.setenv("LITE_ONNX_CACHE_MB", f"{3.5 * first.stat().st_size / 1e6:f}")
    for index in (0, 2, 0, 3):
        for path in cache.iterdir():  # A file system's clock may be coarse.
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert factor_of(models[index]) == index + 1
    assert len(conversions) == 4 and len(list(cache.iterdir())) == 4
    assert not first.exists() and (cache / "mine.lite").exists()
    assert running.run(None, {"x": np.ones(64, "f")})[0][0] == 2


def test_the_newest_entry_stays_however_small_the_limit(monkeypatch, conversions, cache):
    monkeypatch.setenv("LITE_ONNX_CACHE_MB", "0")
    assert [factor_of(scaling(each).SerializeToString()) for each in (2, 3, 3)] == [2, 3, 3]
    assert len(conversions) == 2 and len(list(cache.iterdir())) == 1
    monkeypatch.setenv("LITE_ONNX_CACHE_MB", "2GB")
    with pytest.raises(lite.LiteError, match="LITE_ONNX_CACHE_MB must be a number"):
        factor_of(scaling(4).SerializeToString())
