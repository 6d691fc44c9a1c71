"""The ops of `ai.onnx.ml` that encode categories, and that pick, join and label features."""

from __future__ import annotations

import numpy as np

from lite.errors import LiteError, UnsupportedError
from lite.format.encodings import STRING
from lite.importers.lowering import logic, masks, shapes
from lite.importers.lowering.guards import require_between, unwrapped
from lite.importers.lowering.indexing import gather
from lite.importers.lowering.selection import count_below
from lite.importers.lowering.terms import Term
from lite.importers.onnx.encodings import MAP
from lite.importers.onnx.op import OnnxOp
from lite.importers.onnx.table import ml_rule
from lite.ir.conditions import require, require_equal
from lite.ir.graph import Value, constant
from lite.ir.types import Array, DType
from lite.ops import Fn, ReduceKind

_UNUSED = "_Unused"


def _looked_up(op: OnnxOp, keys: Array, values: Array, default: Array) -> Value:
    """Of a repeated key, the first counts. A key that is NaN matches any NaN."""
    require(len(keys) == len(values), "the keys and the values differ in number")
    b, x = op.b, Term(op.b, op.input(0))
    is_nan = keys != keys
    ordered, firsts = np.unique(keys[~is_nan].astype(x.value.dtype.numpy), return_index=True)
    places = Term(b, count_below(b, x.value, [ordered]))
    # Past the last key lies the default, so what it is compared with there does not matter.
    nearest = gather(b, constant(np.pad(ordered, (0, 1))), places.value)
    places = x(Fn.EQUAL, nearest).choose(places, len(ordered))
    places = logic.is_nan(x).choose(len(ordered) + 1, places) if is_nan.any() else places
    table = np.concatenate([values[~is_nan][firsts], default[None], values[is_nan][:1]])
    return gather(b, constant(table), places.value)


def _listed(op: OnnxOp, role: str) -> tuple[Array, bool]:
    """The keys or the values, and whether they stand for strings."""
    if op.has(f"{role}_tensor"):
        return op.tensor(f"{role}_tensor").ravel(), op.tensor_encoding(f"{role}_tensor") == STRING
    if op.has(f"{role}_strings"):
        return op.strings.indices(op.texts(f"{role}_strings")), True
    if op.has(f"{role}_floats"):
        return np.array(op.numbers(f"{role}_floats"), np.float32), False
    return np.array(op.integers(f"{role}_int64s"), np.int64), False


def _default(op: OnnxOp, dtype: np.dtype[np.generic], is_string: bool) -> Array:
    op.ignore("default_string", "default_int64", "default_float")
    op.encode(0, STRING if is_string else "")
    if op.has("default_tensor"):
        default = op.tensor("default_tensor")
        require(default.size == 1 and default.dtype == dtype, "default_tensor must be one value")
        return default.reshape(())
    if is_string:
        return op.strings.indices([op.text("default_string", _UNUSED)]).reshape(())
    if dtype.kind == "f":
        return np.array(op.number("default_float", -0.0), dtype)
    return np.array(op.integer("default_int64", -1)).astype(dtype)


@ml_rule("LabelEncoder", since=2)
def label_encoder(op: OnnxOp) -> Value:
    (keys, takes_strings), (values, gives_strings) = _listed(op, "keys"), _listed(op, "values")
    fits = keys.dtype == op.stored(0).dtype.numpy and takes_strings == (op.encoding(0) == STRING)
    require(fits, "the keys must have the input's type")
    return _looked_up(op, keys, values, _default(op, values.dtype, gives_strings))


@ml_rule("LabelEncoder", "CategoryMapper")
def category_mapper(op: OnnxOp) -> Value:
    """Strings become integers, and integers strings."""
    is_mapper, takes_strings = op.op_type == "CategoryMapper", op.encoding(0) == STRING
    strings = op.strings.indices(op.texts("cats_strings" if is_mapper else "classes_strings"))
    numbers = np.array(op.integers("cats_int64s") if is_mapper else range(len(strings)), np.int64)
    keys, values = (strings, numbers) if takes_strings else (numbers, strings)
    # Here the last of a repeated key counts.
    return _looked_up(op, keys[::-1], values[::-1], _default(op, values.dtype, not takes_strings))


@ml_rule("OneHotEncoder")
def one_hot_encoder(op: OnnxOp) -> Value:
    b, x = op.b, op.input(0)
    if op.encoding(0) == STRING:
        categories = op.strings.indices(op.texts("cats_strings"))
    else:
        categories = np.array(op.integers("cats_int64s"), np.int64)
    if len(set(categories.tolist())) < len(categories):
        raise UnsupportedError("a category that is listed twice")
    indices = b.reshape(b.cast(x, DType.INT64), (*x.shape, 1))
    result = masks.one_hot(b, indices, constant(categories), DType.FLOAT32)
    if not op.flag("zeros", True):
        found = b.reduce(ReduceKind.SUM, result, [x.rank])
        require_between(b, found, 1, 1, "a category is unknown")
    return result


@ml_rule("ArrayFeatureExtractor")
def array_feature_extractor(op: OnnxOp) -> Value:
    b, (x, indices) = op.b, op.inputs(2)
    require(x.rank > 0, "the input cannot be a scalar")
    flat = b.folded(b.reshape(indices, [indices.type.size]))
    if flat.data is None:
        flat = unwrapped(b, flat)
    elif (flat.data < 0).any():
        raise LiteError("an index is negative")
    return b.with_rank(gather(b, x, flat, x.rank - 1), max(x.rank, 2))


@ml_rule("FeatureVectorizer")
def feature_vectorizer(op: OnnxOp) -> Value:
    """Each input is cut, or padded with zeros, to its stated width."""
    b, widths, parts = op.b, op.integers("inputdimensions"), []
    require(len(widths) == op.input_count, "inputdimensions needs one number an input")
    for x, width in zip(op.inputs(), widths, strict=True):
        rows = shapes.flatten(b, b.with_rank(b.cast(x, DType.FLOAT32), max(x.rank, 2)), 1)
        parts.append(b.narrow(shapes.pad_axis(b, rows, 1, 0, width - rows.shape[1]), 1, 0, width))
    return b.concat(parts, 1)


@ml_rule("ZipMap")
def zip_map(op: OnnxOp) -> Value:
    """The scores stay a matrix, and the file tells each column's class."""
    x, keys = op.input(0), op.texts("classlabels_strings") or op.integers("classlabels_int64s")
    op.ignore("classlabels_int64s")
    require(x.rank in (1, 2), f"the scores must be a row or rows, got {x.type}")
    require_equal(x.shape[-1], len(keys), "there must be one label a score")
    op.encode(0, MAP, keys)
    return op.b.with_rank(x, 2)
