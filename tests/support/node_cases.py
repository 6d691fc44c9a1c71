"""The onnx package's node test cases: one small model for each behaviour of each op."""

import warnings
from functools import cache

import numpy as np
from onnx import ModelProto, TensorProto, defs, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import lite
from lite.convert import compile_graph
from lite.importers import import_model
from lite.importers.onnx.tensors import element_type_of
from lite.ir.types import DType
from tests.support.onnx_models import run_onnxruntime, save

_SHORT_TYPES = ("BFLOAT16", "INT4", "UINT4", "INT2", "UINT2")
_ELEMENT_TYPES = {*map(element_type_of, DType), *map(TensorProto.DataType.Value, _SHORT_TYPES)}


def _is_in_scope(case):
    """On bools, integers and floats of 16 bits or more, and neither for training nor random."""
    graph = case.model.graph
    types = {info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)}
    types -= {TensorProto.STRING} if "ai_onnx_ml" in case.name else set()
    is_left_out = any(word in case.name for word in ("_expanded", "training", "bernoulli"))
    is_training = any("training" in node.domain for node in graph.node)
    return types <= _ELEMENT_TYPES and not is_left_out and not is_training


@cache
def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {case.name: case for case in collect_testcases(None) if _is_in_scope(case)}


def _array(data):
    return numpy_helper.to_array(data) if isinstance(data, TensorProto) else np.asarray(data)


def _with_constant_axes(model, feeds):
    """Ranks are settled at conversion, so the inputs that are some node's axes become constants."""
    model = ModelProto.FromString(model.SerializeToString())
    for node in model.graph.node:
        formals = defs.get_schema(node.op_type, node.domain).inputs
        for name, formal in zip(node.input, formals, strict=False):
            if formal.name in ("axes", "axis") and name in feeds:
                model.graph.initializer.append(numpy_helper.from_array(feeds.pop(name), name))
    return model


def _inverse_dft(case, feeds):
    x = feeds["x"].astype(np.float64)
    y = np.fft.ifft(x[..., 0] + 1j * x[..., 1], axis=1)
    return [np.stack([y.real, y.imag], -1).astype(np.float32)]


# The cases whose stored results are themselves off, and what gives the right ones.
_CORRECTIONS = {
    # Made in float32, these hold 2e-7 where the answer is 0, and allow an error of 1e-7.
    "test_dft_inverse": _inverse_dft,
    "test_dft_inverse_opset19": _inverse_dft,
    # This counts as padding what a last window reaches beyond it. onnxruntime and PyTorch do not.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        lambda case, feeds: list(run_onnxruntime(case.model, feeds).values())
    ),
}


def check_case(case, folder, variants):
    """Each variant is (target, passes). Raises `UnsupportedError` if the model is refused."""
    for inputs, outputs in case.data_sets:
        names = [info.name for info in case.model.graph.input]
        feeds = dict(zip(names, map(_array, inputs), strict=True))
        if case.name in _CORRECTIONS:
            outputs = _CORRECTIONS[case.name](case, feeds)
        path = save(_with_constant_axes(case.model, feeds), folder)
        for target, passes in variants:
            model = compile_graph(import_model(path), passes=passes)
            results = lite.load(model, targets=[target], threads=1).run(feeds)
            assert len(results) == len(outputs)
            for (name, actual), expected in zip(results.items(), map(_array, outputs), strict=True):
                where = f"output {name!r} on {target}, passes={passes}"
                assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
                if expected.dtype.name == "bfloat16":
                    # As the onnx package's own runner does: to two units in the last place.
                    wide = (each.astype(np.float32) for each in (actual, expected))
                    np.testing.assert_allclose(
                        *wide, max(case.rtol, 2**-6), case.atol, err_msg=where
                    )
                elif expected.dtype.kind == "f":
                    np.testing.assert_allclose(
                        actual, expected, case.rtol, case.atol, err_msg=where
                    )
                else:
                    np.testing.assert_array_equal(actual, expected, where)
