"""Moves that add a block of an image network, now and then with a near miss."""

import numpy as np


def _pointwise(g, x, inputs, outputs):
    bias = [g.weights(outputs)] * g.chance(0.6)
    weights = np.float32(g.rng.uniform(-1, 1, (outputs, inputs, 1, 1)) / inputs**0.5)
    return g.op("Conv", x, weights, *bias)


def _activations(g, x, channels):
    g.need(x.rank == 4 and x.shape[1])
    return g.op("Relu", _pointwise(g, x, x.shape[1], channels))


def _reshaped(g, x, *middle):
    """With other axes in place of its channels."""
    sizes = g.op("Shape", x, end=1), list(middle), g.op("Shape", x, start=-2)
    return g.op("Reshape", x, g.op("Concat", *sizes, axis=0))


def shuffle(g, x):
    y = _activations(g, x, 12)
    for _ in range(g.pick([1, 2, 3])):
        kept, changed = (g.op("Slice", y, [at], [at + 6], [1]) for at in (g.miss(0, 3), 6))
        y, groups = g.op("Concat", kept, _pointwise(g, changed, 6, 6), axis=1), g.pick([2, 2, 3])
        y = g.op("Transpose", _reshaped(g, y, groups, 12 // groups), perm=[0, 2, 1, 3, 4])
        y = _reshaped(g, y, 12)
    if g.chance(0.5):
        weights = np.float32(g.rng.uniform(-0.4, 0.4, (12, 1, 3, 3)))
        y = g.op("Conv", y, weights, g.weights(12), group=12, pads=[1] * 4)
    _pointwise(g, y, 12, 5)


def neck(g, x):
    def doubled(channels):
        mode = g.pick(["nearest", "linear"])
        return g.op("Resize", _activations(g, x, channels), "", [1.0, 1.0, 2.0, 2.0], mode=mode)

    parts = [doubled(16), g.op(g.pick(["Tanh", "Identity"]), doubled(3))]
    _pointwise(g, g.op("Concat", *parts[:: g.pick([1, -1])], axis=1), 19, 6)


def branches(g, x):
    y = _activations(g, x, 4)
    joined = g.op("Concat", _pointwise(g, y, 4, 3), g.miss(_pointwise(g, y, 4, 4), y), axis=1)
    g.op("Relu", g.op("Mul", joined, g.weights(*g.miss((7, 1, 1), ()))))


def transition(g, x):
    y = _pointwise(g, _activations(g, x, 6), 6, 9)
    if g.chance(0.5):
        _pointwise(g, y, 9, 4)
    else:
        g.need(all(min(sample.shape[2:]) >= 2 for sample in x.samples))
        window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [g.miss(0, 1)] * 4}
        g.op("AveragePool", y, count_include_pad=g.pick([0, 1]), **window)


def group_norm(g, x):
    y, groups = _pointwise(g, _activations(g, x, 5), 5, 6), g.pick([1, 2, 6])
    rows, affine = g.op("Reshape", y, [0, groups, -1]), g.miss([1.0] * groups, g.weights(groups))
    rows = g.op("InstanceNormalization", rows, affine, affine, epsilon=0.1)
    _pointwise(g, g.op("Reshape", rows, g.op("Shape", y)), 6, 4)


def patches(g, x):
    y = g.op("Transpose", _reshaped(g, _activations(g, x, 12), 3, 2, 2), perm=[0, 1, 4, 2, 5, 3])
    y = g.op("Reshape", y, g.pick([[0, 3, -1, 2], [0, -1, 4], [0, 3, 2, -1]]))
    g.op("Transpose", y)


def shared_matrix(g, x):
    """Queries, keys and values from one layer."""
    g.need(x.rank == 4 and x.shape[1])
    rows = g.op("Reshape", g.op("Transpose", x, perm=[0, 2, 3, 1]), [0, -1, x.shape[1]])
    y = g.op("MatMul", g.op("Tile", rows, [1, 4, 1]), g.weights(x.shape[1], 48, scale=0.3))
    y = g.op("Transpose", g.op("Reshape", y, [0, 0, 3, 2, 8]), perm=[2, 0, 3, 1, 4])
    first, second, third = (g.op("Gather", y, g.miss(part, 0)) for part in range(3))
    g.op("Add", g.op("Mul", first, second), third)


def last_block(g, x):
    """A residual block of which only one row, or the mean of the rows, is used."""
    g.need(x.rank == 4 and min(sample.shape[2] for sample in x.samples) >= 2)
    y = g.op("Reshape", g.op("Transpose", _activations(g, x, 6), perm=[0, 2, 3, 1]), [0, -1, 6])
    mixed = g.op("Softmax", g.op("MatMul", y, g.op("Transpose", y, perm=[0, 2, 1])), axis=-1)
    wide = g.op("Tanh", g.op("MatMul", g.op("MatMul", mixed, y), g.weights(6, 9, scale=0.3)))
    z = g.op("Add", g.op("MatMul", wide, g.weights(9, 6, scale=0.3)), g.weights(6))
    z, axis = g.either_way("Add", z, g.miss(y, g.weights(1, 6))), g.miss(1, 2)
    if g.chance(0.5):
        g.op("Gather", z, g.pick([0, -1]), axis=axis)
    else:
        g.op("ReduceMean", z, [axis])


def mixed_tokens(g, x):
    """Dense layers on tokens, around a depthwise layer on their image."""
    first = _activations(g, x, 6)
    tokens = g.op("Transpose", g.op("Reshape", first, [0, 6, -1]), perm=[0, 2, 1])
    wide = g.op("Add", g.op("MatMul", tokens, g.weights(6, 6, scale=0.3)), g.weights(6))
    image = g.op("Reshape", g.op("Transpose", wide, perm=[0, 2, 1]), g.op("Shape", first))
    image = g.op("Conv", image, g.weights(6, 1, 3, 3, scale=0.3), group=6, pads=[1] * 4)
    rows = g.op("Transpose", g.op("Reshape", image, [0, 6, -1]), perm=[0, 2, 1])
    rows = g.op("MatMul", g.op("Tanh", rows), g.weights(6, 6, scale=0.3))
    g.op("Add", rows, g.miss(tokens, wide, g.op("ReduceMean", tokens, [g.pick([0, 1, 2])])))


def repeated_indices(g, x):
    g.need(x.rank <= 3)
    ids = g.op("Cast", g.op("Greater", x, 0.25), to=7)
    repeated = g.op("Expand", ids, [2] + [1] * x.rank)
    g.op("Gather", g.weights(2, 2), repeated, axis=g.pick([0, 1]))


def every_other_pixel(g, x):
    g.need(x.rank >= 2)
    for axis in -2, g.miss(-1, -2):
        start, end, step = g.pick([(0, 99, 2), (1, 99, 2), (-1, -99, -1)])
        x = g.op("Slice", x, [start], [end], [axis], [step])


MOVES = [
    *(last_block, shared_matrix, shuffle, neck, branches, transition, group_norm, patches),
    *(mixed_tokens, repeated_indices, every_other_pixel),
]
