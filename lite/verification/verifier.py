"""Holds a model against its source, and lays a mismatch on one stage of the conversion."""

from __future__ import annotations

import bisect
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lite.convert import compile_graph
from lite.errors import LiteError
from lite.importers import import_model
from lite.ir.graph import Graph
from lite.ir.op import op_of
from lite.ir.types import Array
from lite.kernels.registry import Target
from lite.kernels.standalone import make_kernel
from lite.passes.driver import Driver, Patch
from lite.passes.pipeline import run_passes
from lite.runtime.loading import ModelSource, load
from lite.runtime.predictor import Predictor
from lite.verification.differences import Difference, difference
from lite.verification.tracing import Step, trace

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Cause:
    """`kind` is weights, import, kernel, rounding, rewrite or file."""

    kind: str
    op: str | None
    message: str


@dataclass
class Verifier:
    """`expected` holds tensors by their names in the source, its outputs among them.

    Without it, the source is run op for op on `reference`, with no passes.
    """

    source: str
    model: ModelSource
    predictor: Predictor
    feeds: Arrays
    tolerance: float
    expected: Arrays | None = None
    targets: Sequence[Target] = ("host",)

    def compare(self, results: Arrays) -> dict[str, Difference]:
        """`results` are the predictor's, for the feeds."""
        return {n: difference(x, self._expected[n], self.tolerance) for n, x in results.items()}

    def explain(self) -> Cause:
        """Why `compare` found a mismatch."""
        try:
            self.predictor.verify_weights()
        except LiteError as error:
            return Cause("weights", None, str(error))
        if self.expected is not None and (cause := self._wrong_import()):
            return cause
        if self._is_right(self.model):
            return self._wrong_kernel()
        driver = Driver()
        converted = self._converted(driver)
        if not self._is_right(converted):
            return self._wrong_rewrite(driver.applied)
        return self._first_departure(converted)

    @cached_property
    def _expected(self) -> Arrays:
        expected = self.expected
        if expected is None:
            expected = _on_reference(compile_graph(self._imported(), passes=False), self.feeds)
        for name in self.predictor.output_names:
            if name not in expected:
                raise LiteError(f"the model has an output {name!r}, which nothing is expected for")
        return expected

    def _imported(self) -> Graph:
        """The source, with its inputs' sizes fixed and freed as the model's are."""
        shapes = {spec.name: spec.shape for spec in self.predictor.inputs}
        graph = import_model(self.source, shapes)
        for role, ours, theirs in (
            ("inputs", self.predictor.input_names, [value.name for value in graph.inputs]),
            ("outputs", self.predictor.output_names, graph.output_names),
        ):
            if ours != theirs:
                raise LiteError(f"the model's {role} are {ours}, but the source's are {theirs}")
        return graph

    def _converted(self, driver: Driver) -> bytes:
        run_passes(graph := self._imported(), driver=driver)
        return compile_graph(graph, passes=False)

    def _is_right(self, model: ModelSource) -> bool:
        try:
            results = _on_reference(model, self.feeds)
        except LiteError:
            return False
        return all(each.matches for each in self.compare(results).values())

    def _wrong_import(self) -> Cause | None:
        graph = self._imported()
        makers = {
            value.name: (node.name, value)
            for node in graph.nodes
            for value in node.outputs
            if value.name in self._expected
        }
        final = list(graph.output_names)
        for name, (_, value) in makers.items():
            if name not in final:
                graph.add_output(name, value)
        found = self.compare(_on_reference(compile_graph(graph, passes=False), self.feeds))
        if all(found[name].matches for name in final):
            return None
        name = next(name for name in (*makers, *final) if not found[name].matches)
        op = makers[name][0] if name in makers else name
        message = f"even with no passes, {name!r} from op {op!r} is not as expected ({found[name]})"
        return Cause("import", op, message)

    def _wrong_kernel(self) -> Cause:
        """Each kernel gets the inputs that its op had on `reference`, so no error is inherited."""
        found: list[tuple[Difference, str, str]] = []

        def check(step: Step) -> None:
            if op_of(step.param).is_pure and all(each.matches for each, _, _ in found[-1:]):
                kernel, results = self._launch(step)
                found.append((self._worst(results, step.outputs), step.name, kernel))

        trace(self.model, self.feeds, check)
        if found and not found[-1][0].matches:
            error, op, kernel = found[-1]
            return Cause("kernel", op, f"the first wrong op is {op!r}, on {kernel} ({error})")
        message = "no kernel is wrong on its own, so the model magnifies their rounding errors"
        if not found:
            return Cause("rounding", None, message)
        error, op, kernel = max(found, key=lambda each: each[0].error)
        return Cause("rounding", op, f"{message}; the largest is at {op!r}, on {kernel} ({error})")

    def _launch(self, step: Step) -> tuple[str, list[Array]]:
        """On the first target that has a kernel for it."""
        for target in self.targets:
            try:
                kernel = make_kernel(step.type, target)
                kernel.set_param(step.param)
                kernel.set_inputs(*step.inputs, constants=step.constants)
                kernel.prepare()
            except LiteError:
                continue
            kernel.run()
            where = f"{kernel.context.place.label}'s {step.type} kernel {kernel.name!r}"
            return where, [tensor.to_numpy() for tensor in kernel.outputs]
        raise LiteError(f"op {step.name!r}: no target can run it on its own")

    def _worst(self, actual: Sequence[Array], expected: Sequence[Array]) -> Difference:
        pairs = zip(actual, expected, strict=True)
        found = (difference(got, want, self.tolerance) for got, want in pairs)
        return max(found, key=lambda each: each.error)

    def _wrong_rewrite(self, applied: Sequence[Patch]) -> Cause:
        def is_wrong(index: int) -> bool:
            return not self._is_right(self._converted(Driver(limit=index + 1)))

        index = bisect.bisect_left(range(len(applied) - 1), True, key=is_wrong)
        message = (
            f"rewrite {index + 1} of {len(applied)}, {applied[index]}, changes the result;"
            " convert with --no-optimize to do without it"
        )
        return Cause("rewrite", applied[index].op, message)

    def _first_departure(self, converted: bytes) -> Cause:
        """For a model that is not what the source converts to: ops are paired by their names."""
        unoptimized = compile_graph(self._imported(), passes=False)
        own = _ops(self.model)
        twin = min(converted, unoptimized, key=lambda each: len(own ^ _ops(each)))
        recorded: dict[object, deque[list[Array]]] = defaultdict(deque)
        departures: list[tuple[Step, Difference]] = []

        def key(step: Step) -> object:
            return step.name, *((x.dtype, x.shape) for x in step.outputs)

        def compare(step: Step) -> None:
            if not departures and recorded[key(step)]:
                found = self._worst(step.outputs, recorded[key(step)].popleft())
                departures.extend([] if found.matches else [(step, found)])

        trace(twin, self.feeds, lambda s: recorded[key(s)].append([x.copy() for x in s.outputs]))
        trace(self.model, self.feeds, compare)
        message = "the model is quantized, or is not what this source converts to"
        if not departures:
            return Cause("file", None, message)
        step, found = departures[0]
        message += f": the first wrong op is {step.name!r} ({step.type}, {found})"
        return Cause("file", step.name, message)


def _on_reference(model: ModelSource, feeds: Arrays) -> Arrays:
    return load(model, targets=["reference"]).run(feeds)


def _ops(model: ModelSource) -> set[tuple[str, str]]:
    return {(op.name, op.type) for op in load(model, targets=["reference"]).placement()}
