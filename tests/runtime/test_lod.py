import numpy as np
import pytest

import lite
from lite import LiteError, ops
from lite.ops import DType, Fn
from tests.support.runtime_models import build, function, negation


@pytest.fixture
def predictor():
    def body(add, x, outer, inner):
        return {"y": add(function(Fn.NEG), x), "y@lod0": add(ops.ConcatParam(0), inner)}

    offsets = {f"x@lod{level}": (DType.INT64, (f"n{level}",)) for level in range(2)}
    return lite.load(build(body, x=("rows", 2), **offsets))


def test_offsets_go_in_and_come_out(predictor):
    x = predictor.get_input("x")
    x.copy_from(np.ones((5, 2), "f"))
    assert x.lod == []
    with pytest.raises(LiteError, match="'x@lod0' has not been set"):
        predictor.run()
    x.set_lod([[0, 3], np.array([0, 2, 2, 5])])
    predictor.run()
    assert x.lod == [[0, 3], [0, 2, 2, 5]]
    assert predictor.get_output("y").lod == [[0, 2, 2, 5]]
    assert predictor.clone().get_input("x").lod == []


@pytest.mark.parametrize(
    ("lod", "problem"),
    [
        ([0, 2, 5], "a list of lists of offsets"),
        ([[0, 1.5]], "a list of lists of offsets"),
        ([[2, 3]], "must ascend from 0, got .2, 3.. For lengths"),
        ([[0, 3, 2]], "must ascend from 0"),
        ([[]], "must ascend from 0"),
        ([[0, 1], [0, 2, 5]], "ends at 1, but the next holds 2 sequences"),
        ([[0, 5]], r"has 2 level\(s\), got 1"),
    ],
)
def test_a_bad_lod_is_refused(predictor, lod, problem):
    with pytest.raises(LiteError, match=f"input 'x': .*{problem}"):
        predictor.get_input("x").set_lod(lod)


def test_a_model_without_sequences_ignores_offsets():
    predictor = lite.load(negation())
    predictor.get_input(0).copy_from(np.ones((2, 3), "f"))
    predictor.get_input(0).set_lod([[0, 2]])
    predictor.run()
    assert (predictor.get_input(0).lod, predictor.get_output(0).lod) == ([[0, 2]], [])
