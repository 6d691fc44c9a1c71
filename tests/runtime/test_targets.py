import gc
import itertools
import warnings
import weakref

import numpy as np
import pytest

import lite
from lite import LiteError, Place, ops
from lite.backends import Backend
from lite.errors import TargetUnavailableError
from lite.kernels import Kernel, kernel, reference, register_backend
from lite.kernels.reference.table import NumpyKernel
from tests.support import queued_device  # noqa: F401
from tests.support.op_cases import MAKERS, cases
from tests.support.runtime_models import (
    assert_close,
    assert_same,
    build,
    classifier,
    images,
    negation,
)
from tests.support.single_op import expected_of, run_case

_numbers = itertools.count()


def new_target(factory=Backend, **kernels):
    name = f"target{next(_numbers)}"
    register_backend(name, factory)
    for op_type, kernel_type in kernels.items():
        kernel(op_type, name)(kernel_type)
    return name


def targets_of(predictor):
    return {row.name: row.target for row in predictor.placement() if row.type != "copy"}


@pytest.mark.parametrize("op_name", sorted(set(MAKERS) & set(reference.DEFINITIONS)))
def test_reference_target_gives_the_definition(op_name):
    for case in cases(op_name, 5):
        np.testing.assert_equal(run_case(case, targets=["reference"]), expected_of(case))


@pytest.mark.parametrize(
    "targets", [["reference"], ["queued", "host"], ["queued:1", "reference"]], ids=str
)
def test_every_target_follows_changing_shapes(targets):
    predictor, host = lite.load(classifier(), targets=targets), lite.load(classifier())
    for shape in [(2, 9, 9), (1, 3, 4), (1, 3, 4), (0, 3, 4), (3, 12, 9), (2, 9, 9)]:
        feeds = images(*shape, seed=next(_numbers))
        assert_close(predictor.run(feeds), host.run(feeds))
    assert_same(predictor.clone().run(feeds), predictor.run(feeds))


def test_an_op_that_a_device_lacks_runs_on_host_between_copies():
    predictor = lite.load(classifier(), targets=["queued", "host"])
    rows = [(row.type, row.target, row.kernel) for row in predictor.placement()]
    at = [row[0] for row in rows].index("reduce")
    assert rows[0] == ("copy", "queued", "HtoD")
    assert rows[at - 1] == ("copy", "queued", "DtoH") and rows[at][1] == "host"
    assert ("copy", "queued", "HtoD") in rows[at:]


def test_a_device_replays_its_segments_until_something_moves():
    predictor = lite.load(classifier(), targets=["queued", "host"])
    (context, _) = predictor.contexts

    def steps(feeds):
        context.log.clear()
        assert_close(predictor.run(feeds), lite.load(classifier()).run(feeds))
        return [step for step in context.log if step in ("record", "replay")]

    assert steps(images(seed=1)) == ["record"] * 2
    assert steps(images(seed=2)) == ["replay"] * 2
    assert steps(images(3)) == ["record"] * 2
    predictor.shrink()
    assert steps(images(3)) == ["record"] * 2


def test_missing_kernels_are_listed():
    with pytest.raises(LiteError, match="no kernel on queued for: reduce"):
        lite.load(classifier(), targets="queued")


def test_prepare_runs_once_and_reshape_when_shapes_change():
    calls = []

    class Logged(NumpyKernel):
        def prepare(self):
            calls.append(("prepare", self.inputs[0].address, self.inputs[1].numpy().shape))

        def reshape(self):
            calls.append(("reshape", self.inputs[0].shape))
            return 100

        def run(self):
            self.scratch.numpy()[...] = 1
            calls.append(("run", self.scratch.shape))
            super().run()

    predictor = lite.load(classifier(), targets=[new_target(dense=Logged), "host"])
    for each, batch in [(predictor, 2), (predictor, 2), (predictor, 3), (predictor.clone(), 3)]:
        each.run(images(batch))
    run = ("run", (100,))
    assert calls == [
        ("prepare", 0, (1, 8, 16)),
        *[("reshape", (2, 8)), run, run],
        *[("reshape", (3, 8)), run] * 2,
    ]


def test_scratch_takes_idle_parts_of_the_arena_and_no_live_one():
    class Scribbling(NumpyKernel):
        def reshape(self):
            return 1000 if self.outputs[0].size > 100 else 15_000

        def run(self):
            self.scratch.numpy()[...] = 0xFF
            super().run()

    target = new_target(**dict.fromkeys(["conv", "reduce", "dense", "softmax"], Scribbling))
    predictor = lite.load(classifier(), targets=[target, "host"], threads=1)
    for feeds in (images(1, 2, 2), images(2, 32, 32), images(1, 3, 4)):
        assert_close(predictor.run(feeds), lite.load(classifier()).run(feeds))
    predictor.shrink()
    outputs = predictor.run(images(2, 32, 32))
    held = predictor.scope.nbytes - sum(array.nbytes for array in outputs.values())
    assert held < predictor.arena_bytes + 2000


def test_a_size_in_a_param_is_unknown_until_reshape():
    seen = []

    class Logged(NumpyKernel):
        def prepare(self):
            seen.append(self.param.shape)

        def reshape(self):
            seen.append(self.param.shape)
            return 0

    model = build(lambda add, x: {"y": add(ops.ExpandParam((2, *x.shape)), x)}, x=("n",))
    lite.load(model, targets=[new_target(expand=Logged)]).run({"x": np.ones(5, "f")})
    assert seen == [(2, None), (2, 5)]


def test_a_kernel_can_decline_an_op():
    class OnlyMatrices(NumpyKernel):
        @classmethod
        def supports(cls, param, inputs, outputs):
            return inputs[0].rank == 2

    target = new_target(softmax=OnlyMatrices, conv=OnlyMatrices)
    placed = targets_of(lite.load(classifier(), targets=[target, "host"]))
    assert (placed["softmax"], placed["conv"]) == (target, "host")


def test_a_lower_precision_is_used_only_when_the_place_asks():
    class Mixed(Backend):
        precisions = ("float32", "float16")

    class Half(NumpyKernel):
        precision, name = "float16", "half"

    target = new_target(Mixed, elementwise=NumpyKernel)
    kernel("elementwise", target)(Half)
    for precision, picked in [("float32", "numpy"), ("float16", "half")]:
        (row,) = lite.load(negation(), targets=[Place(target, precision)]).placement()
        assert row.kernel == picked


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (["gpu"], "unknown target 'gpu': the targets are host, .*reference"),
        ([], "name at least one target"),
        (None, "name at least one target"),
        (["host:x"], "a target is a Place or a name"),
        ([3], "a target is a Place or a name"),
        ([Place(precision="int4")], "'host' has no precision 'int4': use float32"),
        ([Place(layout="NCHW")], "'host' has no layout 'NCHW': use NHWC"),
        ([Place(device=-1)], "a device is a whole number"),
    ],
)
def test_bad_targets_are_refused(targets, message):
    with pytest.raises(LiteError, match=message):
        lite.load(negation(), targets=targets)


def test_an_unavailable_target_is_an_error_alone_and_else_one_warning():
    def absent(place, threads):
        raise TargetUnavailableError("there is no such chip")

    target = new_target(absent)
    with pytest.raises(TargetUnavailableError, match="no such chip"):
        lite.load(negation(), targets=[target])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        predictors = [lite.load(negation(), targets=[target, "host"]) for _ in range(2)]
    assert [(str(each.message), each.filename) for each in caught] == [
        ("there is no such chip (running on host instead)", __file__)
    ]
    assert predictors[1].placement()[0].target == "host"


def test_a_native_kernel_cannot_be_replaced_on_host():
    with pytest.raises(LiteError, match="register yours on a target of its own"):
        kernel("softmax", "host")


def test_the_predictor_works_after_a_kernel_fails():
    class Fussy(NumpyKernel):
        def run(self):
            if self.inputs[0].shape[0] == 1:
                raise LiteError("too few rows")
            super().run()

    predictor = lite.load(classifier(), targets=[new_target(softmax=Fussy), "host"])
    with pytest.raises(LiteError, match=r"op 'softmax' \(softmax\): too few rows"):
        predictor.run(images(1))
    assert_close(predictor.run(images()), lite.load(classifier()).run(images()))


def test_a_kernel_that_calls_its_own_predictor_does_not_hang():
    class Recursive(Kernel):
        def run(self):
            predictor.run(images())

    predictor = lite.load(classifier(), targets=[new_target(softmax=Recursive), "host"])
    with pytest.raises(LiteError, match="inside its own run"):
        predictor.run(images())


@pytest.mark.parametrize("target", ["host", "reference", "queued"])
def test_dropping_a_predictor_frees_its_context_at_once(target):
    gc.disable()
    try:
        predictor = lite.load(negation(), targets=[target])
        predictor.run({"x": np.ones((2, 3), "f")})
        context = weakref.ref(predictor.contexts[0])
        backend = weakref.ref(context().backend)
        del predictor
        assert context() is None and backend() is None
    finally:
        gc.enable()
