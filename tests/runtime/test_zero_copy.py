import gc

import numpy as np
import pytest

import lite
from lite import LiteError
from lite.kernels import kernel, register_backend
from lite.kernels.reference.table import NumpyKernel
from lite.ops import Fn
from tests.support.runtime_models import assert_same, build, classifier, function, images, negation


def run_in_place(predictor, feeds):
    for name, array in feeds.items():
        predictor.get_input(name).resize(array.shape)
        predictor.get_input(name).numpy()[...] = array
    assert predictor.run() is None
    return {name: predictor.get_output(name).numpy() for name in predictor.output_names}


def test_tensors_are_found_by_name_or_index():
    predictor = lite.load(classifier())
    assert predictor.get_input("x") is predictor.get_input(0)
    assert predictor.get_output("features") is predictor.get_output(1) is predictor.get_output(-1)
    for key in ("y", 2, None):
        with pytest.raises(LiteError, match="its outputs are 'scores', 'features'"):
            predictor.get_output(key)


def test_kernels_read_and_write_the_very_buffers():
    seen = []
    register_backend("addresses")

    @kernel("elementwise", "addresses")
    class Spy(NumpyKernel):
        def run(self):
            seen.append((self.inputs[0].address, self.outputs[0].address))
            super().run()

    predictor, x = lite.load(negation(), targets="addresses"), np.ones((4, 3), "f")
    y = run_in_place(predictor, {"x": x})["y"]
    assert seen.pop() == (predictor.get_input(0).numpy().ctypes.data, y.ctypes.data)
    y = predictor.run({"x": x})["y"]
    assert seen.pop() == (x.ctypes.data, y.ctypes.data)


def test_views_stay_attached_from_run_to_run():
    predictor = lite.load(build(lambda add, x: {"y": add(function(Fn.NEG), x)}, x=(3,)))
    x = predictor.get_input(0).numpy()  # A fixed shape needs no resize.
    predictor.run()
    y = predictor.get_output(0).numpy()
    for number in (1, 2):
        x[...] = number
        predictor.get_input(0).resize((3,))
        predictor.run()
        assert y.tolist() == [-number] * 3 and x.tolist() == [number] * 3


@pytest.mark.parametrize("rows", [2, 50_000], ids=["on the heap", "mapped"])
@pytest.mark.parametrize("event", ["resize", "shrink", "drop"])
def test_a_view_never_dangles(rows, event):
    predictor = lite.load(negation())
    y = run_in_place(predictor, {"x": np.ones((rows, 3), "f")})["y"]
    x = predictor.get_input(0).numpy()
    if event == "resize":
        run_in_place(predictor, {"x": np.zeros((10 * rows, 3), "f")})
    elif event == "shrink":
        predictor.shrink()
    else:
        del predictor
        gc.collect()
    run_in_place(lite.load(negation()), {"x": np.zeros((rows, 3), "f")})
    assert (x == 1).all() and (y == -1).all()
    x[...] = y[...] = 0


def test_a_tensor_outlives_its_predictor():
    predictor = lite.load(negation())
    x, y = predictor.get_input(0), predictor.get_output(0)
    run_in_place(predictor, {"x": np.ones((2, 3), "f")})
    del predictor
    x.resize((5, 3))
    assert x.numpy().shape == (5, 3) and (y.numpy() == -1).all()


def test_the_two_paths_can_be_mixed():
    predictor, fresh = lite.load(classifier()), lite.load(classifier())
    run_in_place(predictor, images(seed=1))
    owned = predictor.run(images(seed=2))
    predictor.run()
    assert_same(owned, fresh.run(images(seed=2)))
    expected = fresh.run(images(seed=1))["scores"]
    np.testing.assert_array_equal(predictor.get_output(0).numpy(), expected)


def test_an_output_can_be_fed_back():
    predictor = lite.load(negation())
    view = run_in_place(predictor, {"x": np.ones((2, 3), "f")})["y"]
    assert (predictor.run({"x": view})["y"] == 1).all() and (view == -1).all()


def test_outputs_that_are_inputs_or_each_other_are_still_separate():
    def body(add, x):
        y = add(function(Fn.NEG), x)
        return {"same": x, "y": y, "again": y}

    x = np.ones(3, "f")
    outputs = lite.load(build(body, x=(3,))).run({"x": x})
    outputs["same"][...] = outputs["y"][...] = 0
    assert (x == 1).all() and (outputs["again"] == -1).all()


def test_misuse_is_explained_and_harmless():
    predictor = lite.load(negation())
    x = predictor.get_input("x")
    assert x.shape == (None, 3)
    for misuse, message in [
        (x.numpy, "call resize first"),
        (predictor.run, "'x' has not been set"),
        (predictor.get_output(0).numpy, "not there yet: call run"),
        (lambda: x.resize((2, 4)), "axis 1 must be 3, got 4"),
        (lambda: x.resize((-1, 3)), "axis 0 must be from 0"),
        (lambda: x.resize((2**70, 3)), "is not a shape"),
        (lambda: x.resize((2.5, 3)), "is not a shape"),
        (lambda: x.resize(6), "is not a shape"),
        (lambda: x.resize((1,) * 9), "rank 9"),
        (lambda: x.copy_from(np.ones((2, 3))), "dtype must be float32"),
    ]:
        with pytest.raises(LiteError, match=message):
            misuse()
    assert (run_in_place(predictor, {"x": np.ones((2, 3), "f")})["y"] == -1).all()
    x.resize((9, 3))
    with pytest.raises(LiteError, match="'x' has not been set"):
        predictor.run()
