"""Small .lite files with inputs and right answers: single ops, and graphs with free sizes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lite.convert import compile_graph
from lite.kernels import reference
from tests.passes.graphs import random_feeds
from tests.passes.random_graphs import random_graph
from tests.support.interpreter import interpret
from tests.support.op_cases import Case, cases
from tests.support.single_op import compile_case


@dataclass
class Sample:
    path: Path
    feeds: list  # For each run, the inputs in order.
    expected: list  # For each run, the outputs in order.
    case: Case | None = None


def op_samples(op_name, count, folder):
    for number, case in enumerate(cases(op_name, count)):
        path = folder / f"{op_name}-{number}.lite"
        path.write_bytes(compile_case(case))
        feed = [np.asarray(x) for i, x in enumerate(case.inputs) if i not in case.constants]
        yield Sample(path, [feed], [list(reference.evaluate(case.param, *case.inputs))], case)


def graph_samples(count, folder, steps=24):
    for seed in range(100, 100 + count):
        path = folder / f"graph-{seed}.lite"
        path.write_bytes(compile_graph(random_graph(seed, steps)))
        source = random_graph(seed, steps)
        feeds = [random_feeds(source, scale) for scale in (3, 1)]
        expected = [list(interpret(source, feed).values()) for feed in feeds]
        yield Sample(path, [list(feed.values()) for feed in feeds], expected)
