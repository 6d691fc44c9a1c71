"""The linear models, support vector machines and encoders of `ai.onnx.ml`, against onnxruntime."""

import numpy as np
import pytest
from onnx import numpy_helper

import lite
from lite.errors import UnsupportedError
from tests.support.conversion import assert_like_onnxruntime, converted, randoms
from tests.support.ml_models import ml_model
from tests.support.onnx_models import make_model, node

X = randoms(60, 5)
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
KERNELS = [
    ("LINEAR", [0.0, 0.0, 0.0]),
    ("RBF", [0.2, 0.0, 0.0]),
    ("POLY", [0.2, 1.0, 3.0]),
    ("POLY", [0.2, 0.5, 4.0]),
    ("SIGMOID", [0.2, -0.5, 0.0]),
]


def numbers(count, seed=0):
    return randoms(count, seed=seed).tolist()


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("targets", [1, 3])
def test_linear_regressor(transform, targets):
    attributes = {"coefficients": numbers(5 * targets), "intercepts": numbers(targets)}
    model = ml_model("LinearRegressor", X, targets=targets, post_transform=transform, **attributes)
    assert_like_onnxruntime(model, {"x": X})


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(("scores", "labels"), [(1, [4, 9]), (2, ["no", "yes"]), (3, [5, 1, 2])])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_linear_classifier(transform, scores, labels, dtype):
    kind, x = "strings" if isinstance(labels[0], str) else "ints", (X * 2).astype(dtype)
    attributes = {"coefficients": numbers(5 * scores), "intercepts": numbers(scores)}
    attributes |= {f"classlabels_{kind}": labels, "post_transform": transform}
    assert_like_onnxruntime(ml_model("LinearClassifier", x, "y z", **attributes), {"x": x})


def machine(kernel, vectors, rows=1):
    return {
        "kernel_type": kernel[0],
        "kernel_params": kernel[1],
        "support_vectors": numbers(5 * vectors),
        "coefficients": numbers(rows * vectors, 1),
    }


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("one_class", [0, 1])
def test_svm_regressor(kernel, one_class):
    attributes = machine(kernel, 9) | {"n_supports": 9, "rho": [0.3], "one_class": one_class}
    assert_like_onnxruntime(ml_model("SVMRegressor", X, **attributes), {"x": X})


def test_an_rbf_kernel_far_from_the_origin_keeps_its_digits():
    attributes = machine(KERNELS[1], 9) | {"n_supports": 9, "rho": [0.0]}
    attributes["support_vectors"] = (randoms(9, 5) + np.float32([[1e4], [-1e4], [0]] * 3)).ravel()
    assert_like_onnxruntime(ml_model("SVMRegressor", X, **attributes), {"x": X + 1e4})


def test_svms_without_support_vectors():
    attributes = {"rho": [0.3], "kernel_params": [0.0, 0.0, 0.0]}
    model = ml_model("SVMRegressor", X, coefficients=numbers(5), n_supports=0, **attributes)
    assert_like_onnxruntime(model, {"x": X})
    attributes |= {"coefficients": numbers(15), "classlabels_ints": [3, 1, 2]}
    assert_like_onnxruntime(ml_model("SVMClassifier", X, "y z", **attributes), {"x": X})


def svm_classifier(kernel, classes, has_probabilities, **attributes):
    counts, pairs = [3, 1, 4, 2, 5][:classes], classes * (classes - 1) // 2
    attributes |= machine(kernel, sum(counts), classes - 1)
    attributes |= {"vectors_per_class": counts, "rho": (randoms(pairs) / 9).tolist()}
    if has_probabilities:
        attributes |= {"prob_a": [-1.5] * pairs, "prob_b": numbers(pairs)}
    labels = list(range(classes, 0, -1))
    return ml_model("SVMClassifier", X, "y z", classlabels_ints=labels, **attributes)


@pytest.mark.parametrize("kernel", KERNELS[:3], ids=str)
@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("has_probabilities", [False, True])
def test_svm_classifier(kernel, classes, has_probabilities):
    model = svm_classifier(kernel, classes, has_probabilities)
    assert_like_onnxruntime(model, {"x": X}, {"x": X[:1]})


@pytest.mark.parametrize("transform", TRANSFORMS[1:3])
@pytest.mark.parametrize("classes", [2, 3])
def test_svm_transforms(transform, classes):
    model = svm_classifier(KERNELS[1], classes, False, post_transform=transform)
    assert_like_onnxruntime(model, {"x": X})


def tensor(values, dtype):
    return numpy_helper.from_array(np.array(values, dtype))


INTEGERS = np.array([[5, -2, 2**62], [7, 0, 2**63 - 1]])
FLOATS = np.float32([[1.5, np.nan, -0.0], [np.inf, 3, 2]])
TEXTS = np.array([["b", "", "unheard of"], ["\N{CAT}", "a", "b"]], object)


@pytest.mark.parametrize(
    ("op_type", "x", "attributes"),
    [
        (
            "LabelEncoder",
            INTEGERS,
            {"keys_int64s": [7, 5, 2**62], "values_floats": [1.0, 2.0, 3.0]},
        ),
        ("LabelEncoder", INTEGERS, {"keys_int64s": [7, 7], "values_strings": ["x", "y"]}),
        (
            "LabelEncoder",
            FLOATS,
            {"keys_floats": [np.nan, 0.0, np.inf], "values_int64s": [1, 2, 3]},
        ),
        ("LabelEncoder", FLOATS, {"keys_floats": [2.0], "values_int64s": [1], "default_int64": 9}),
        ("LabelEncoder", TEXTS, {"keys_strings": ["a", "b"], "values_strings": ["b", "c"]}),
        (
            "LabelEncoder",
            FLOATS.astype(float),
            {
                "keys_tensor": tensor([3, 1.5], float),
                "values_tensor": tensor([1, 2], np.int64),
                "default_tensor": tensor([4], np.int64),
            },
        ),
        ("CategoryMapper", TEXTS, {"cats_strings": ["a", "b", "a"], "cats_int64s": [4, 5, 6]}),
        ("CategoryMapper", INTEGERS, {"cats_strings": ["a", "b"], "cats_int64s": [0, 5]}),
        ("OneHotEncoder", INTEGERS, {"cats_int64s": [7, -2, 1]}),
        ("OneHotEncoder", np.float32([[1.5, -2], [7, 3]]), {"cats_int64s": [7, -2, 1]}),
        ("OneHotEncoder", TEXTS, {"cats_strings": ["b", "\N{CAT}"]}),
        ("FeatureVectorizer", FLOATS, {"inputdimensions": [2]}),
        ("FeatureVectorizer", INTEGERS, {"inputdimensions": [5]}),
    ],
)
def test_encoders(op_type, x, attributes):
    assert_like_onnxruntime(ml_model(op_type, x, **attributes), {"x": x})


@pytest.mark.parametrize("shape", [(5,), (2, 5), (2, 3, 5)])
def test_array_feature_extractor(shape):
    extract = node("ArrayFeatureExtractor", "x at", domain="ai.onnx.ml")
    feeds = {"x": randoms(*shape), "at": np.array([[4], [0], [4]])}
    model = make_model([extract], feeds, domains=["ai.onnx.ml"])
    assert_like_onnxruntime(model, feeds)
    with pytest.raises(lite.LiteError, match="out of range"):
        lite.load(converted(model)).run(feeds | {"at": -feeds["at"]})


def test_an_unknown_category_can_be_an_error():
    predictor = lite.load(converted(ml_model("OneHotEncoder", TEXTS, cats_strings=["b"], zeros=0)))
    assert predictor.run({"x": [["b"] * 3]})["y"].all()
    with pytest.raises(lite.LiteError, match="a category is unknown"):
        predictor.run({"x": TEXTS})
    with pytest.raises(lite.LiteError, match="input 'x' takes strings"):
        predictor.run({"x": FLOATS})


def test_strings_that_the_model_has_never_seen_stay_apart():
    nodes = [node("Equal", "x other", "same"), node("Transpose", "x")]
    feeds = {"x": TEXTS, "other": TEXTS[::-1]}
    assert_like_onnxruntime(make_model(nodes, feeds, "same y", opset=19), feeds)


def test_other_ops_refuse_strings_and_maps():
    zipped = node("ZipMap", "x", "z", domain="ai.onnx.ml", classlabels_int64s=range(5))
    for nodes, x, problem in (
        ([node("Unique", "x")], TEXTS, r"Unique \(string tensors\)"),
        ([zipped, node("Relu", "z")], X, r"Relu \(map values\)"),
    ):
        with pytest.raises(UnsupportedError, match=problem):
            converted(make_model(nodes, {"x": x}, domains=["ai.onnx.ml"]))
