"""scikit-learn, XGBoost and LightGBM models, trained on seeded data and exported by their tools."""

from __future__ import annotations

import importlib
import warnings
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tools.models import zoo

ROWS, _TRAINING_ROWS, _FEATURES = 1000, 4000, 20
_WORDS = np.array(["setosa", "versicolor", "virginica", "other", "unknown"], object)


@dataclass(frozen=True)
class Recipe:
    """`steps` name the classes of a pipeline, and `settings` are the last one's.

    With no `classes` it is a regressor. Classifiers end in a ZipMap unless `as_matrix`.
    """

    steps: str
    classes: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    has_gaps: bool = False
    has_words: bool = False
    as_matrix: bool = False
    dtype: str = "float32"


ENSEMBLES = {
    "random forest, 2 classes": Recipe("ensemble.RandomForestClassifier", 2),
    "random forest, 5 classes": Recipe("ensemble.RandomForestClassifier", 5),
    "random forest, regression": Recipe("ensemble.RandomForestRegressor", 0, {"max_features": 0.3}),
    "extra trees, 3 classes": Recipe("ensemble.ExtraTreesClassifier", 3, {"max_depth": 10}),
    "gradient boosting, 2 classes": Recipe("ensemble.GradientBoostingClassifier", 2),
    "gradient boosting, regression": Recipe("ensemble.GradientBoostingRegressor"),
    "XGBoost, 2 classes": Recipe("xgboost.XGBClassifier", 2, has_gaps=True),
    "XGBoost, 5 classes": Recipe("xgboost.XGBClassifier", 5),
    "XGBoost, regression": Recipe("xgboost.XGBRegressor", has_gaps=True),
    "LightGBM, 2 classes": Recipe("lightgbm.LGBMClassifier", 2, has_gaps=True),
    "LightGBM, 5 classes": Recipe("lightgbm.LGBMClassifier", 5),
    "LightGBM, regression": Recipe("lightgbm.LGBMRegressor", has_gaps=True),
    "one tree, 3 classes": Recipe("tree.DecisionTreeClassifier", 3),
}
_SCALED = "preprocessing.StandardScaler"
MODELS = ENSEMBLES | {
    "forest of words": Recipe(
        "ensemble.RandomForestClassifier", 3, {"max_depth": 4}, has_words=True
    ),
    "float64 ridge": Recipe(f"{_SCALED} linear_model.Ridge", dtype="float64"),
    "scaled tree": Recipe(f"{_SCALED} tree.DecisionTreeClassifier", 3, as_matrix=True),
    "adaboost": Recipe("ensemble.AdaBoostClassifier", 3, {"n_estimators": 10}),
    "bagging": Recipe("ensemble.BaggingClassifier", 3),
    "isolation forest": Recipe("ensemble.IsolationForest", 0, {"n_estimators": 10}),
    "LightGBM of categories": Recipe("lightgbm.LGBMRegressor", 0, {"categorical_feature": "0,1"}),
    "imputed logistic": Recipe(
        f"impute.SimpleImputer {_SCALED} linear_model.LogisticRegression", 3, has_gaps=True
    ),
    "logistic of words": Recipe("linear_model.LogisticRegression", 2, has_words=True),
    "ridge": Recipe("preprocessing.MinMaxScaler decomposition.PCA linear_model.Ridge"),
    "polynomial lasso": Recipe(
        "preprocessing.PolynomialFeatures linear_model.Lasso", 0, {"alpha": 0.01}
    ),
    "selected sgd": Recipe("feature_selection.SelectKBest linear_model.SGDClassifier", 3),
    "binned ridge": Recipe("preprocessing.KBinsDiscretizer linear_model.Ridge"),
    "linear svc": Recipe("svm.LinearSVC", 3),
    "normalized linear": Recipe("preprocessing.Normalizer linear_model.LinearRegression"),
    "svc": Recipe(f"{_SCALED} svm.SVC", 3),
    "svc with probabilities": Recipe("svm.SVC", 4, {"probability": True}),
    "binary svc": Recipe("svm.SVC", 2, {"kernel": "poly", "probability": True}),
    "svr": Recipe("preprocessing.RobustScaler svm.SVR"),
    "one-class svm": Recipe("svm.OneClassSVM"),
    "naive bayes": Recipe("naive_bayes.GaussianNB", 3),
    "neighbours": Recipe("neighbors.KNeighborsClassifier", 3),
    "k-means": Recipe("cluster.KMeans"),
    "perceptron": Recipe(f"{_SCALED} neural_network.MLPClassifier", 3, {"max_iter": 20}),
}


def _samples(recipe: Recipe, rows: int, seed: int) -> tuple[Any, Any]:
    """The target is a fixed, noisy and nonlinear function of the features."""
    rng, mixing = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(_FEATURES, 5))
    x = rng.normal(size=(rows, _FEATURES))
    x[:, :2] = rng.integers(len(_WORDS), size=(rows, 2))
    hidden = (x - x.mean(0)) @ mixing / 4 + np.sin(2 * x[:, :5]) + rng.normal(0, 0.2, (rows, 5))
    y = hidden[:, : recipe.classes].argmax(1) if recipe.classes else hidden[:, 0] * hidden[:, 1]
    if recipe.has_gaps:
        x[rng.random(x.shape) < 0.05] = np.nan
    return x.astype(recipe.dtype), _WORDS[y].astype(str) if recipe.has_words else y


def _columns(recipe: Recipe, x: Any) -> zoo.Feed:
    if not recipe.has_words:
        return {"x": x}
    return {"words": _WORDS[x[:, :2].astype(int)], "x": np.ascontiguousarray(x[:, 2:])}


def feed(name: str) -> zoo.Feed:
    return _columns(MODELS[name], _samples(MODELS[name], ROWS, 2)[0])


def _estimator(step: str, **settings: Any) -> Any:
    package, name = step.split(".")
    is_own = package in ("xgboost", "lightgbm")
    made = getattr(importlib.import_module(package if is_own else f"sklearn.{package}"), name)()
    usual = {"random_state": 0, "n_jobs": 1, "encode": "onehot-dense"}
    known = {key: value for key, value in usual.items() if key in made.get_params()}
    return made.set_params(**known, **settings, **{"verbose": -1} if package == "lightgbm" else {})


def _export(recipe: Recipe, path: Path) -> None:
    import onnxmltools
    import skl2onnx
    from sklearn import compose, pipeline, preprocessing

    *first, last = recipe.steps.split()
    model = _estimator(last, **recipe.settings)
    rows = _TRAINING_ROWS if recipe in ENSEMBLES.values() else _TRAINING_ROWS // 8
    x, y = _samples(recipe, rows, 1)
    columns = _columns(recipe, x)
    if last.startswith(("xgboost", "lightgbm")):
        convert = getattr(onnxmltools, f"convert_{last.partition('.')[0]}")
        rows_type = onnxmltools.convert.common.data_types.FloatTensorType([None, _FEATURES])
        exported = convert(model.fit(x, y), initial_types=[("x", rows_type)])
    else:
        steps = [*map(_estimator, first), model]
        if recipe.has_words:
            encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
            steps.insert(
                0, compose.make_column_transformer((encoder, [0, 1]), remainder="passthrough")
            )
        kinds = {"O": "String", "f": "Float", "d": "Double"}
        types = [
            (
                key,
                getattr(skl2onnx.common.data_types, f"{kinds[x.dtype.char]}TensorType")(
                    [None, x.shape[1]]
                ),
            )
            for key, x in columns.items()
        ]
        whole = pipeline.make_pipeline(*steps) if len(steps) > 1 else model
        fitted = whole.fit(np.hstack([*columns.values()]), y)
        options = {"zipmap": False} if recipe.as_matrix else None
        opsets = {"": 18, "ai.onnx.ml": 3}
        exported = skl2onnx.convert_sklearn(
            fitted, None, types, options=options, target_opset=opsets
        )
    path.write_bytes(exported.SerializeToString())


def path(name: str) -> Path:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return zoo.cached(zoo.CACHE / "tabular" / f"{name}.onnx", partial(_export, MODELS[name]))
