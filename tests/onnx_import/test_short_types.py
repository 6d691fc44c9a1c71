"""bfloat16, and integers of 2 and 4 bits, which Lite holds in wider types."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto

import lite
from lite.cli.main import main
from lite.convert import compile_graph
from lite.importers import import_model
from tests.support.conversion import converted, predictors, randoms
from tests.support.onnx_models import make_graph, make_model, node, save

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def assert_gives(model, feeds, expected):
    for predictor in predictors(model):
        (got,) = predictor.run(feeds).values()
        assert got.dtype == expected.dtype
        np.testing.assert_array_equal(got.astype(float), expected.astype(float))


def test_a_cast_rounds_every_kind_of_number_as_ml_dtypes_does():
    tops = np.arange(1 << 16, dtype=np.uint32)[:, None] << 16
    x = (tops | np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])).view(np.float32)
    nodes = [node("Cast", "x", "short", to=TensorProto.BFLOAT16), node("Cast", "short", to=1)]
    with np.errstate(invalid="ignore"):
        assert_gives(make_model(nodes, {"x": x}), {"x": x}, x.astype(BFLOAT16).astype(np.float32))


def test_a_cast_to_an_integer_reads_the_rounded_number():
    x = np.array([1.9921875], BFLOAT16)
    nodes = [node("Add", "x step", "sum"), node("Cast", "sum", to=TensorProto.INT32)]
    model = make_model(nodes, {"x": x}, constants={"step": np.array(0.006, BFLOAT16)})
    assert_gives(model, {"x": x}, np.int32([2]))


def test_the_type_is_followed_through_a_branch_and_a_loop():
    x = randoms(3).astype(BFLOAT16)
    branches = {
        f"{side}_branch": make_graph([node(op_type, "x", side)], outputs=side)
        for side, op_type in (("then", "Neg"), ("else", "Abs"))
    }
    carried = {"i": np.int64(0), "go": np.True_, "old": x}
    body = make_graph([node("Add", "old old", "new")], carried, "go new")
    nodes = [node("If", "flag", "chosen", **branches), node("Loop", ["n", "", "chosen"], body=body)]
    feeds = {"x": x, "flag": np.array(True), "n": np.array(2)}
    assert_gives(make_model(nodes, feeds), feeds, (x * -4).astype(BFLOAT16))


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2])
@pytest.mark.parametrize("is_external", [False, True])
def test_large_packed_weights(dtype, is_external, tmp_path):
    limits = ml_dtypes.iinfo(dtype)
    weights = np.random.default_rng(0).integers(limits.min, limits.max + 1, 300_001).astype(dtype)
    nodes = [node("Cast", "w", "real", to=1), node("Add", "x real")]
    model = make_model(nodes, {"x": [1]}, constants={"w": weights}, opset=25)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=is_external)
    predictor = lite.load(compile_graph(import_model(tmp_path / "model.onnx")))
    np.testing.assert_array_equal(predictor.run({"x": [0.0]})["y"], weights.astype(np.float32))


def test_an_input_may_come_as_the_file_holds_it_but_as_no_other_type():
    predictor = lite.load(converted(make_model([node("Neg", "x")], {"x": (BFLOAT16, [2])})))
    assert predictor.run({"x": np.float32([1, 2])})["y"].tolist() == [-1, -2]
    with pytest.raises(lite.LiteError, match="dtype must be float32, got uint16"):
        predictor.run({"x": np.uint16([1, 2])})


@pytest.mark.parametrize("kind", ["bfloat16", "int4", "string"])
def test_the_commands_take_such_a_model(kind, tmp_path, capsys):
    dtype = np.dtype(object if kind == "string" else kind)
    last = {
        "bfloat16": node("Tanh", "x"),
        "int4": node("Transpose", "x"),
        "string": node("Gather", "names at"),
    }[kind]
    inputs = {"at": (np.dtype(np.int64), [3])} if kind == "string" else {"x": (dtype, [2, 3])}
    model = make_model([last], inputs, constants={"names": np.array(["a", "bc"], object)}, opset=21)
    source, output = str(save(model, tmp_path)), str(tmp_path / "model.lite")
    assert main(["opt", source, "-o", output]) == 0
    np.save(
        tmp_path / "x.npy",
        np.ones(*{"string": [3, "i8"], "int4": [(2, 3), "i1"]}.get(kind, [(2, 3), "f"])),
    )
    assert main(["run", output, "--input", f"{tmp_path}/x.npy", "-o", f"{tmp_path}/y.npy"]) == 0
    assert np.load(tmp_path / "y.npy").flat[0] == (0.76171875 if kind == "bfloat16" else 1)
    assert main(["bench", output, "--repeats", "1"]) == 0
    assert main(["verify", source, output]) == 0, capsys.readouterr()
    assert kind == "string" or main(["verify", source, output, "--against", "onnx"]) == 0
