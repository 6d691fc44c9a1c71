"""What a value holds, where that is known at conversion: numbers, or symbolic dimensions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from lite import ops
from lite.errors import LiteError
from lite.ir import dims
from lite.ir.dims import Dim, Expr
from lite.ir.graph import Node, Value
from lite.ir.op import symbolic_dims
from lite.ir.types import Array, DType, fixed
from lite.kernels.reference import DEFINITIONS, evaluate
from lite.ops import Fn, ReduceKind, Step

# A result may hold this many elements, or a few times as many as its operands.
MAX_GENERATED_ELEMENTS = 1 << 24
MAX_SYMBOLIC_ELEMENTS = 256
_MAX_GROWTH = 16
# All results together may hold this many, and a few times as many as the constants that were read.
_MAX_TOTAL_ELEMENTS = 1 << 27
# A size times a dyadic number of so few bits is exact in float32.
_MAX_EXACT_FACTOR = 256

_MOVEMENTS = (
    ops.ReshapeParam,
    ops.TransposeParam,
    ops.SliceParam,
    ops.ExpandParam,
    ops.ConcatParam,
)


class StaticValues:
    """Evaluates values on demand, each once. Rewrites that keep meanings keep it valid."""

    def __init__(self) -> None:
        self._contents: dict[Value, Array | None] = {}
        self._elements_left = _MAX_TOTAL_ELEMENTS

    def get(self, value: Value) -> Array | None:
        """The contents of `value`, or None if only a run can tell.

        If they follow the input's size, the array has dtype object and holds `Dim`s (0 and 1 for
        bool). `Builder.literal` turns either kind back into a value.
        """
        contents = self._evaluate(value)
        is_symbolic_float = (
            contents is not None and contents.dtype == object and value.dtype.is_float
        )
        return None if is_symbolic_float else contents

    def constant(self, value: Value) -> Array | None:
        """The contents of `value`, if they are the same on every run."""
        contents = self._evaluate(value)
        return None if contents is None or contents.dtype == object else contents

    def _evaluate(self, target: Value) -> Array | None:
        known, pending = self._contents, [target]
        while pending:
            value = pending[-1]
            node = value.producer
            if value in known:
                pending.pop()
            elif node is None:
                known[value] = value.data
                self._elements_left += 0 if value.data is None else _MAX_GROWTH * value.data.size
            elif not _is_computable(node):
                known[value] = None
            elif any(known.get(operand, ()) is None for operand in node.inputs):
                known.update(dict.fromkeys(node.outputs))
            elif missing := [operand for operand in node.inputs if operand not in known]:
                pending.append(missing[0])
            elif not self._affords(node):
                known.update(dict.fromkeys(node.outputs))
            else:
                results = _compute(node, [known[operand] for operand in node.inputs])
                known.update(itertools.zip_longest(node.outputs, results or ()))
        return known[target]

    def _affords(self, node: Node) -> bool:
        made = sum(fixed(value.type.size for value in node.outputs))
        if made > max(self._elements_left, MAX_SYMBOLIC_ELEMENTS):
            return False
        self._elements_left -= made
        return True


def _is_computable(node: Node) -> bool:
    if isinstance(node.param, ops.DimsValueParam):
        return True
    if not node.op.is_pure or node.op.name not in DEFINITIONS or symbolic_dims(node.param):
        return False
    if any(dims.symbols_of(value.shape) for value in (*node.inputs, *node.outputs)):
        return False
    read, made = (
        sum(math.prod(fixed(value.shape)) for value in side) for side in (node.inputs, node.outputs)
    )
    return made <= max(MAX_GENERATED_ELEMENTS, _MAX_GROWTH * read)


class _NotStatic(Exception):
    """The shape program cannot express this step."""


def _compute(node: Node, operands: list[Any]) -> Sequence[Array] | None:
    try:
        is_symbolic = any(operand.dtype == object for operand in operands)
        if not is_symbolic and not isinstance(node.param, ops.DimsValueParam):
            return evaluate(node.param, *operands)
        return [_settled(_compute_symbolic(node, operands), node.output)]
    except (_NotStatic, LiteError):
        # A bad index or divisor is an error only if the op is ever run.
        return None


def _compute_symbolic(node: Node, operands: list[Array]) -> Sequence[Any]:
    """The result's elements, in row-major order."""
    param = node.param
    if isinstance(param, ops.DimsValueParam):
        return param.values
    if math.prod(fixed(node.output.shape)) > MAX_SYMBOLIC_ELEMENTS:
        raise _NotStatic
    is_lookup = isinstance(param, ops.GatherParam) and operands[1].dtype != object
    if is_lookup or isinstance(param, _MOVEMENTS):
        return list(evaluate(param, *operands)[0].astype(object).flat)
    if isinstance(param, ops.ElementwiseParam):
        columns = [array.astype(object).flat for array in np.broadcast_arrays(*operands)]
        dtypes = [value.dtype for value in node.inputs]
        return [_run_program(param.program, row, dtypes) for row in zip(*columns, strict=True)]
    if isinstance(param, ops.ReduceParam) and not node.inputs[0].dtype.is_float:
        if param.kind not in _REDUCTIONS:
            raise _NotStatic
        rows = np.moveaxis(operands[0], param.axes, range(-len(param.axes), 0))
        rows = rows.reshape(*fixed([node.output.type.size]), -1)
        return [reduce(_ON_DIMS[_REDUCTIONS[param.kind]], row) for row in rows]
    raise _NotStatic


def _settled(elements: Sequence[Any], value: Value) -> Array:
    shape = fixed(value.shape)
    if not any(map(_is_symbolic, elements)):
        return np.array(elements, value.dtype.numpy).reshape(shape)
    plain = [e if _is_symbolic(e) or value.dtype.is_float else int(e) for e in elements]
    return np.array(plain, object).reshape(shape)


@dataclass(frozen=True)
class _Ratio:
    """A float that follows the input's size, as exporters make when they scale one."""

    numerator: Dim
    denominator: int = 1


def _is_symbolic(element: object) -> bool:
    return isinstance(element, Expr | _Ratio)


def _run_program(program: Sequence[Step], operands: Sequence[Any], types: Sequence[DType]) -> Any:
    values, dtypes = list(operands), list(types)
    for step in program:
        values.append(
            _run_step(step, [values[i] for i in step.args], [dtypes[i] for i in step.args])
        )
        dtypes.append(step.dtype)
    return values[-1]


def _run_step(step: Step, args: list[Any], dtypes: list[DType]) -> Any:
    if not any(map(_is_symbolic, args)):
        alone = ops.ElementwiseParam((Step(step.fn, tuple(range(len(args))), step.dtype),))
        arrays = [np.array(arg, dtype.numpy) for arg, dtype in zip(args, dtypes, strict=True)]
        return evaluate(alone, *arrays)[0].item()
    if step.fn == Fn.CAST:
        return _cast(args[0], step.dtype)
    if dtypes[-1].is_float:
        return _float_step(step.fn, args)
    if step.fn not in _ON_DIMS:
        raise _NotStatic
    return _ON_DIMS[step.fn](*(arg if isinstance(arg, Expr) else int(arg) for arg in args))


def _cast(x: Expr | _Ratio, dtype: DType) -> Dim | _Ratio:
    ratio = x if isinstance(x, _Ratio) else _Ratio(x)
    if dtype in (DType.FLOAT32, DType.FLOAT64):
        return ratio
    if dtype == DType.BOOL:
        return 1 - dims.is_equal(ratio.numerator, 0)
    if dtype not in (DType.INT32, DType.INT64):
        raise _NotStatic
    return _divide(ratio.numerator, ratio.denominator)


def _exact_ratio(x: float | _Ratio) -> _Ratio:
    """`x`, if floating point holds it without rounding."""
    if isinstance(x, _Ratio):
        if x.denominator.bit_count() == 1 and x.denominator <= _MAX_EXACT_FACTOR:
            return x
    elif math.isfinite(x):
        numerator, denominator = x.as_integer_ratio()
        if denominator == 1 or max(abs(numerator), denominator) <= _MAX_EXACT_FACTOR:
            return _Ratio(numerator, denominator)
    raise _NotStatic


def _float_step(fn: Fn, args: list[Any]) -> _Ratio:
    if fn in (Fn.FLOOR, Fn.CEIL):
        rounded = dims.floor_div if fn == Fn.FLOOR else dims.ceil_div
        return _Ratio(rounded(args[0].numerator, args[0].denominator))
    if fn not in (Fn.ADD, Fn.SUB, Fn.MUL, Fn.DIV, Fn.MIN, Fn.MAX):
        raise _NotStatic
    a, b = map(_exact_ratio, args)
    if fn == Fn.MUL:
        return _Ratio(a.numerator * b.numerator, a.denominator * b.denominator)
    if fn == Fn.DIV:
        if isinstance(b.numerator, Expr) or b.numerator == 0:
            raise _NotStatic
        factor = Fraction(b.denominator, b.numerator * a.denominator)
        return _Ratio(a.numerator * factor.numerator, factor.denominator)
    common = max(a.denominator, b.denominator)
    left, right = (side.numerator * (common // side.denominator) for side in (a, b))
    return _Ratio(_ON_DIMS[fn](left, right), common)


def _divide(a: Dim, b: Dim) -> Dim:
    """Rounds toward zero."""
    if b == 1:
        return a
    if b == 0 or dims.lower(b) < 0 < dims.upper(b):
        raise _NotStatic
    if dims.lower(b) < 0:
        return -_divide(a, -b)
    if dims.lower(a) >= 0:
        return dims.cofactor(a, b)
    return dims.floor_div(dims.maximum(a, 0), b) - dims.floor_div(dims.maximum(-a, 0), b)


def _modulo(a: Dim, b: Dim) -> Dim:
    if b == 0:
        raise _NotStatic
    remainder = a - dims.floor_div(a, b) * b
    return dims.as_size(remainder) if dims.lower(b) > 0 else remainder


def _power(base: Dim, exponent: Dim) -> Dim:
    if isinstance(exponent, Expr) or not 0 <= exponent <= 4:
        raise _NotStatic
    return dims.product([base] * exponent)


_ON_DIMS: dict[Fn, Callable[..., Dim]] = {
    Fn.NEG: lambda a: -a,
    Fn.ABS: lambda a: dims.as_size(dims.maximum(a, -a)),
    Fn.SIGN: lambda a: dims.is_less(0, a) - dims.is_less(a, 0),
    Fn.NOT: lambda a: 1 - a,
    Fn.ADD: lambda a, b: a + b,
    Fn.SUB: lambda a, b: a - b,
    Fn.MUL: lambda a, b: a * b,
    Fn.DIV: _divide,
    Fn.MOD: _modulo,
    Fn.FMOD: lambda a, b: a - _divide(a, b) * b,
    Fn.POW: _power,
    Fn.MIN: dims.minimum,
    Fn.MAX: dims.maximum,
    Fn.EQUAL: dims.is_equal,
    Fn.LESS: dims.is_less,
    Fn.LESS_EQUAL: lambda a, b: 1 - dims.is_less(b, a),
    Fn.AND: dims.minimum,
    Fn.OR: dims.maximum,
    Fn.CLIP: lambda x, low, high: dims.minimum(dims.maximum(x, low), high),
    Fn.WHERE: dims.select,
}
_REDUCTIONS = {
    ReduceKind.SUM: Fn.ADD,
    ReduceKind.PROD: Fn.MUL,
    ReduceKind.MIN: Fn.MIN,
    ReduceKind.MAX: Fn.MAX,
}
