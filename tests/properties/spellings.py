"""Moves that spell out what the passes recognise, now and then with a near miss."""

import math

import numpy as np


def operand_for(g, x):
    """A constant that broadcasts against `x`, or even widens it."""
    sizes = [size or 1 for size in x.shape]
    some = [g.pick([1, size]) for size in sizes]
    channels = sizes[1:2] + [1] * (x.rank - 2)
    wider = [2 if size == 1 else 1 for size in x.shape]
    return g.weights(*g.miss(g.pick([some, sizes[-1:], channels, []]), wider, [1] * (x.rank + 1)))


def affine(g, x):
    y = x
    for _ in range(g.pick([1, 1, 2, 3])):
        op_type = g.pick(["Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min"])
        if op_type == "Div":
            y = g.op("Div", y, g.pick([1.0, 3.0, -0.7]))
        else:
            y = g.either_way(op_type, y, g.miss(operand_for(g, x), 0.0, 1.0))


def bounds(g, x):
    y = x
    for _ in range(g.pick([1, 2])):
        low, high = (g.miss(g.pick([-1.0, 0.0, 0.5, 6.0]), "") for _ in range(2))
        y = g.op("Clip", y, low, high) if g.chance(0.5) else g.op("Relu", y)


def unary(g, x):
    plain = ["Tanh", "Sigmoid", "Neg", "Abs", "HardSwish", "HardSigmoid", "LeakyRelu", "Elu"]
    g.op(g.pick([*plain, "Softplus", "Erf", "Identity", "Sin"]), x)


def power(g, x):
    exponent = g.pick([1.0, 2.0, 3.0, 0.5, -0.5, 1.5])
    base = x if exponent % 1 == 0 else g.op("Add", g.op("Abs", x), 0.5)
    g.op("Pow", base, g.miss(exponent, [[exponent]]))


def _same(g, x):
    return g.miss(x, g.other(lambda y: y.shape == x.shape))


def hard_swish(g, x):
    if g.chance(0.5):
        gate = g.op("Clip", g.either_way("Add", x, g.miss(3.0, 2.9)), 0.0, g.miss(6.0, 5.0))
        g.op("Div", g.either_way("Mul", _same(g, x), gate), g.miss(6.0, 5.0))
    else:
        g.either_way("Mul", _same(g, x), g.op("HardSigmoid", x, alpha=g.miss(1 / 6, 0.2)))


def silu(g, x):
    if g.chance(0.5):
        g.either_way("Mul", _same(g, x), g.op("Sigmoid", x))
    else:
        below = g.op("Add", g.op("Exp", g.op(g.miss("Neg", "Identity"), x)), g.miss(1.0, 1.1))
        g.op("Div", _same(g, x), below)


def gelu(g, x):
    if g.chance(0.5):
        curve = g.op(g.miss("Erf", "Tanh"), g.op("Div", x, g.miss(math.sqrt(2), 1.4)))
    else:
        cubic = g.op("Mul", g.op("Pow", _same(g, x), g.miss(3.0, 2.0)), g.miss(0.044715, 0.05))
        curve = g.op("Tanh", g.op("Mul", g.either_way("Add", x, cubic), math.sqrt(2 / math.pi)))
    factors = [_same(g, x), g.miss(0.5, 0.6), g.either_way("Add", curve, g.miss(1.0, 0.9))]
    a, b, c = (factors[index] for index in g.rng.permutation(3))
    g.op("Mul", g.op("Mul", a, b), c)


def _statistics(g, x):
    """A function that reduces, mostly over the same axes each time."""
    axes = g.pick([[-1], [-1], [g.axis(x)], [-2, -1]])

    def reduce(kind, y):
        return g.op(f"Reduce{kind}", y, g.miss(axes, [g.axis(x)]), keepdims=g.miss(1, 1, 0))

    return reduce


def layer_norm(g, x):
    reduce = _statistics(g, x)
    mean = reduce(g.miss("Mean", "Max"), x)
    centred = g.op("Sub", _same(g, x), mean)
    if g.chance(0.7):
        variance = reduce("Mean", g.op("Pow", centred, g.miss(2.0, 4.0)))
    else:
        variance = g.op("Sub", reduce("Mean", g.op("Mul", x, x)), g.op("Mul", mean, mean))
    deviation = g.op("Sqrt", g.op("Add", variance, g.pick([1e-5, 0.1, 0.1])))
    if g.chance(0.7):
        scaled = g.either_way("Mul", g.op("Div", centred, deviation), operand_for(g, x))
        g.either_way("Add", scaled, operand_for(g, x))
    else:
        gain = g.op("Mul", g.op("Reciprocal", deviation), operand_for(g, x))
        shift = g.op("Sub", operand_for(g, x), g.op("Mul", mean, gain))
        g.op("Add", g.op("Mul", x, gain), shift)


def softmax(g, x):
    reduce = _statistics(g, x)
    powers = g.op("Exp", g.op("Sub", x, reduce(g.miss("Max", "Mean"), _same(g, x))))
    g.op("Div", powers, reduce(g.miss("Sum", "Mean"), powers))


def scaled_sum(g, x):
    axis = g.axis(x)
    total = g.op("ReduceSum", x, [axis], keepdims=g.pick([0, 1]))
    g.op("Div", total, float(g.miss(0, 1) + (x.shape[axis] or 4)))


def squeeze_excite(g, x):
    g.need(x.rank == 4)
    pooled = g.op(g.miss("GlobalAveragePool", "GlobalMaxPool"), x)
    gate = g.op("Sigmoid", g.op("Conv", pooled, g.weights(x.shape[1], x.shape[1], 1, 1)))
    gated = g.either_way("Mul", x, gate)
    if g.chance(0.5):
        g.either_way("Add", gated, _same(g, x))


def attention(g, x):
    g.need(x.rank >= 2)
    queries, keys, values = (g.other(lambda y: y.shape == x.shape) for _ in range(3))
    order = list(range(x.rank))
    swaps_heads = x.rank == 4 and g.chance(0.5)
    if swaps_heads:
        queries, values = (g.op("Transpose", y, perm=[0, 2, 1, 3]) for y in (queries, values))
        order = [0, 2, 1, 3]
    keys = g.op("Transpose", keys, perm=[*order[:-2], order[-1], order[-2]])
    scores = g.op("MatMul", g.op("Mul", queries, 0.3) if g.chance(0.5) else queries, keys)
    if g.chance(0.5):
        scores = g.op("Div", scores, 2.0)
    if g.chance(0.3):
        scores = g.op("Add", scores, g.weights(x.shape[order[-2]] or 1))
    elif g.chance(0.4):
        ones = g.op("Expand", 1.0, g.op("Shape", scores, start=-2))
        scores = g.op("Where", g.op("Greater", g.op("Trilu", ones, upper=0), 0.5), scores, -50.0)
    weights = g.op("Softmax", scores, axis=g.miss(-1, -2))
    if g.chance(0.3):
        weights = g.op("Where", g.op("IsNaN", weights), g.miss(0.0, 1.0), weights)
    result = g.op("MatMul", weights, values)
    if swaps_heads:
        g.op("Transpose", result, perm=g.miss([0, 2, 1, 3], [0, 1, 3, 2]))


def _merged(g, x):
    """With its first two axes joined, as for torch.bmm."""
    return g.op("Reshape", x, g.op("Concat", [-1], g.op("Shape", x, start=2), axis=0))


def _repeated(g, x, times):
    """With each head repeated, as for grouped queries; or with all of them, which is a miss."""
    axis, shape = g.miss(2, 1), g.op("Shape", x)
    copies = g.op("Expand", g.op("Unsqueeze", x, [axis]), np.where(np.arange(5) == axis, times, 1))
    return g.op("Reshape", copies, g.op("Mul", shape, [1, times, 1, 1]))


def exported_attention(g, x):
    g.need(x.rank == 4)
    queries, keys, values = (g.other(lambda y: y.shape == x.shape) for _ in range(3))
    queries = g.op("Mul", queries, 0.2)
    if g.chance(0.5):
        queries = g.op("Concat", queries, g.op("Neg", queries), axis=1)
        keys, values = (_repeated(g, y, 2) for y in (keys, values))
    elif g.chance(0.3):
        keys, values = (g.op("Slice", y, [0], [1], [g.miss(1, 0)]) for y in (keys, values))
    whole, order = g.op("Shape", queries), [0, 1, 3, 2]
    if merges := g.chance(0.5):
        queries, keys, values, order = *(_merged(g, y) for y in (queries, keys, values)), [0, 2, 1]
    scores = g.op("MatMul", queries, g.op("Transpose", keys, perm=order))
    sizes = g.op("Gather", whole, [0, 1, 2, 2])
    mask = g.op("ReduceMean", g.other(lambda y: y.rank == 4), [1, g.pick([2, 3])])
    if g.chance(0.6):
        scores = g.op("Add", g.op("Reshape", scores, sizes), mask)
        scores = _merged(g, scores) if merges else scores
    weights = g.op("Softmax", scores, axis=g.miss(-1, -2))
    if g.chance(0.4):
        rows = g.op("Less", g.op("Range", 0, g.op("Gather", whole, 2), 1), 2)
        weights = g.op("Where", g.op("Unsqueeze", rows, [g.miss(1, 0)]), g.miss(0.0, 1.0), weights)
    result = g.op("MatMul", weights, values)
    if g.chance(0.5):
        g.op("Transpose", result, perm=[1, 0, 2] if merges else [0, 2, 1, 3])


def one_hot(g, x):
    classes = g.miss(np.arange(6), np.arange(6)[::-1], np.arange(2, 8), np.arange(0, 12, 2))
    hot = g.op("Cast", g.op("Equal", g.op("Unsqueeze", "ids", [-1]), classes), to=1)
    g.op("MatMul", hot, g.weights(6, 4))


def table_lookup(g, x):
    table = g.weights(*g.pick([(7,), (7, 4), (7, 7)]))
    rows = g.op("Gather", table, "ids", axis=g.miss(0, -1))
    g.op("Tanh", g.either_way("Mul", rows, g.weights(*g.pick([(), (4,), (4, 1), (7,)]))))


def whole_quotient(g, x):
    """The quotients are whole, so the least error in one changes its floor."""
    divisor = g.pick([41.0, 47.0, 55.0])
    multiples = g.op("Cast", g.op("Mul", "ids", int(divisor)), to=1)
    g.op("Floor", g.op("Div", multiples, divisor))


def selection(g, x):
    threshold = g.pick([0.1, -0.3])
    g.need(all(np.abs(sample - threshold).min() > 1e-3 for sample in x.samples))
    mask = g.op(g.pick(["Greater", "Less"]), x, threshold)
    g.op("Where", mask, g.pick([x, operand_for(g, x)]), _same(g, x))


MOVES = [
    *[affine] * 6,
    *[bounds, unary, layer_norm, attention, exported_attention] * 2,
    *(power, hard_swish, silu, gelu, softmax, scaled_sum, squeeze_excite),
    *(one_hot, table_lookup, whole_quotient, selection),
]
