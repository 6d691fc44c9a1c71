"""Seeded random graphs, made of the shapes of code that the passes rewrite."""

import math

from lite import ops
from lite.ir.types import DType
from tests.passes.graphs import Net


class Grower:
    def __init__(self, seed):
        self.net = Net(seed)
        self.values = [self.net.input(self.pick([1, 2, self.net.free(2)]), 4, 4, 4)]
        self.flag = self.net.input(dtype=DType.BOOL)

    def pick(self, items):
        return items[self.net.rng.integers(len(items))]

    def axis(self, x):
        return self.pick(range(x.rank))

    def is_image(self, x):
        return x.rank == 4 and all(isinstance(size, int) for size in x.shape[1:])

    def affine(self, x):
        shape = [self.pick([1, size]) if isinstance(size, int) else 1 for size in x.shape]
        c = self.net.random(*self.pick([shape, shape[-1:], shape[1:], []]))
        fn = self.pick([ops.Fn.ADD, ops.Fn.MUL, ops.Fn.SUB, ops.Fn.MAX])
        return self.net.apply(fn, *self.pick([(x, c), (c, x)]))

    def activation(self, x):
        n = self.net
        return self.pick([
            lambda: n.relu(x),
            lambda: n.tanh(n.pow(x, 2)),
            lambda: n.mul(x, n.sigmoid(x)),
            lambda: n.div(n.mul(x, n.clip(n.plus(x, 3), 0, 6)), 6),
            lambda: n.mul(n.mul(x, 0.5), n.plus(n.erf(n.div(x, math.sqrt(2))), 1)),
        ])()  # fmt: skip

    def join(self, x):
        def fits(other):
            sizes = zip(other.shape[::-1], x.shape[::-1], strict=False)
            return all(a == b or 1 in (a, b) for a, b in sizes)

        other = self.pick([value for value in self.values if fits(value)])
        return self.net.apply(self.pick([ops.Fn.ADD, ops.Fn.SUB, ops.Fn.MIN]), x, other)

    def transpose(self, x):
        return self.net.transpose(x, self.net.rng.permutation(x.rank).tolist())

    def reshape(self, x):
        axis = self.axis(x)
        before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        if after and self.pick([True, False]):
            return self.net.reshape(x, (*before, size * after[0], *after[1:]))
        part = 2 if isinstance(size, int) and size % 2 == 0 else 1
        return self.net.reshape(x, (*before, part, size // part, *after)) if x.rank < 5 else x

    def slice(self, x):
        axis = self.axis(x)
        size = x.shape[axis]
        return self.net.narrow(x, axis, size // 2, size - size // 2)

    def concat(self, x):
        other = self.pick([value for value in self.values if value.shape == x.shape])
        return self.net.concat([x, other], self.axis(x))

    def pad(self, x):
        amounts = tuple(self.pick([0, 0, 1]) for _ in x.shape)
        return self.net.pad(x, amounts, self.pick([0, 0, 1]))

    def reduce(self, x):
        kind = self.pick([ops.ReduceKind.MEAN, ops.ReduceKind.MAX])
        return self.net.reduce(kind, x, {self.axis(x), self.axis(x)})

    def softmax(self, x):
        return self.net.add(ops.SoftmaxParam(self.axis(x)), x)

    def normalize(self, x):
        n, axis = self.net, self.axis(x)
        centred = n.sub(x, n.mean(x, axis))
        return n.div(centred, n.sqrt(n.plus(n.mean(n.pow(centred, 2), axis), 0.5)))

    def convolve(self, x):
        n = self.net
        if not self.is_image(x):
            return n.dense(x, 4) if isinstance(x.shape[-1], int) else x
        layer = self.pick([
            lambda x: n.conv(x, 4, kernel=1),
            lambda x: n.conv(x, 4, pad=1),
            lambda x: n.depthwise(x, pad=1),
        ])  # fmt: skip
        return n.nchw(layer, x) if self.pick([True, True, False]) else layer(x)

    def branch(self, x):
        def doubled(net, x):
            return net.reshape(net.mul(net.reshape(x, [x.type.size]), 2), x.shape)

        return self.net.either(self.flag, [x], *self.net.rng.permutation([doubled, lambda _, x: x]))

    def grow(self):
        moves = [self.affine, self.convolve, self.join, self.transpose, self.reshape] * 3
        moves += [self.activation, self.activation, self.slice, self.concat, self.pad]
        moves += [self.reduce, self.softmax, self.normalize, self.branch]
        x = self.pick(self.values[-1:] * 3 + self.values[-4:])
        self.values.append(self.pick(moves)(x))


def random_graph(seed, steps=24):
    grower = Grower(seed)
    for _ in range(steps):
        grower.grow()
    return grower.net.outputs(grower.values[-1], *(grower.pick(grower.values) for _ in range(2)))
