"""Times CUDA kernels and models beside PyTorch, in float32 and float16, with device events.

    python -m benchmarks.gpu.race [--json FILE] [--rehearse] [MODEL_OR_OP ...]

Lite's results are checked first, and PyTorch's in float32. In a lower precision PyTorch's time
counts whatever its error, and its inputs are converted beforehand. A rehearsal runs Lite on the
stand-in driver and PyTorch on the CPU, and its times mean nothing.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import lite
from benchmarks.gpu import scores, torch_models
from benchmarks.gpu.scores import Entry
from benchmarks.gpu.styles import Style, styles_on
from benchmarks.gpu.torch_kernels import peer_of
from lite.backends.cuda import CudaBackend, Stream
from lite.kernels import reference
from lite.kernels.measure.op_workloads import WORKLOADS
from lite.kernels.measure.timing import checked_kernel
from lite.kernels.measure.workloads import Call
from lite.kernels.registry import kernels_of
from tools import cuda_stand_in
from tools.models import zoo
from tools.onnx_oracle import onnxruntime_session, relative_error

Work = Callable[[], object]
TOLERANCES = {"float32": 1e-4, "float16": 1e-2}


class Race:
    def __init__(self, rehearse: bool) -> None:
        self.backends = [CudaBackend()]
        if self.backends[0].device.has_tensor_cores:
            self.backends.append(CudaBackend(precision="float16"))
        self.torch_device = "cpu" if rehearse else "cuda"
        # A kernel is timed in a graph of many launches, which shares out the cost of starting it.
        self.warmup, self.repeats, self.launches = (0, 1, 1) if rehearse else (10, 100, 20)

    def _median(self, lap: Callable[[], float]) -> float:
        return statistics.median([lap() for _ in range(self.warmup + self.repeats)][self.warmup :])

    def time_lite(self, work: Work, stream: Stream) -> float:
        def lap() -> float:
            start = stream.record(timed=True)
            work()
            return stream.record(timed=True).seconds_since(start)

        return self._median(lap)

    def time_torch(self, work: Work) -> float:
        def on_gpu() -> float:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            work()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1000

        def on_cpu() -> float:
            start = time.perf_counter()
            work()
            return time.perf_counter() - start

        return self._median(on_gpu if self.torch_device == "cuda" else on_cpu)

    def torch_times(self, work: Work, launches: int) -> tuple[float, float]:
        eager, replay = self.time_torch(work), lambda: [work() for _ in range(launches)]
        if self.torch_device == "cuda":
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                replay()
            replay = graph.replay
        return eager, self.time_torch(replay) / launches

    def kernel(self, name: str, call: Call) -> Iterator[Entry]:
        for backend in self.backends:
            precision, times = backend.place.precision, self._lite_kernel(call, backend)
            yield Entry(name, False, f"lite {precision}", precision, *times, None)
        expected = reference.evaluate(call.param, *call.inputs)
        for style in styles_on(self.torch_device):
            if style.channels_last and (peer := peer_of(call, style)):
                style.activate()
                _torch_error([peer()], expected, style)
                times = self.torch_times(peer, self.launches)
                yield Entry(name, False, style.label, style.precision, *times, None)

    def _lite_kernel(self, call: Call, backend: CudaBackend) -> tuple[float, float]:
        kernel, _ = checked_kernel(call, backend)
        context: Any = kernel.context
        stream = context.exec_stream
        graph = context.record(lambda: [kernel.run() for _ in range(self.launches)])
        replayed = self.time_lite(lambda: graph.launch(stream), stream) / self.launches
        return self.time_lite(kernel.run, stream), replayed

    def model(self, name: str) -> Iterator[Entry]:
        source, feed = zoo.MODELS[name].path(), zoo.MODELS[name].feed()
        expected = onnxruntime_session(source).run(None, feed)
        with tempfile.TemporaryDirectory() as folder:
            lite.optimize(source, f"{folder}/model.lite")
            for backend in self.backends:
                predictor = lite.load(f"{folder}/model.lite", targets=[backend])
                yield self._lite_model(name, predictor, feed, expected)
        graph = None if name == "minilm" else torch_models.folded(source, feed)
        for style in styles_on(self.torch_device):
            style.activate()
            if graph is None:
                peer, error = torch_models.minilm(feed, style), None
            else:
                peer = torch_models.from_onnx(graph, feed, style)
                error = _torch_error(peer(), expected, style)
            yield Entry(name, True, style.label, style.precision, *self.torch_times(peer, 1), error)

    def _lite_model(
        self, name: str, predictor: lite.Predictor, feed: zoo.Feed, expected: Sequence[Any]
    ) -> Entry:
        context: Any = predictor.contexts[0]
        stream, upload = context.exec_stream, context.backend.make_context().upload
        precision = context.place.precision
        inputs = {key: upload(array) for key, array in feed.items()}
        for _ in range(2):  # The second run records the graphs and replays them.
            outputs = [each.to_numpy() for each in predictor.run_on_device(inputs).values()]
            error = _error(outputs, expected)
            _require_below(error, TOLERANCES[precision], "Lite")
        graphs = context.graphs
        assert graphs, "no graph was recorded"
        eager = self.time_lite(lambda: predictor.run_on_device(inputs), stream)
        replayed = self.time_lite(lambda: [each.launch(stream) for each in graphs], stream)
        return Entry(name, True, f"lite {precision}", precision, eager, replayed, error)

    def entries(self, wanted: Sequence[str]) -> Iterator[Entry]:
        for name in zoo.FLOAT_MODELS:
            if name in wanted:
                yield from self.model(name)
        for workload in WORKLOADS:
            if workload.op_type in wanted:
                yield from self.kernel(f"{workload.op_type}: {workload.variant}", workload.call())


def _error(actual: Sequence[Any], expected: Sequence[Any]) -> float:
    return float(np.max([relative_error(*pair) for pair in zip(actual, expected, strict=True)]))


def _require_below(error: float, tolerance: float, who: str) -> None:
    if not error < tolerance:
        raise AssertionError(f"{who}'s result is off by {error:.1e}")


def _torch_error(outputs: Sequence[Any], expected: Sequence[Any], style: Style) -> float:
    error = _error([each.cpu().numpy() for each in outputs], expected)
    if style.precision == "float32":
        _require_below(error, TOLERANCES["float32"], "PyTorch")
    return error


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the CUDA backend beside PyTorch.")
    parser.add_argument("names", nargs="*", metavar="MODEL_OR_OP", help="just these")
    parser.add_argument("--json", type=Path, help="write the figures here too")
    parser.add_argument("--rehearse", action="store_true", help="without a GPU")
    arguments = parser.parse_args()
    if arguments.rehearse:
        cuda_stand_in.install()
    op_types = (each.op_type for each in WORKLOADS if kernels_of(each.op_type, "cuda"))
    everything = [*zoo.FLOAT_MODELS, *op_types]
    if unknown := set(arguments.names) - set(everything):
        parser.error(f"there is no model or op {min(unknown)!r}")
    race, entries = Race(arguments.rehearse), []
    try:
        with torch.inference_mode():
            for entry in race.entries(arguments.names or everything):
                entries.append(entry)
    finally:  # The figures so far are worth having even after a failure.
        device = race.backends[0].device.name
        rehearsal = " A rehearsal, whose times mean nothing." * arguments.rehearse
        print(f"{device}, PyTorch {torch.__version__}.{rehearsal}")
        print("\n".join(scores.report(entries)))
        if arguments.json:
            means = scores.model_means(entries)
            figures = {
                "device": device,
                "torch": torch.__version__,
                "seconds": [entry._asdict() for entry in entries],
                "speedups": {" against ".join(match): mean for match, mean in means.items()},
            }
            arguments.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
