"""Holds each of a backend's kernels against `reference`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

import lite
from lite import ops
from lite.backends import Backend
from lite.errors import LiteError
from lite.ir.types import Array
from lite.kernels import reference
from lite.verification.conformance.op_cases import Case, cases
from lite.verification.conformance.single_op import (
    FLOAT32_TOLERANCE,
    compile_case,
    describe_case,
    mismatch,
)

_LOW_PRECISION_TOLERANCE = 2e-2
# These have one right answer for a NaN or an infinity. A sum of products may spread them further.
_TAKE_SPECIAL_VALUES = ("layer_norm", "pool", "reduce", "softmax")


@dataclass
class Outcome:
    """Of one op's cases, or of one check."""

    name: str
    passed: int = 0
    declined: int = 0
    failures: list[str] = field(default_factory=list)


def runs_on(predictor: lite.Predictor, backend: Backend) -> bool:
    """Whether any kernel is the backend's."""
    rows = (row for row in predictor.placement() if row.kernel not in ("view", "executor"))
    return any(row.target == backend.place.label for row in rows)


def first_mismatch(
    actual: Mapping[str, Array], expected: Mapping[str, Array], backend: Backend
) -> str | None:
    is_float32 = backend.place.precision == "float32"
    tolerance = FLOAT32_TOLERANCE if is_float32 else _LOW_PRECISION_TOLERANCE
    problems = (mismatch(actual[name], right, tolerance) for name, right in expected.items())
    return next(filter(None, problems), None)


def _variants(op_type: str, count: int) -> Iterator[Case]:
    for number, case in enumerate(cases(op_type, count)):
        if op_type in _TAKE_SPECIAL_VALUES and number % 4 == 3 and case.inputs[0].dtype == "f4":
            x = np.array(case.inputs[0])
            x.flat[3::211], x.flat[5::307], x.flat[9::53] = np.nan, np.inf, -np.inf
            case = replace(case, inputs=[x, *case.inputs[1:]])
        yield case


def _feeds(case: Case) -> dict[str, Array]:
    return {f"x{i}": np.asarray(x) for i, x in enumerate(case.inputs) if i not in case.constants}


def _problem(predictor: lite.Predictor, case: Case, backend: Backend) -> str | None:
    results = reference.evaluate(case.param, *case.inputs)
    expected = dict(zip(predictor.output_names, results, strict=True))
    if problem := first_mismatch(predictor.run(_feeds(case)), expected, backend):
        return problem
    if isinstance(case.param, ops.GatherParam) and case.inputs[1].size and results[0].size:
        outside = np.full_like(case.inputs[1], case.inputs[0].shape[case.param.axis])
        try:
            predictor.run(_feeds(case) | {"x1": outside})
            return "it accepts an index that is out of range"
        except LiteError:
            pass
    if isinstance(case.param, ops.RandomParam):  # Its next run continues the stream.
        return None
    problem = first_mismatch(predictor.run(_feeds(case)), expected, backend)
    return problem and f"in a second run, {problem}"


def check_kernel(op_type: str, backend: Backend, count: int) -> Outcome:
    outcome = Outcome(op_type)
    for number, case in enumerate(_variants(op_type, count)):
        try:
            # With a target after it, a backend that fails would be passed over.
            predictor = lite.load(compile_case(case), targets=backend)
            problem = _problem(predictor, case, backend)
        except LiteError as error:
            if str(error).startswith("no kernel on"):
                outcome.declined += 1
                continue
            problem = str(error)
        if problem:
            outcome.failures.append(f"case {number}: {problem}, for {describe_case(case)}")
        else:
            outcome.passed += 1
    return outcome
