"""A damaged forest is an error, and never a read outside its tables."""

import numpy as np
import pytest

from lite import LiteError, ops
from tests.support.op_cases import Case
from tests.support.single_op import run_case


def stump(rows, constants):
    nodes, trees = np.int32([[1, -(2**31), 1], [0, 0, 1], [0, 1, 2]]), np.int32([[0, 1, 0]])
    inputs = [np.ones((rows, 1), "f"), nodes, trees, np.float32([[5], [7]])]
    return Case(ops.TreeEnsembleParam(1), inputs, constants)


@pytest.mark.parametrize("rows", [1, 8])
@pytest.mark.parametrize("constants", [(), (1, 2, 3)])
@pytest.mark.parametrize(
    ("table", "place", "number"),
    [
        (1, (0, 0), 3),
        (1, (0, 2), 2),
        (1, (2, 1), 2),
        (1, (2, 2), -1),
        (2, (0, 0), 3),
        (2, (0, 1), -1),
        (2, (0, 1), 0),
        (2, (0, 2), 1),
    ],
)
def test_damage_is_refused(rows, constants, table, place, number):
    case = stump(rows, constants)
    assert run_case(case).tolist() == [[7]] * rows
    case.inputs[table][place] = number
    with pytest.raises(LiteError, match=r"the trees are damaged|a feature that the input lacks"):
        run_case(case)
