"""A small network, as each of Paddle 2.6's quantizers leaves it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle.static import quantization

from tools.paddle_oracle import record
from tools.paddle_oracle.api_cases import weight
from tools.paddle_oracle.operands import floats
from tools.paddle_oracle.raw_ops import op

_OPERANDS = (floats("n", 2, 5, 5),)
_NAMES = {"model_filename": "model.pdmodel", "params_filename": "model.pdiparams"}


def _network(x: Any) -> Any:
    y = paddle.nn.functional.relu(paddle.nn.functional.conv2d(x, weight(4, 2, 3, 3)))
    return op("mul", X=y, Y=weight(36, 5))


def _calibrated(folder: Path, onnx_format: bool) -> None:
    feeds = record.feeds_for(_OPERANDS)
    with tempfile.TemporaryDirectory() as original:
        record.save_static(_network, _OPERANDS, Path(original))
        quantizer = quantization.PostTrainingQuantization(
            paddle.static.Executor(),
            original,
            data_loader=paddle.io.DataLoader(
                feeds[0]["x0"], [paddle.static.data("x0", [-1, 2, 5, 5])], return_list=False
            ),
            algo="abs_max",
            onnx_format=onnx_format,
            **_NAMES,
        )
        quantizer.quantize()
        quantizer.save_quantized_model(str(folder), **_NAMES)
    record.record_runs(folder / "model", feeds, folder)


def _weights_only(folder: Path, bits: int, kind: str) -> None:
    """Only Paddle-Lite runs these. Paddle runs a twin that has the same weights as floats."""
    with tempfile.TemporaryDirectory() as name:
        record.save_static(_network, _OPERANDS, work := Path(name))
        quantization.WeightQuantization(name, **_NAMES).quantize_weight_to_int(
            name, weight_bits=bits, weight_quantize_type=kind, generate_test_model=True
        )
        shutil.copytree(work / "quantized_model", folder, dirs_exist_ok=True)
        record.record_runs(work / "test_model" / "model", record.feeds_for(_OPERANDS), folder)


RECORDERS: dict[str, Callable[[Path], None]] = {
    "slim_calibrated": partial(_calibrated, onnx_format=False),
    "slim_calibrated_linear": partial(_calibrated, onnx_format=True),
    "slim_int8_weights": partial(_weights_only, bits=8, kind="channel_wise_abs_max"),
    "slim_int16_weights": partial(_weights_only, bits=16, kind="abs_max"),
}
