import json

import numpy as np
import pytest

import lite
from lite.cli.main import main
from tests.support.onnx_models import make_model, node, save


@pytest.fixture
def model(tmp_path):
    nodes = [
        node("MatMul", ["x", "w"], ["a"]),
        node("Softmax", ["a"], ["b"]),
        node("MatMul", ["b", "v"], ["y"]),
    ]
    weights = {"w": np.ones((48, 32), np.float32), "v": np.ones((32, 8), np.float32)}
    source = save(make_model(nodes, {"x": ("rows", 48)}, ["y"], weights), tmp_path)
    lite.optimize(source, tmp_path / "model.lite")
    return str(tmp_path / "model.lite")


def test_the_profile_accounts_for_each_op_and_type(model, tmp_path, capsys):
    trace = tmp_path / "trace.json"
    options = ["--input-shape", "x=10,48", "--threads", "1", "--trace", str(trace), "--json"]
    assert main(["bench", model, *options]) == 0
    report = json.loads(capsys.readouterr().out)
    ops = report["ops"]
    assert [(op["type"], op["flops"]) for op in ops] == [
        ("dense", 2 * 10 * 48 * 32),
        ("softmax", 0),
        ("dense", 2 * 10 * 32 * 8),
    ]
    assert (ops[1]["outputs"], ops[1]["bytes"]) == ([[10, 32]], 2 * 10 * 32 * 4)
    assert sum(op["share"] for op in ops) == pytest.approx(1)
    assert ops[0]["gflops"] * ops[0]["ms"] * 1e6 == pytest.approx(ops[0]["flops"])
    dense = next(row for row in report["op_types"] if row["type"] == "dense")
    assert (dense["count"], dense["ms"]) == (2, pytest.approx(ops[0]["ms"] + ops[2]["ms"]))
    first, second, _ = json.loads(trace.read_text())["traceEvents"]
    assert (first["ts"], second["ts"], second["name"]) == (0, first["dur"], "softmax")


def test_the_table_names_kernels_and_shapes(model, capsys):
    assert main(["bench", model, "--profile", "--threads", "1", "--input-shape", "x=3,48"]) == 0
    head, first, *_ = capsys.readouterr().out.splitlines()
    assert "roofline" in head
    assert "gemm/" in first
    assert "3x48 -> 3x32" in first


def test_a_trace_never_replaces_the_model(model, capsys):
    assert main(["bench", model, "--trace", model]) != 0
    assert "it is the model" in capsys.readouterr().err
    assert lite.load(model).input_names == ["x"]
