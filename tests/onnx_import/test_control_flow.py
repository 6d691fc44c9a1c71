"""If, Loop and Scan, against onnxruntime."""

import numpy as np
import pytest
from onnx import TensorProto

import lite
from tests.support.conversion import (
    assert_gives,
    assert_like_onnxruntime,
    converted,
    op_types,
    randoms,
)
from tests.support.onnx_models import make_graph, make_model, node

COUNT, FLAG = (np.int64, []), (np.bool_, [])


def either(condition, output, then, otherwise):
    """Each branch is a list of nodes, the last of which gives its result."""
    a, b = (make_graph(nodes, outputs=list(nodes[-1].output)) for nodes in (then, otherwise))
    return node("If", condition, output, then_branch=a, else_branch=b)


def loop(inputs, outputs, nodes, carried, results, tag=""):
    """The body's first inputs are `i` and `go`, with `tag` after them."""
    given = {f"i{tag}": COUNT, f"go{tag}": FLAG, **dict.fromkeys(carried.split())}
    return node("Loop", inputs, outputs, body=make_graph(nodes, given, results))


def feeds(*counts):
    return [{"x": randoms(2 + n % 2, 3), "n": np.array(n)} for n in counts]


INPUTS = {"x": ["rows", 3], "n": COUNT}
KEEP = node("Identity", "go", "on")


def test_branches_of_different_sizes_nest():
    inner = either("many", "b", [node("Concat", "x x", "c", axis=1)], [node("Neg", "x", "d")])
    nodes = [
        node("Greater", "n zero", "some"),
        node("Greater", "n one", "many"),
        either("some", "e", [inner], [node("Transpose", "x", "a")]),
        node("Softmax", "e"),
    ]
    model = make_model(nodes, INPUTS, "y", {"zero": 0, "one": 1})
    assert_like_onnxruntime(model, *feeds(0, 1, 2, 0))


def test_a_known_condition_leaves_no_branch():
    nodes = [either("yes", "y", [node("Neg", "x", "a")], [node("NoSuchOp", "x", "b")])]
    assert op_types(make_model(nodes, INPUTS, "y", {"yes": True})) == ["elementwise"]


def test_branches_of_different_ranks_that_meet_again():
    """As PyTorch exports squeeze on an axis whose size is free."""
    nodes = [
        node("Shape", "x", "rows", end=1),
        node("Equal", "rows one", "single"),
        either("single", "s", [node("Squeeze", "x zero", "a")], [node("Identity", "x", "b")]),
        node("ReduceSum", "s", keepdims=0),
    ]
    model = make_model(nodes, {"x": ["rows", 3]}, "y", {"one": [1], "zero": [0]})
    assert_like_onnxruntime(model, {"x": randoms(1, 3)}, {"x": randoms(2, 3)})


def test_a_counted_loop_carries_and_stacks():
    body = [KEEP, node("MatMul", "h w", "p"), node("Tanh", "p", "next"), node("Neg", "h", "row")]
    nodes = [loop(["n", "", "x"], "y rows", body, "h", "on next row")]
    model = make_model(nodes, INPUTS, "y rows", {"w": randoms(3, 3)})
    assert_like_onnxruntime(model, *feeds(3, 1, 4))
    x = randoms(2, 3)
    assert_gives(model, {"x": x, "n": np.array(0)}, x, np.zeros((0, 2, 3), np.float32))


def test_a_loop_that_ends_by_its_data():
    body = [
        node("Add", "h h", "next"),
        node("ReduceL1", "next", "size", keepdims=0),
        node("Less", "size limit", "on"),
        node("Identity", "i", "round"),
    ]
    nodes = [loop(["", "yes", "x"], "y rounds", body, "h", "on next round")]
    model = make_model(nodes, INPUTS, "y rounds", {"yes": True, "limit": 500.0})
    assert_like_onnxruntime(model, *feeds(0, 1))


def test_carried_values_grow_and_swap_places():
    body = [KEEP, node("Concat", "a x", "longer", axis=0), node("Identity", "b", "same")]
    nodes = [loop(["n", "", "x", "x"], "y z", body, "a b", "on same longer")]
    assert_like_onnxruntime(make_model(nodes, INPUTS, "y z"), *feeds(0, 5, 2))


def test_loops_nest_round_a_branch():
    innermost = [
        node("Identity", "go2", "on2"),
        node("Equal", "i2 one", "second"),
        either("second", "g2", [node("Mul", "g x", "a")], [node("Sin", "g", "b")]),
    ]
    body = [KEEP, loop(["i", "", "h"], "next", innermost, "g", "on2 g2", "2")]
    model = make_model([loop(["n", "", "x"], "y", body, "h", "on next")], INPUTS, "y", {"one": 1})
    assert_like_onnxruntime(model, *feeds(4, 1))


@pytest.mark.parametrize("new_axis", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_list_that_a_loop_appends_to(axis, new_axis):
    """As PyTorch exports a scripted loop that ends in torch.cat or torch.stack."""
    steps = [KEEP, node("Sin", "h", "next"), node("SequenceInsert", "items next", "more")]
    repeat = loop(["n", "", "first", "x"], "all last", steps, "items h", "on more next")
    repeat.attribute[0].g.input[2].type.sequence_type.elem_type.tensor_type.elem_type = 1
    nodes = [
        node("SequenceConstruct", "x", "first") if axis else node("SequenceEmpty", [], "first"),
        repeat,
        node("ConcatFromSequence", "all", axis=axis, new_axis=new_axis),
    ]
    assert_like_onnxruntime(make_model(nodes, INPUTS), *feeds(3, 1))


def test_a_list_of_a_tensors_rows_whose_count_is_free():
    nodes = [
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceAt", "rows n", "row"),
        node("SequenceInsert", "rows row", "more"),
        node("SequenceLength", "more", "count"),
        node("ConcatFromSequence", "more", axis=0),
    ]
    assert_like_onnxruntime(make_model(nodes, INPUTS, "y count"), *feeds(0, 1, -1))


def test_a_loop_that_reads_the_list_that_it_carries_is_refused():
    steps = [KEEP, node("SequenceAt", "items i", "a"), node("SequenceInsert", "items a", "more")]
    nodes = [
        node("SequenceConstruct", "x", "first"),
        loop(["n", "", "first"], "all", steps, "items", "on more"),
        node("ConcatFromSequence", "all", axis=0),
    ]
    with pytest.raises(lite.LiteError, match="both carries and reads"):
        converted(make_model(nodes, INPUTS))


def test_stacked_results_must_keep_their_shape():
    body = [KEEP, node("Concat", "h x", "next", axis=0), node("Neg", "next", "row")]
    nodes = [loop(["n", "", "x"], "y rows", body, "h", "on next row")]
    predictor = lite.load(converted(make_model(nodes, INPUTS, "y rows")))
    with pytest.raises(lite.LiteError, match="has changed its shape"):
        predictor.run(feeds(2)[0])
    assert predictor.run(feeds(1)[0])["rows"].shape == (1, 6, 3)


@pytest.mark.parametrize(("axis", "backward"), [(0, 0), (1, 1)])
def test_scan(axis, backward):
    steps = [node("Add", "total row", "next"), node("Cast", "next", "wide", to=TensorProto.DOUBLE)]
    layout = {f"scan_{side}_axes": [axis] for side in ("input", "output")}
    layout |= {"scan_input_directions": [backward], "num_scan_inputs": 1}
    body = make_graph(steps, {"total": None, "row": None}, "next wide")
    nodes = [
        node("ReduceMax", "x axis", "first", keepdims=0),
        node("Scan", "first x", "y totals", body=body, **layout),
    ]
    assert_like_onnxruntime(make_model(nodes, INPUTS, "y totals", {"axis": [axis]}), *feeds(0, 1))


def decoder():
    """It carries its weights and its memory, unchanged, as Paddle2ONNX's loops do."""
    steps = [
        KEEP,
        node("MatMul", "memory weights", "keys"),
        node("Tanh", "keys", "squashed"),
        node("MatMul", "h weights", "query"),
        node("Add", "squashed query", "next"),
        node("Identity", "weights", "same_weights"),
        node("Identity", "memory", "same_memory"),
        node("Identity", "memory", "row"),
        node("Identity", "memory", "next_other"),
    ]
    results = "on same_weights next same_memory next_other row"
    given, made = ["n", "", "w", "x", "x", "minus"], "w_out y x_out other_out rows"
    nodes = [node("Neg", "x", "minus"), loop(given, made, steps, "weights h memory other", results)]
    return make_model(nodes, INPUTS, made, {"w": randoms(3, 3)})


def test_a_loop_does_once_what_is_the_same_in_every_round():
    assert_like_onnxruntime(decoder(), *feeds(1, 4))
    types = [each for each in op_types(decoder()) if each in ("dense", "matmul", "loop")]
    assert types == ["dense", "loop", "dense"]


def test_a_loop_of_no_rounds_gives_what_it_was_given():
    (feed,) = feeds(0)
    x = feed["x"]
    assert_gives(decoder(), feed, randoms(3, 3), x, x, -x, np.zeros((0, *x.shape), "f"))


def test_what_could_fail_stays_in_a_loop_that_may_not_run():
    steps = [
        KEEP,
        node("Div", "n n", "one"),
        node("Cast", "one", "factor", to=TensorProto.FLOAT),
        node("Reshape", "x pairs", "paired"),
        node("Mul", "paired paired", "squares"),
        node("ReduceSum", "squares", "total", keepdims=0),
        node("Sum", "h factor total", "next"),
    ]
    nodes = [loop(["n", "", "x"], "y", steps, "h", "on next")]
    model, x = make_model(nodes, INPUTS, constants={"pairs": [-1, 2]}), randoms(3, 3)
    assert_gives(model, {"x": x, "n": np.array(0)}, x)
    assert_like_onnxruntime(model, *feeds(2))
