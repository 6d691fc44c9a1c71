import numpy as np
import pytest

import lite
from lite import LiteError
from tests.support import queued_device  # noqa: F401
from tests.support.onnx_models import make_model, node, save
from tests.support.runtime_models import classifier, images


@pytest.fixture
def predictor():
    return lite.load(classifier())


def test_weights_are_in_the_root_and_look_up_falls_back_to_it(predictor):
    scope, root = predictor.scope, predictor.scope.parent
    assert root.parent is None and root.var_names == ["filters", "head"]
    assert {"x", "conv", "scores"} <= set(scope.var_names) and "head" not in scope.var_names
    assert scope.find_local_var("head") is None and scope.find_var("head").scope is root
    assert root.find_var("x") is None and scope.find_var("absent") is None


def test_clones_share_the_weights_and_nothing_else(predictor):
    clone = predictor.clone()
    assert predictor.scope.parent.kids == [predictor.scope, clone.scope]
    ours, theirs = (each.scope.find_var("head").numpy() for each in (predictor, clone))
    assert np.shares_memory(ours, theirs) and not ours.flags.writeable
    assert clone.scope.find_var("conv").shape is None
    predictor.run(images(2, 6, 7))
    clone.run(images(1, 3, 4))
    shapes = [each.scope.find_var("conv").shape for each in (predictor, clone)]
    assert shapes == [(2, 6, 7, 8), (1, 3, 4, 8)]
    del clone
    assert predictor.scope.parent.kids == [predictor.scope]


def test_variables_are_the_buffers_of_the_zero_copy_path(predictor):
    x, scores, conv = map(predictor.scope.find_var, ["x", "scores", "conv"])
    predictor.get_input("x").resize((2, 3, 6, 7))
    x.numpy()[...] = images()["x"]
    predictor.run()
    assert np.shares_memory(scores.numpy(), predictor.get_output("scores").numpy())
    np.testing.assert_array_equal(scores.numpy(), predictor.run(images())["scores"])
    assert repr(conv) == "Variable('conv', activation, float32[2, 6, 7, 8])"
    assert (x.kind, x.nbytes, scores.kind, scores.shape) == ("input", 1008, "output", (2, 5))
    with pytest.raises(LiteError, match="a run reuses its memory"):
        conv.numpy()


def test_the_tree_shows_the_bytes_of_each_scope(predictor):
    clone = predictor.clone()
    clone.run(images(4, 32, 32))
    assert clone.scope.nbytes >= clone.arena_bytes > 0
    assert str(predictor.scope.parent).splitlines() == [
        f"root: 2 variables, {(27 + 8) * 16 * 4:,} bytes",
        "  predictor 0: 11 variables, 0 bytes",
        f"  predictor 1: 11 variables, {clone.scope.nbytes:,} bytes",
    ]


def test_the_root_counts_a_device_s_copy_of_the_weights(predictor):
    on_device = lite.load(classifier(), targets=["queued", "host"])
    assert on_device.scope.parent.nbytes == 2 * predictor.scope.parent.nbytes


def test_a_weight_outlives_its_model(tmp_path):
    (path := tmp_path / "model.lite").write_bytes(classifier())
    weight = lite.load(path).scope.find_var("filters").numpy()
    path.unlink()
    np.testing.assert_array_equal(weight, lite.load(classifier()).scope.find_var("filters").numpy())


def test_a_converted_model_s_weights_keep_their_names(tmp_path):
    nodes = [node("Conv", "x filters", "a"), node("Mul", "a gain", "b"), node("MatMul", "b head")]
    weights = {"filters": np.ones((4, 3, 1, 1), "f"), "head": np.ones((5, 2), "f"), "gain": 2.0}
    lite.optimize(
        save(make_model(nodes, {"x": (1, 3, 5, 5)}, "y", weights), tmp_path), tmp_path / "m"
    )
    root = lite.load(tmp_path / "m").scope.parent
    assert {"filters", "head"} <= set(root.var_names)
