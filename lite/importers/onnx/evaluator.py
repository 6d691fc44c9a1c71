"""Runs a model in the onnx package's own evaluator, which shares no code with the importer."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import external_data_helper, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from lite.errors import LiteError
from lite.format.encodings import CARRIERS, STRING
from lite.importers.onnx.files import read_model
from lite.importers.onnx.source import opset_versions
from lite.importers.onnx.tensors import encoding_of, read_tensor
from lite.ir.types import Array


class _OverRows(OpRun):
    """Before opset 13 these ops take all axes from `axis` on as one. The evaluator takes one."""

    def _run(self, x: Array, **defaults: Any) -> tuple[Array]:
        axis = next((each.i for each in self.onnx_node.attribute if each.name == "axis"), 1)
        rows = x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
        node = helper.make_node(self.onnx_node.op_type, ["x"], ["y"], axis=1)
        (y,) = ReferenceEvaluator(node).run(None, {"x": rows})
        return (np.reshape(y, x.shape),)


class BatchNormalization(OpRun):
    """Before opset 14 the evaluator mixes in the batch's own statistics, as in training."""

    def _run(self, x: Array, *statistics: Array, epsilon: float, **unused: Any) -> tuple[Array]:
        scale, shift, mean, variance = (s.reshape(-1, *[1] * (x.ndim - 2)) for s in statistics)
        return ((scale * (x - mean) / np.sqrt(variance + epsilon) + shift).astype(x.dtype),)


def _corrections(opset: int) -> list[type[OpRun]]:
    names = ("Softmax", "LogSoftmax", "Hardmax") if opset < 13 else ()
    return [type(name, (_OverRows,), {}) for name in names] + [BatchNormalization] * (opset < 14)


def evaluate_onnx(path: str, feeds: Mapping[str, Array]) -> dict[str, Array]:
    """Every tensor of the main graph, by name."""
    model = read_model(path)
    for tensor in filter(external_data_helper.uses_external_data, model.graph.initializer):
        data = read_tensor(tensor, Path(path))
        tensor.CopyFrom(numpy_helper.from_array(data, tensor.name))
    feeds = dict(feeds)
    for info in (*model.graph.input, *model.graph.output):
        element_type = info.type.tensor_type.elem_type
        if encoding_of(element_type) == STRING:
            raise LiteError(f"{info.name!r} holds strings, which cannot be compared with onnx's")
        if encoding_of(element_type) and info.name in feeds:
            feeds[info.name] = feeds[info.name].astype(encoding_of(element_type))
    corrections = _corrections(opset_versions(model.opset_import).get("", 1))
    try:
        with np.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(model, new_ops=corrections)
            results = evaluator.run(None, feeds, intermediate=True)
    except Exception as error:  # It raises whatever its ops' NumPy code does.
        raise LiteError(f"the onnx package cannot run {path!r}: {error!r:.200}") from error
    tensors = dict(results).items()
    return {
        name: np.asarray(x, CARRIERS.get(x.dtype.name))
        for name, x in tensors
        if isinstance(x, np.ndarray | np.generic)
    }
