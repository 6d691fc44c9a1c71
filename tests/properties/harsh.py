"""Random graphs on hostile numbers: far-apart sizes, large offsets, exact integers and jumps.

Every value is [batch, channels, width]. Constants are often taken from the data, so that they
cancel it or divide it exactly.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper

from tests.properties.grower import Unfit
from tests.properties.judge import Judge, need

# Multiples of these, times their rounded reciprocals, fall short of a whole number.
_DIVISORS = [41, 47, 55, 61, 82, 255, 10, 3]
_FLOAT = helper.np_dtype_to_tensor_dtype(np.dtype(np.float32))
_erf = np.vectorize(math.erf)


class HarshGrower(Judge):
    def __init__(self, seed):
        super().__init__()
        self.rng, self.has_table = np.random.default_rng(seed), False
        self.shape = (self.pick([1, 2, 3]), self.pick([1, 2, 4, 17]), self.pick([2, 9, 21, 41]))
        self.divisor = self.pick(_DIVISORS)
        # Each value that can be built on, and the moves behind each value.
        self.pool, self.moves, self.read = [], {}, set()
        self._keep(self.source(), "input")

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def chance(self, probability):
        return self.rng.random() < probability

    def data(self, shape):
        whole, normal = self.rng.integers(-4, 9, shape), self.rng.standard_normal(shape)
        return self.pick([
            whole * self.divisor,
            np.abs(whole) * self.divisor,
            np.full(shape, self.pick([255, 1, self.divisor])),
            whole + self.pick([1000, 50_000, 101_325]),
            normal + self.pick([300, 1e6]),
            np.where(whole > 4, 1, np.where(whole < -2, -0.0, self.rng.random(shape))),
            normal,
            normal * 10.0 ** self.pick([-20, -6, 6, 20]),
            normal * 10.0 ** self.rng.uniform(-1, 4, shape[-1]),
        ]).astype(np.float32)  # fmt: skip

    def source(self):
        """A new input, or rows of a table that is large enough to be quantized."""
        batch, channels, width = self.shape
        if self.chance(0.1):
            table, self.has_table = self.data((4096 // width + 1, width)), True
            ids = self.rng.integers(0, len(table), (batch, channels))
            return self.exact(self.op("Gather", table, self.feed(ids, ids.shape)), table[ids])
        data = self.data(self.shape)
        return self.exact(self.feed(data, [self.pick([batch, "batch"]), channels, width]), data)

    def other(self, x):
        found = [y for y in self.pool if y.shape == x.shape]
        fresh = x.shape == self.shape and self.chance(0.4)
        return self.source() if fresh else self.pick(found or [x])

    def attempt(self, move):
        x = self.pick(self.pool[-1:] * 12 + self.pool)
        saved = list(self.nodes), dict(self.constants), dict(self.inputs), dict(self.feeds)
        try:
            with np.errstate(all="ignore"):
                if self.chance(0.08):
                    result = self.within(self.pick(["If", "Loop"]), x, lambda y: move(self, y))
                else:
                    result = move(self, x)
        except Unfit:
            self.nodes, self.constants, self.inputs, self.feeds = saved
            return
        self.read.add(x)
        self._keep(result, f"{self.moves[x]} {move.__name__}")

    def _keep(self, value, moves):
        self.moves[value] = moves
        if np.isfinite(value.wide).all():
            self.pool.append(value)

    def outputs(self):
        return [x for x in self.moves if x not in self.read or self.chance(0.05)]


def _statistic(g, x):
    """A number from the data, or one for each place along an axis."""
    return g.pick([g.pick(x.wide.ravel()), x.wide[0, 0], x.wide[0, :, :1], x.wide.mean((0, 1))])


def shift(g, x):
    size = np.abs(x.wide).max()
    amount = g.pick([1, -1, 0, 0.3, 1e-8, 1e-8 * size, 1e6, g.rng.normal(size=x.shape[-1])])
    return g.arithmetic(g.pick(["Add", "Sub"]), x, g.constant(amount))


def centre(g, x):
    return g.arithmetic("Sub", x, g.constant(_statistic(g, x)))


def scale(g, x):
    spreads = 10.0 ** g.rng.uniform(-4, 1, x.shape[-1])
    to_one = 1 / (np.abs(x.wide).max() or 1)
    factor = g.pick([-1, 0.3, 0.5, 1 / g.divisor, g.divisor, to_one, to_one, 1e12, 1e-12, spreads])
    return g.arithmetic("Mul", x, g.constant(factor))


def divide(g, x):
    divisor = g.constant(g.pick([g.divisor, g.divisor, g.divisor, 4, _statistic(g, x)]))
    need(divisor.wide != 0)
    return g.arithmetic("Div", x, divisor)


def complement(g, x):
    """1 - x + epsilon, as a loss spells it, with the largest element as the 1."""
    y = g.arithmetic("Mul", x, g.constant(-1))
    for amount in (x.wide.max(), 1e-8 * np.abs(x.wide).max()):
        y = g.arithmetic("Add", y, g.constant(amount))
    return y


def join(g, x):
    return g.arithmetic(g.pick(["Add", "Sub", "Mul"]), x, g.other(x))


def gate(g, x):
    return g.arithmetic("Add", g.arithmetic("Mul", x, mean(g, x)), x)


def clip(g, x):
    low, high = np.float32(g.pick([(0, 1e35), (0, g.divisor), (-1, 1)]))
    return g.bounded(g.op("Clip", x, low, high), lambda y: np.clip(y, low, high), x)


def squash(g, x):
    op_type, fn, size = g.pick([
        ("Tanh", np.tanh, 1),
        ("Sigmoid", lambda y: 1 / (1 + np.exp(-y)), 1),
        ("Erf", _erf, 1),
        ("Elu", lambda y: np.where(y < 0, np.expm1(y), y), 0),
    ])  # fmt: skip
    return g.approximate(g.op(op_type, x), fn(x.wide), 2 * x.slack, size)


def hard_swish(g, x):
    """Spelled out, so that it is exact on whole numbers."""
    moved = g.arithmetic("Add", x, g.constant(3))
    ramp = g.bounded(g.op("Clip", moved, 0.0, 6.0), lambda y: np.clip(y, 0, 6), moved)
    result = g.arithmetic("Div", g.arithmetic("Mul", x, ramp), g.constant(6))
    return g.widened(result, np.clip(x.wide, -4, 4))


def _weights(g, *shape):
    normal, signs = g.rng.standard_normal(shape), g.rng.integers(-1, 2, shape)
    far = normal * 10.0 ** g.pick([-20, -8, 8, 20])
    return g.constant(g.pick([normal, normal, np.abs(normal), far, signs, np.ones(shape)]))


def dense(g, x):
    weights = _weights(g, x.shape[-1], g.pick([x.shape[-1], 1, 5]))
    return g.product(g.op("MatMul", x, weights), np.matmul, x, weights)


def shift_between_layers(g, x):
    """A shift that follows an activation, which the next layer may take in."""
    x = clip(g, dense(g, x))
    return dense(g, g.arithmetic("Add", x, g.constant(g.pick([0.03, -0.05, 3, -15, 1e4]))))


def stacked_layers(g, x):
    """Linear ops with only a shift between them, which may be merged or change places."""
    x = dense(g, clip(g, dense(g, x)))
    return dense(g, g.arithmetic("Add", x, g.constant(g.pick([0.03, -15, 1e4]))))


def conv(g, x):
    channels, taps = x.shape[1], g.pick([1, 2])
    groups = g.pick([1, channels])
    need(x.shape[-1] >= taps)
    weights = _weights(g, channels, channels // groups, taps)
    formula = "ncwt,oct->now" if groups == 1 else "ncwt,cxt->ncw"

    def multiply(y, w):
        return np.einsum(formula, sliding_window_view(y, taps, -1), w)

    return g.product(g.op("Conv", x, weights, group=groups), multiply, x, weights)


def scaled_matmul(g, x):
    other = transpose(g, g.other(x))
    scaled = scale(g, x)
    return g.product(g.op("MatMul", scaled, other), np.matmul, scaled, other)


def batch_norm(g, x):
    """With the data's own statistics, as training leaves them."""
    mean_, variance = (np.float32(fn(x.wide, (0, 2))) for fn in (np.mean, np.var))
    gain, bias = np.float32(g.rng.uniform(0.5, 2, (2, x.shape[1])))
    need(np.isfinite(variance))
    name = g.op("BatchNormalization", x, gain, bias, mean_, variance)
    factor = (gain / np.sqrt(variance.astype(np.float64) + np.float32(1e-5)))[:, None]
    wide = (x.wide - mean_[:, None]) * factor
    return g.approximate(name, wide + bias[:, None], x.slack * factor, np.abs(wide) + bias[:, None])


def mean(g, x):
    axes = g.pick([(1,), (2,), (2,), (1, 2), (0, 2)])
    count = math.prod(x.shape[axis] for axis in axes)

    def add_up(y):
        return y.sum(axes, keepdims=True)

    if g.chance(0.7):
        return g.summed(g.op("ReduceMean", x, np.array(axes)), add_up, x, count)
    total = g.summed(g.op("ReduceSum", x, np.array(axes)), add_up, x)
    op_type, number = g.pick([("Div", count), ("Mul", 1 / count)])
    return g.arithmetic(op_type, total, g.constant(number))


def average_pool(g, x):
    size = g.pick([2, x.shape[-1]])
    need(x.shape[-1] >= size)
    name = g.op("AveragePool", x, kernel_shape=[size])
    return g.summed(name, lambda y: sliding_window_view(y, size, -1).sum(-1), x, size)


def transpose(g, x):
    return g.moved(g.op("Transpose", x, perm=[0, 2, 1]), lambda y: y.swapaxes(1, 2), x)


def gather(g, x):
    picks = g.rng.integers(0, x.shape[-1], x.shape[-1])
    return g.moved(g.op("Gather", x, picks, axis=2), lambda y: y[..., picks], x)


def concat(g, x):
    other = g.other(x)
    return g.moved(g.op("Concat", x, other, axis=1), lambda *ys: np.concatenate(ys, 1), x, other)


def pad(g, x):
    name = g.op("Pad", x, np.array([0, 0, 1, 0, 0, 1]), mode="edge")
    return g.moved(name, lambda y: np.pad(y, [(0, 0), (0, 0), (1, 1)], "edge"), x)


def resize(g, x):
    """ONNX's scales are float32, and so is the arithmetic on them."""
    factor = np.float32(g.pick([1 / 3, 1 / 7, 2 / 3, 2, 0.6]))
    count = np.float32(x.shape[-1]) * factor
    need(int(count) == int(x.shape[-1] * float(factor)))
    picks = (np.arange(int(count), dtype=np.float32) / factor).astype(int)
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    name = g.op("Resize", x, "", np.float32([1, 1, factor]), **modes)
    return g.moved(name, lambda y: y[..., picks], x)


def size_arithmetic(g, x):
    """Adds a number that is worked out from the batch size, in a type that wraps or rounds."""
    dtype, steps = g.pick([
        (np.int32, [("Mul", 1_103_515_245), ("Mod", 1000)]),
        (np.uint8, [("Add", 254), ("Mul", 100)]),
        (np.float32, [("Mul", 97_600), ("Mul", 22_050), ("Div", 48_000)]),
        (np.float32, [("Add", 2**24), ("Sub", 2**24)]),
    ])  # fmt: skip
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    name, number = g.op("Cast", g.op("Shape", x, end=1), to=to), np.array(x.shape[:1], dtype)
    functions = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
    for op_type, operand in steps:
        name = g.op(op_type, name, np.array(operand, dtype))
        number = functions.get(op_type, np.mod)(number, dtype(operand))
    name = g.op("Cast", g.op("Cast", name, to=7), to=_FLOAT)
    return g.arithmetic("Add", x, g.exact(name, number.astype(np.int64)))


def rounding(g, x):
    functions = {"Floor": np.floor, "Ceil": np.ceil, "Round": np.rint, "Sign": np.sign}
    op_type, fn = g.pick(list(functions.items()))
    return g.jump(g.op(op_type, x), fn, x)


def cast(g, x):
    need(np.abs(x.wide) < 2**30)
    return g.jump(g.op("Cast", g.op("Cast", x, to=6), to=_FLOAT), lambda y: y.astype(int), x)


def compare(g, x):
    op_type, fn = g.pick([("Less", np.less), ("Equal", np.equal), ("Greater", np.greater)])
    limit = np.float32(g.pick(x.wide.ravel()))
    need(x.single is not None or op_type != "Equal")
    return g.jump(g.op("Cast", g.op(op_type, x, limit), to=_FLOAT), lambda y: fn(y, limit), x)


def arg_max(g, x):
    name = g.op("Cast", g.op("ArgMax", x, axis=2), to=_FLOAT)
    return g.jump(name, lambda y: y.argmax(2, keepdims=True), x)


def domain_edge(g, x):
    op_type, fn, distance = g.pick([
        ("Sqrt", np.sqrt, np.abs),
        ("Log", np.log, np.abs),
        ("Reciprocal", np.reciprocal, np.abs),
        ("Acos", np.arccos, lambda y: np.abs(1 - np.abs(y))),
    ])  # fmt: skip
    return g.edge(g.op(op_type, x), fn, x, distance, op_type in ("Sqrt", "Reciprocal"))


def power(g, x):
    exponent = g.pick([0.5, -0.5, 0.75, -1.0])
    return g.edge(
        g.op("Pow", x, exponent), lambda y: np.power(y, np.full(y.shape, exponent)), x, np.abs
    )


MOVES = [
    *[divide, centre, scale, shift, dense] * 4,
    *[conv, mean, rounding, cast, compare, domain_edge, complement, join] * 2,
    *(gate, clip, squash, squash, hard_swish, scaled_matmul, batch_norm, average_pool),
    *(transpose, gather, concat, pad, resize, size_arithmetic, arg_max, power),
    shift_between_layers,
    stacked_layers,
]


def harsh_model(seed):
    """The grower, and the values that are the model's outputs."""
    grower = HarshGrower(seed)
    for _ in range(grower.pick([3, 6, 12])):
        grower.attempt(grower.pick(MOVES))
    return grower, grower.outputs()
