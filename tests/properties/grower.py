"""Grows an ONNX model one move at a time, while onnxruntime works out what each value holds.

A move is dropped if onnxruntime refuses it, or if its result is so sensitive to rounding that two
right answers could differ. To tell, each value has a twin into which rounding errors are fed.
"""

from dataclasses import dataclass

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from tests.support.onnx_models import as_array, make_model, node, onnxruntime_session

_REFUSALS = (errors.Fail, errors.InvalidArgument, errors.RuntimeException, errors.NotImplemented)
_NOISE, _MAX_DRIFT = 3e-7, 1e-5
_MAX_MAGNITUDE, _MAX_ELEMENTS = 1e3, 40_000


class Unfit(Exception):
    """The move does not suit the value that it was given."""


def scale_of(array):
    return np.abs(array).max(initial=1)


@dataclass(eq=False)
class Tensor:
    """`samples` holds its contents at each of the model's input sizes."""

    name: str
    samples: list
    twins: list

    @property
    def shape(self):
        """None stands for a size that varies."""
        sizes = zip(*(sample.shape for sample in self.samples), strict=True)
        return tuple(each[0] if len(set(each)) == 1 else None for each in sizes)

    @property
    def rank(self):
        return self.samples[0].ndim


class Grower:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants, self.tensors, self.pool = [], {}, {}, []
        self._count = 0
        channels = self.pick([1, 3, 4, 4, 8, 17, 32])
        images = [(1, channels, 4, 4), (2, channels, 7, 5), (1, channels, 3, 12)]
        axes = ["batch", channels, "height", "width"]
        for axis in (0, 2, 3):
            if self.chance(0.4):
                axes[axis] = self.pick([1, 2] if axis == 0 else [1, 4, 4, 9])
        shapes = [
            [size if isinstance(axis, str) else axis for axis, size in zip(axes, each, strict=True)]
            for each in images
        ]
        self.inputs = {"x": axes, "ids": (np.int64, [axes[0], axes[3]]), "flag": (np.bool_, [])}
        self._define("x", [self.rng.normal(0, 1.5, shape).astype(np.float32) for shape in shapes])
        self._define("ids", [self.rng.integers(-1, 7, (shape[0], shape[3])) for shape in shapes])
        self._define("flag", [np.array(flag) for flag in (True, False, True)])

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def chance(self, probability):
        return self.rng.random() < probability

    def miss(self, right, *wrong):
        """Mostly what a pattern has here, and now and then something else."""
        return self.pick(wrong) if self.chance(0.12) else right

    def axis(self, x):
        self.need(x.rank)
        return int(self.rng.integers(-x.rank, x.rank))

    def need(self, condition):
        if not condition:
            raise Unfit

    def other(self, accepts):
        found = [each for each in self.pool if accepts(each)]
        self.need(found)
        return self.pick(found)

    def new_name(self):
        self._count += 1
        return f"v{self._count}"

    def weights(self, *shape, scale=1.0):
        """A random constant, or one of this shape that another op already uses."""
        self.need(None not in shape)
        alike = [
            name
            for name, data in self.constants.items()
            if data.shape == shape and data.dtype == np.float32
        ]
        if alike and self.chance(0.3):
            return self.pick(alike)
        return self._name_of(np.asarray(self.rng.uniform(-scale, scale, shape), np.float32))

    def op(self, op_type, *inputs, outputs=1, **attributes):
        """An input is a tensor, a name or a constant's contents. Gives the first output's name."""
        names = [self.new_name() for _ in range(outputs)]
        reads = list(map(self._name_of, inputs))
        self.nodes.append(node(op_type, reads, names, name=f"at_{names[0]}", **attributes))
        return names[0]

    def either_way(self, op_type, a, b):
        return self.op(op_type, *self.pick([(a, b), (b, a)]))

    def attempt(self, move):
        x = self.pick(self.pool[-1:] * 5 + self.pool[-4:] + [self.pick(self.pool)])
        nodes, constants = list(self.nodes), dict(self.constants)
        try:
            move(self, x)
            self._evaluate(self.nodes[len(nodes) :])
        except (Unfit, *_REFUSALS):
            self.nodes, self.constants = nodes, constants

    def finish(self):
        """The model, and the inputs and expected outputs at each size."""
        read = {name for each in self.nodes for name in each.input}
        ends = [each for each in self.pool if each.name not in read]
        outputs = dict.fromkeys([*ends, *(self.pick(self.pool) for _ in range(2))])
        model = make_model(self.nodes, self.inputs, [x.name for x in outputs], self.constants)
        return model, [
            (
                {name: self.tensors[name].samples[index] for name in self.inputs},
                {x.name: x.samples[index] for x in outputs},
            )
            for index in range(len(self.pool[0].samples))
        ]

    def _name_of(self, operand):
        if isinstance(operand, Tensor | str):
            return getattr(operand, "name", operand)
        self.constants[name := self.new_name()] = as_array(operand)
        return name

    def _define(self, name, samples, twins=None):
        twins = twins or samples
        if is_float := samples[0].dtype == np.float32:
            errors = (self.rng.standard_normal(each.shape, np.float32) for each in twins)
            twins = [np.asarray(t + _NOISE * scale_of(t) * next(errors)) for t in twins]
        self.tensors[name] = Tensor(name, samples, twins)
        if is_float:
            self.pool.append(self.tensors[name])

    def _evaluate(self, nodes):
        made = [name for each in nodes for name in each.output]
        read = dict.fromkeys(_reads(nodes))
        given = [self.tensors[name] for name in read if name in self.tensors]
        inputs = {x.name: (x.samples[0].dtype, [None] * x.rank) for x in given}
        constants = {name: self.constants[name] for name in read if name in self.constants}
        session = onnxruntime_session(make_model(nodes, inputs, made, constants))
        samples, twins = (
            [
                session.run(made, {x.name: getattr(x, kind)[index] for x in given})
                for index in range(len(self.pool[0].samples))
            ]
            for kind in ("samples", "twins")
        )
        for results, shaken in zip(samples, twins, strict=True):
            for a, b in zip(results, shaken, strict=True):
                self.need(a.shape == b.shape and a.size <= _MAX_ELEMENTS and a.ndim <= 6)
                if a.dtype.kind == "f":
                    self.need((scale := scale_of(a)) <= _MAX_MAGNITUDE)
                    self.need(np.abs(a - b).max(initial=0) <= _MAX_DRIFT * scale)
                # onnxruntime is no judge of empty tensors, which have tests of their own.
                self.need(a.size or a.dtype.kind != "f")
        self.need(all(len({a.ndim for a in each}) == 1 for each in zip(*samples, strict=True)))
        for index, name in enumerate(made):
            self._define(name, *([each[index] for each in side] for side in (samples, twins)))


def _reads(nodes):
    for each in nodes:
        yield from each.input
        for attribute in each.attribute:
            yield from _reads(attribute.g.node)
