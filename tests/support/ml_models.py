"""Models of one op from `ai.onnx.ml` or `com.microsoft`."""

import numpy as np

from tests.support.onnx_models import make_model, node


def ml_model(op_type, x, outputs="y", **attributes):
    """Its one input is like `x`, with any number of rows."""
    op = node(op_type, "x", outputs, domain="ai.onnx.ml", **attributes)
    model = make_model(
        [op], {"x": (x.dtype, ["rows", *x.shape[1:]])}, outputs, domains=["ai.onnx.ml"]
    )
    model.opset_import[-1].version = 5 if op_type == "TreeEnsemble" else 4
    return model


def microsoft_model(
    op_type, inputs, outputs="y", constants=(), domain="com.microsoft", **attributes
):
    """`inputs` has an array or None for each input in order. Gives the model and its feeds."""
    arrays = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = [f"x{i}" * (x is not None) for i, x in enumerate(inputs)]
    weights = {f"x{i}": arrays.pop(f"x{i}") for i in constants if f"x{i}" in arrays}
    outputs = outputs.split(" ")
    op = node(op_type, names, outputs, domain=domain, **attributes)
    wanted = list(filter(None, outputs))
    return make_model([op], arrays, wanted, weights, 21, ["com.microsoft"]), arrays
