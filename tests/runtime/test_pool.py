import pickle
import threading

import numpy as np
import pytest

import lite
from lite import LiteError, LodTensor, Place, Pool, SelectedRows, ops
from lite.ir.graph import constant
from lite.kernels import kernel, register_backend
from lite.kernels.reference.table import NumpyKernel
from lite.ops import DType, Fn
from tests.support import queued_device  # noqa: F401
from tests.support.runtime_models import (
    assert_close,
    assert_same,
    build,
    classifier,
    function,
    images,
    negation,
)

ROWS = np.arange(18, dtype="f").reshape(6, 3)
TWO = ["host", "host"]


def of_rows(param):
    return build(lambda add, x: {"y": add(param, x)}, x=("n", 3))


@pytest.mark.parametrize("batch", [0, 1, 3, 8, 21])
def test_eight_places_give_what_one_predictor_does(batch):
    pool = Pool(classifier(), [Place("host", device=number) for number in range(8)])
    assert_same(pool.run(images(batch)), lite.load(classifier()).run(images(batch)))


def test_places_may_differ_and_results_go_to_any():
    pool = Pool(classifier(), [["queued", "host"], "reference", "host"], gather_on="queued:1")
    for each in (pool, pickle.loads(pickle.dumps(pool))):
        outputs = each.run(images(7))
        assert {tensor.context.place.label for tensor in outputs.values()} == {"queued:1"}
        arrays = {name: tensor.to_numpy() for name, tensor in outputs.items()}
        assert_close(arrays, lite.load(classifier()).run(images(7)))


def test_the_shares_are_even_and_run_together():
    meeting, shares = threading.Barrier(3, timeout=60), {}
    register_backend("meeting")

    @kernel("elementwise", "meeting")
    class Waiting(NumpyKernel):
        def run(self):
            shares[self.context.place.device] = len(self.inputs[0].numpy())
            meeting.wait()
            super().run()

    pool = Pool(negation(), ["meeting:0", "meeting:1", "meeting:2"], batch_axes={"y": 0})
    assert pool.run({"x": np.ones((8, 3), "f")})["y"].sum() == -24
    assert shares == {0: 3, 1: 3, 2: 2}


def test_equal_places_share_a_root_scope_and_one_pickled_file():
    pool = Pool(classifier(), ["host", "reference", "host"])
    first, second, third = (each.scope.parent for each in pool.predictors)
    assert first is third is not second
    assert pickle.dumps(pool).count(classifier()) == 1
    pool.run(images(6))
    pool.shrink()
    assert [each.scope.nbytes for each in pool.predictors] == [0, 0, 0]


def test_batch_axes_other_than_the_first():
    def body(add, x, state, bias):
        total = add(function(Fn.ADD, 2), add(function(Fn.ADD, 2), x, state), bias)
        return {"turned": add(ops.TransposeParam((2, 0, 1)), total), "same": add(neg, bias)}

    neg = function(Fn.NEG)
    model = build(body, x=("n", 3), state=(2, "n", 3), bias=("width",))
    feeds = {"x": ROWS, "state": np.stack([ROWS, ROWS * 5]), "bias": ROWS[1]}
    pool = Pool(model, TWO, batch_axes={"state": 1, "bias": None})
    assert_same(pool.run(feeds), lite.load(model).run(feeds))
    with pytest.raises(LiteError, match=r"'x' has 6, 'state' has 6, 'bias' has 3.* None"):
        Pool(model, TWO, batch_axes={"state": 1}).run(feeds)


def test_sequences_stay_whole_and_their_offsets_are_shifted():
    def body(add, x, outer, inner):
        return {"y": add(function(Fn.NEG), x), "y@lod0": add(ops.ConcatParam(0), inner)}

    offsets = {f"x@lod{level}": (DType.INT64, (f"n{level}",)) for level in range(2)}
    model = build(body, x=("rows", 3), **offsets)
    lod = [[0, 1, 3, 4], [0, 2, 2, 5, 6]]
    expected = {"y": -ROWS, "y@lod0": np.array(lod[1])}
    for runner in (lite.load(model), Pool(model, TWO), Pool(model, TWO * 4)):
        assert_same(runner.run({"x": LodTensor(ROWS, lod)}), expected)
        assert_same(runner.run({"x": ROWS, "x@lod0": lod[0], "x@lod1": lod[1]}), expected)
        with pytest.raises(LiteError, match="offsets are given twice"):
            runner.run({"x": LodTensor(ROWS, lod), "x@lod0": lod[0]})


def test_every_place_gets_the_whole_of_a_table():
    def body(add, table, ids):
        return {"y": add(ops.GatherParam(0), table, ids)}

    pool = Pool(build(body, table=("height", 3), ids=(DType.INT64, ("n",))), TWO)
    outputs = pool.run({"table": SelectedRows([3, 0], 4, ROWS[:2]), "ids": [0, 3, 3, 0]})
    np.testing.assert_array_equal(outputs["y"], ROWS[[1, 0, 0, 1]])


@pytest.mark.parametrize(
    "param", [ops.SoftmaxParam(0), ops.ReduceParam(ops.ReduceKind.MEAN, (0,))], ids=str
)
def test_a_model_that_mixes_samples_is_refused_unless_the_caller_insists(param):
    with pytest.raises(LiteError, match="output 'y' changes when the batch is split"):
        Pool(of_rows(param), TWO).run({"x": ROWS})
    halves = [lite.load(of_rows(param)).run({"x": x})["y"] for x in (ROWS[:3], ROWS[3:])]
    insisted = Pool(of_rows(param), TWO, batch_axes={"y": 0}).run({"x": ROWS})
    np.testing.assert_array_equal(insisted["y"], np.concatenate(halves))


def test_mixing_that_equal_first_samples_hide_is_still_refused():
    pool = Pool(of_rows(ops.ReduceParam(ops.ReduceKind.MAX, (0,))), TWO)
    with pytest.raises(LiteError, match="has no batch axis, but differs between places"):
        pool.run({"x": ROWS[[0, 0, 1, 2]]})


def test_the_pool_works_after_one_place_fails():
    def body(add, ids):
        return {"y": add(ops.GatherParam(0), constant(ROWS), ids)}

    pool = Pool(build(body, ids=(DType.INT64, ("n",))), TWO)
    for feeds, message in [
        ({"ids": [0, 1, 2, 6]}, "index 6 is out of range"),
        ({"ids": 3}, "rank must be 1, got 0"),
        ({"id": [3]}, "no input 'id'"),
    ]:
        with pytest.raises(LiteError, match=message):
            pool.run(feeds)
    np.testing.assert_array_equal(pool.run({"ids": [5, 4, 3]})["y"], ROWS[[5, 4, 3]])


@pytest.mark.parametrize(
    ("places", "batch_axes", "message"),
    [
        ([], {}, "places must be a list"),
        ("host", {}, "places must be a list"),
        (Place(), {}, "places must be a list"),
        (["gpu"], {}, "unknown target 'gpu'"),
        (TWO, {"z": 0}, "no input or output 'z'"),
        (TWO, {"x": "n"}, "'x' needs an axis or None"),
        (TWO, {"x": 1}, "input 'x' has no free axis 1"),
        (TWO, {"x": None}, "no input has a free batch axis"),
    ],
)
def test_bad_arguments_are_refused(places, batch_axes, message):
    with pytest.raises(LiteError, match=message):
        Pool(negation(), places, batch_axes=batch_axes)
