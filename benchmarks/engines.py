"""Each engine, set up as its makers advise for float32 latency on a CPU.

`convert` does the offline work and gives the file to ship. `start` imports the engine, and gives
the function that loads that file and returns a runner.
"""

from __future__ import annotations

import importlib.util
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tools.models.edge import as_tflite
from tools.models.zoo import Feed

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Runner = Callable[[Feed], list[Any]]
Loader = Callable[[Path, Feed, int], Runner]


@dataclass(frozen=True)
class Engine:
    convert: Callable[[Path, Feed, Path], Path]
    start: Callable[[], Loader]


def _as_it_is(source: Path, feed: Feed, folder: Path) -> Path:
    return source


def _convert_lite(source: Path, feed: Feed, folder: Path) -> Path:
    import lite

    lite.optimize(source, folder / "model.lite")
    return folder / "model.lite"


def _start_lite() -> Loader:
    from lite import load

    def make(path: Path, feed: Feed, threads: int) -> Runner:
        predictor = load(path, threads=threads)
        return lambda inputs: list(predictor.run(inputs).values())

    return make


def _start_onnxruntime() -> Loader:
    import onnxruntime

    def make(path: Path, feed: Feed, threads: int) -> Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda inputs: list(session.run(None, inputs))

    return make


def _start_openvino() -> Loader:
    import openvino

    core = openvino.Core()

    def make(path: Path, feed: Feed, threads: int) -> Runner:
        model = core.read_model(path)
        model.reshape({name: list(array.shape) for name, array in feed.items()})
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda inputs: list(request.infer(inputs, share_inputs=True).values())

    return make


def _convert_ncnn(source: Path, feed: Feed, folder: Path) -> Path:
    if [array.dtype for array in feed.values()] != [np.float32]:
        raise ValueError("only models with one input, of floats, are converted")
    package = importlib.util.find_spec("pnnx")
    if not package or not package.origin:
        raise ImportError("pnnx is not installed")
    (folder / "net.onnx").symlink_to(source)
    shape = ",".join(map(str, next(iter(feed.values())).shape))
    command = [str(Path(package.origin).with_name("pnnx")), "net.onnx", f"inputshape=[{shape}]"]
    subprocess.run([*command, "fp16=0"], cwd=folder, check=True, capture_output=True)
    return folder / "net.ncnn.bin"


def _start_ncnn() -> Loader:
    import ncnn

    def make(path: Path, feed: Feed, threads: int) -> Runner:
        net = ncnn.Net()
        net.opt.num_threads = threads
        net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        net.load_param(str(path.with_suffix(".param")))
        net.load_model(str(path))
        names = sorted(net.output_names())

        def run(inputs: Feed) -> list[Any]:
            (image,) = inputs.values()
            with net.create_extractor() as extractor:
                extractor.input("in0", ncnn.Mat(image[0]))
                return [np.array(extractor.extract(name)[1]) for name in names]

        return run

    return make


def _convert_litert(source: Path, feed: Feed, folder: Path) -> Path:
    return source if source.suffix == ".tflite" else as_tflite(source)


def _start_litert() -> Loader:
    from ai_edge_litert.interpreter import Interpreter

    def make(path: Path, feed: Feed, threads: int) -> Runner:
        interpreter = Interpreter(str(path), num_threads=threads)  # With XNNPACK, by default.
        interpreter.allocate_tensors()
        sources = {}
        for tensor, array in zip(interpreter.get_input_details(), feed.values(), strict=True):
            array = array.astype(tensor["dtype"], copy=False)  # Its converter narrows int64.
            # A picture is made channels-last once, outside the runs, as an app's would come.
            is_turned = array.ndim == 4 and tuple(tensor["shape"]) != array.shape
            sources[tensor["index"]] = array.transpose(0, 2, 3, 1).copy() if is_turned else array
        results = [tensor["index"] for tensor in interpreter.get_output_details()]

        def run(inputs: Feed) -> list[Any]:
            for index, array in sources.items():
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in results]

        return run

    return make


ENGINES = {
    "lite": Engine(_convert_lite, _start_lite),
    "onnxruntime": Engine(_as_it_is, _start_onnxruntime),
    "openvino": Engine(_as_it_is, _start_openvino),
    "ncnn": Engine(_convert_ncnn, _start_ncnn),
    "litert": Engine(_convert_litert, _start_litert),
}
TITLES = dict(zip(ENGINES, ("Lite", "onnxruntime", "OpenVINO", "ncnn", "LiteRT"), strict=True))
