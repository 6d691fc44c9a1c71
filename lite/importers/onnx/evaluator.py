"""Runs a model in the onnx package's own evaluator, which shares no code with the importer."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from onnx import external_data_helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from lite.errors import LiteError
from lite.importers.onnx.files import read_model
from lite.importers.onnx.tensors import read_tensor
from lite.ir.types import Array


def evaluate_onnx(path: str, feeds: Mapping[str, Array]) -> dict[str, Array]:
    """Every tensor of the main graph, by name."""
    model = read_model(path)
    for tensor in filter(external_data_helper.uses_external_data, model.graph.initializer):
        data = read_tensor(tensor, Path(path))
        tensor.CopyFrom(numpy_helper.from_array(data, tensor.name))
    try:
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(model).run(None, dict(feeds), intermediate=True)
    except Exception as error:  # It raises whatever its ops' NumPy code does.
        raise LiteError(f"the onnx package cannot run {path!r}: {error!r:.200}") from error
    tensors = dict(results).items()
    return {name: np.asarray(x) for name, x in tensors if isinstance(x, np.ndarray | np.generic)}
