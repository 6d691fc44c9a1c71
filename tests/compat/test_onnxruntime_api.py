"""The rest of onnxruntime's Python API. Most tests run one function on both, and compare."""

import json
import pickle
import queue

import numpy as np
import pytest
from onnx import TensorProto, helper

import lite
import lite.compat.onnxruntime as compat
from lite.compat.onnxruntime import backend
from lite.errors import UnsupportedError
from tests.support.conversion import randoms
from tests.support.onnx_models import make_model, node, onnxruntime, save

X = randoms(2, 3)
NODES = [node("Neg", "x"), node("Add", "x x", "z", name="twice")]
MODEL = make_model(NODES, {"x": ("batch", 3)}, "y z").SerializeToString()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LITE_ONNX_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def on_both(function):
    def test():
        np.testing.assert_equal(function(compat), function(onnxruntime))

    return test


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_every_name_of_onnxruntime_is_there():
    accidents = {"contextlib", "import_capi_exception", "onnxruntime_validation", "version"}
    accidents |= {"backend", "datasets", "quantization", "tools", "transformers"}  # If imported.
    if onnxruntime.__version__ != "1.32.0":
        pytest.skip("the names are those of onnxruntime 1.32")
    assert [name for name in public(onnxruntime) - accidents if not hasattr(compat, name)] == []
    for name in ("InferenceSession", "IOBinding", "OrtDevice", "OrtValue"):
        assert not public(getattr(onnxruntime, name)) - public(getattr(compat, name)), name
    for name in ("SessionOptions", "RunOptions"):
        assert not public(getattr(onnxruntime, name)) - public(getattr(compat, name)), name
    ours, theirs = (each.capi.onnxruntime_pybind11_state for each in (compat, onnxruntime))
    for name, item in vars(theirs).items():
        if isinstance(item, type) and issubclass(item, Exception):
            assert issubclass(getattr(ours, name), lite.LiteError)


@pytest.mark.parametrize(
    ("use", "named"),
    [
        (lambda: compat.SparseTensor.sparse_coo_from_numpy(X), "SparseTensor.sparse_coo"),
        (lambda: compat.LoraAdapter(), "LoraAdapter"),
        (lambda: compat.set_seed(1), "set_seed"),
        (lambda: compat.SessionOptions().add_initializer("w", None), "add_initializer"),
        (lambda: compat.OrtValue.ortvalue_from_numpy(X, "cuda"), "device 'cuda'"),
        (lambda: compat.InferenceSession(MODEL).io_binding().bind_output("y", "dml"), "'dml'"),
        (lambda: compat.InferenceSession(MODEL).set_tuning_results([]), "set_tuning_results"),
    ],
)
def test_what_is_lacking_is_refused_by_name(use, named):
    with pytest.raises(UnsupportedError, match=named):
        use()


@on_both
def test_the_classes_of_errors(ort):
    session, stopped = ort.InferenceSession(MODEL), ort.RunOptions()
    stopped.terminate, stopped.log_severity_level = True, 4
    state, found = ort.capi.onnxruntime_pybind11_state, []
    kinds = [ValueError, state.InvalidArgument, state.Fail, state.NoSuchFile, state.InvalidProtobuf]
    for fail in (
        lambda: ort.InferenceSession("missing.onnx"),
        lambda: ort.InferenceSession(b"no model"),
        lambda: session.run(None, {}),
        lambda: session.run(["w"], {"x": X}),
        lambda: session.run(None, {"x": X, "w": X}),
        lambda: session.run(None, {"x": X.astype(float)}),
        lambda: session.run(None, {"x": X.T}),
        lambda: session.run(None, {"x": X}, stopped),
    ):
        with pytest.raises(tuple(kinds)) as caught:
            fail()
        found.append(next(kind.__name__ for kind in kinds if isinstance(caught.value, kind)))
        assert type(pickle.loads(pickle.dumps(caught.value))) is caught.type
    return found


@on_both
def test_values(ort):
    array = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(array)
    facts = [value.shape(), value.data_type(), value.element_type(), value.device_name()]
    facts += [value.is_tensor(), value.has_value(), value.tensor_size_in_bytes()]
    value.update_inplace(X * 2)
    empty = ort.OrtValue.ortvalue_from_shape_and_type([4], TensorProto.INT64)
    short = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.uint16([1]), TensorProto.BFLOAT16)
    session = ort.InferenceSession(MODEL)
    results = [each.numpy() for each in session.run_with_ort_values(["z"], {"x": value})]
    results += [*session.run(["y"], {"x": value}), np.from_dlpack(value), array]
    return (
        facts,
        results,
        value.data_ptr() == array.ctypes.data,
        empty.data_type(),
        short.data_type(),
    )


@on_both
def test_binding(ort):
    session, x, y = ort.InferenceSession(MODEL), X.copy(), np.zeros_like(X)
    binding, seen = session.io_binding(), []
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z")
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    for _ in range(2):
        session.run_with_iobinding(binding)
        seen.append([y.copy(), *binding.copy_outputs_to_cpu()])
        x += 1
    binding.clear_binding_inputs()
    binding.clear_binding_outputs()
    binding.bind_cpu_input("x", X[:1])
    target = ort.OrtValue.ortvalue_from_shape_and_type([1, 3], np.float32)
    binding.bind_ortvalue_output("z", target)
    session.run_with_iobinding(binding)
    return seen, target.numpy().copy(), [each.shape() for each in binding.get_outputs()]


def test_a_bound_buffer_that_does_not_fit_is_left_alone():
    session, y, z = compat.InferenceSession(MODEL), np.zeros((2, 3), "f"), np.zeros((3, 2), "f")
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    for name, array in (("y", y), ("z", z)):
        binding.bind_ortvalue_output(name, compat.OrtValue.ortvalue_from_numpy(array))
    with pytest.raises(lite.LiteError, match=r"'z' is tensor\(float\)\[2, 3\], not"):
        session.run_with_iobinding(binding)
    assert not y.any() and not z.any()
    with pytest.raises(lite.LiteError, match="address 0"):
        binding.bind_input("x", "cpu", 0, np.float32, [2, 3], 0)
    with pytest.raises(lite.LiteError, match="no input 'w'"):
        binding.bind_cpu_input("w", X)


def test_run_async_calls_back_with_results_or_the_error():
    session, heard = compat.InferenceSession(MODEL), queue.Queue()
    for tag, x in enumerate((X, X.T)):
        session.run_async(["y"], {"x": x}, lambda *arguments: heard.put(arguments), tag)
    np.testing.assert_equal(heard.get(timeout=60), ([-X], 0, ""))
    results, tag, error = heard.get(timeout=60)
    assert (results, tag) == ([], 1) and "axis 1 must be 3" in error


@on_both
def test_profiling(ort):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, "trace"
    session = ort.InferenceSession(MODEL, options)
    results = [session.run(None, {"x": X}) for _ in range(3)]
    with open(path := session.end_profiling()) as file:
        events = json.load(file)
    names = [event["name"] for event in events]
    twice = next(event for event in events if event["name"] == "twice_kernel_time")
    facts = [sorted(twice), twice["cat"], twice["args"]["provider"], path.startswith("trace_")]
    counts = [names.count(name) for name in ("model_run", "twice_kernel_time")]
    assert session.get_profiling_start_time_ns() > 0
    return results, facts, counts, ort.InferenceSession(MODEL).end_profiling()


@on_both
def test_a_size_fixed_by_its_denotation(ort):
    model, options = make_model(NODES, {"x": ("batch", 3)}, "y z"), ort.SessionOptions()
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options.add_free_dimension_override_by_denotation("DATA_BATCH", 2)
    return ort.InferenceSession(model.SerializeToString(), options).get_inputs()[0].shape


def test_the_backend():
    np.testing.assert_equal(backend.run(make_model(NODES, {"x": X}), X), [-X])
    np.testing.assert_equal(backend.prepare(MODEL, "CPU").run([X]), [-X, X + X])


@pytest.mark.parametrize("labels", [[7, 3, 5], ["b", "a", "\N{CAT}"]])
@pytest.mark.parametrize("is_converted", [False, True])
def test_labels_and_dictionaries(labels, is_converted, tmp_path):
    kind = "strings" if isinstance(labels[0], str) else "int64s"
    attributes = {f"classlabels_{kind.replace('64', '')}": labels, "intercepts": [0.0] * 3}
    nodes = [
        node("LinearClassifier", "x", "y scores", coefficients=np.eye(3).ravel(), **attributes),
        node("ZipMap", "scores", "z", **{f"classlabels_{kind}": labels}),
    ]
    nodes[0].domain = nodes[1].domain = "ai.onnx.ml"
    model = make_model(nodes, {"x": ("n", 3)}, "y z", domains=["ai.onnx.ml"])
    helper.set_model_props(model, {"note": "kept"})
    path = source = save(model, tmp_path)
    if is_converted:
        lite.optimize(source, path := tmp_path / "model.lite")

    def facts(session):
        label, maps = session.run(None, {"x": X})
        outputs = [(arg.name, arg.type, len(arg.shape)) for arg in session.get_outputs()]
        metadata = session.get_modelmeta().custom_metadata_map
        return (
            outputs,
            label.dtype,
            label.tolist(),
            maps,
            session.run(["z"], {"x": randoms(40, 3)}),
            metadata,
        )

    assert facts(compat.InferenceSession(path)) == facts(onnxruntime.InferenceSession(source))
