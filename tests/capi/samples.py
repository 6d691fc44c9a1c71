"""Small .lite files with inputs and right answers: single ops, and graphs with free sizes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx.parser

import lite
from lite import ops
from lite.convert import compile_graph
from lite.ir.graph import constant
from lite.kernels import reference
from tests.passes.graphs import Net, random_feeds, window
from tests.passes.random_graphs import random_graph
from tests.support import cached_models, stateful_models
from tests.support.interpreter import interpret
from tests.support.onnx_models import run_onnxruntime, save
from tests.support.op_cases import MAKERS, Case, cases, denormal_scale_cases, weights
from tests.support.pruned_models import pruned_bottleneck
from tests.support.single_op import compile_case


@dataclass
class Sample:
    path: Path
    feeds: list  # For each run, the inputs in order.
    expected: list  # For each run, the outputs in order.
    case: Case | None = None


def op_samples(op_name, count, folder):
    return case_samples(op_name, cases(op_name, count), folder)


def case_samples(name, some_cases, folder):
    for number, case in enumerate(some_cases):
        path = folder / f"{name}-{number}.lite"
        path.write_bytes(compile_case(case))
        feed = [np.asarray(x) for i, x in enumerate(case.inputs) if i not in case.constants]
        yield Sample(path, [feed], [list(reference.evaluate(case.param, *case.inputs))], case)


def graph_sample(graph, path):
    feeds = [random_feeds(graph, scale) for scale in (3, 1)]
    expected = [list(interpret(graph, feed).values()) for feed in feeds]
    path.write_bytes(compile_graph(graph))
    return Sample(path, [list(feed.values()) for feed in feeds], expected)


def graph_samples(count, folder, steps):
    for seed in range(100, 100 + count):
        yield graph_sample(random_graph(seed, steps), folder / f"graph-{seed}.lite")


def _picture(n, channels):
    return n.input(1, n.free(9), n.free(10), channels)


def _winograd(n, x, kernel=(3, 3)):
    pads = tuple(size // 2 for size in kernel)
    param = ops.ConvParam(ops.Window(kernel, (1, 1), (1, 1), pads, pads), 40)
    filters = constant(weights(n.rng, 1, param.window.taps * x.shape[-1], 40))
    return n.abs(n.add(param, x, filters))


def _bottleneck_chain(n):
    """So wide in the middle that a small picture takes several steps."""
    x = n.relu(n.conv(n.channels_last(n.input(1, 3, n.free(9), n.free(10))), 4, pad=1))
    return n.plus(x, n.dense(n.relu(n.depthwise(n.relu(n.dense(x, 256)), pad=1)), 4))


def _resampling_chain(n):
    x = n.relu(n.dense(_picture(n, 2), 200))
    x = n.add(ops.PoolParam(ops.PoolKind.MAX, window(3, 2, 1)), x)
    x = n.conv_transpose(n.dense(x, 3), 3)
    sampling = ops.Interpolation.LINEAR, ops.Coordinates.HALF_PIXEL
    x = n.add(ops.ResizeParam((2 * x.shape[1], x.shape[2]), (0.0, 0.0), *sampling), x)
    return n.sigmoid(n.concat([x, x], 3))


def _winograd_chain(n):
    x = _winograd(n, n.relu(n.dense(_picture(n, 2), 32)))
    return n.dense(n.relu(n.dense(x, 128)), 2)


def _depthwise(n, pad):
    """aarch64 makes its rows in pairs. Applied twice or not at all, the last step would show."""
    x = n.input(2, n.free(9), n.free(13), 20)
    y = n.plus(n.depthwise(x, pad=pad), n.random(20))
    return n.tanh(n.plus(y, x) if pad == 1 else y)


def _attention(n):
    q, k = n.input(1, n.free(5), 2, 8), n.input(1, 2, n.free(12), 8)
    param = ops.AttentionParam((2, 1, 1, 2), (ops.Step(ops.Fn.ADD, (0, 1)),))
    return n.add(param, q, k, n.dense(k, 20), n.reshape(n.mean(k, 1, 3), [k.shape[2]]))


# By the kernel that each must reach. Random graphs have too few pixels and channels for these.
FUSED = {
    "depth_first": [_bottleneck_chain, _resampling_chain, _winograd_chain],
    "winograd": [
        lambda n, kernel=kernel: _winograd(n, _picture(n, 32), kernel)
        for kernel in [(3, 3), (1, 3), (5, 1)]
    ],
    "tiled_attention": [_attention],
    "depthwise_rows": [lambda n, pad=pad: _depthwise(n, pad) for pad in range(3)],
    "sparse_gemm": [pruned_bottleneck],
}


def fused_samples(kernel, folder):
    for number, build in enumerate(FUSED[kernel]):
        n = Net()
        yield graph_sample(n.outputs(build(n)), folder / f"{kernel}-{number}.lite")


# Each takes float[n, 3] x.
CONTROL_FLOW = {
    "loop": """(total, grown, rows) <int64 turns = {3}, bool yes = {1}> {
        total, grown, rows = Loop(turns, yes, x, x) <body = body (
            int64 i, bool go, float[n, 3] a, float[m, 3] b
        ) => (bool on, c, d, row) {
            on = Identity(go)
            c = Add(a, x)
            d = Concat<axis = 0>(b, c)
            row = Softmax(c)
        }>
    }""",
    "scan": """(last, sums) <float[3] zero = {0, 0, 0}> {
        last, sums = Scan(zero, x) <num_scan_inputs = 1, body = body (a, row) => (b, c) {
            b = Add(a, row)
            c = Tanh(b)
        }>
    }""",
    "data_sizes": """(y) <float zero = {0}> {
        positive = Greater(x, zero)
        places = NonZero(positive)
        pairs = Transpose(places)
        picked = GatherND(x, pairs)
        y = Softmax(picked)
    }""",
}


def control_samples(folder):
    feeds = [np.random.default_rng(rows).standard_normal((rows, 3), "f") for rows in (4, 1, 9)]
    for name, text in CONTROL_FLOW.items():
        header = '<ir_version: 8, opset_import: ["": 17]> model (float[n, 3] x) => '
        model, path = onnx.parser.parse_model(header + text), folder / f"{name}.lite"
        lite.optimize(save(model, folder), path)
        expected = [list(run_onnxruntime(model, {"x": x}).values()) for x in feeds]
        yield Sample(path, [[x] for x in feeds], expected)


def stateful_samples(folder):
    """Only for the fuzzer, so they have no inputs. Each entry point comes first in one of them."""
    makers = [stateful_models.adding, stateful_models.reading, stateful_models.setting]
    for name, group in (("stateful", makers), ("cached", cached_models.MAKERS)):
        for first in range(len(group)):
            graphs = [make() for make in group[first:] + group[:first]]
            path = folder / f"{name}-{first}.lite"
            path.write_bytes(stateful_models.compiled(*graphs))
            yield Sample(path, [], [])


def all_samples(folder, graphs, steps, cases_of):
    """`cases_of` gives the number of cases for an op's name."""
    samples = [*graph_samples(graphs, folder, steps), *control_samples(folder)]
    for kernel in FUSED:
        samples += fused_samples(kernel, folder)
    for op_name in MAKERS:
        samples += op_samples(op_name, cases_of(op_name), folder)
    samples += case_samples("denormal_scales", denormal_scale_cases(), folder)
    return samples
