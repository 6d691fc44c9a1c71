"""Registers the calls that `lite kernels --bench` times. op_workloads.py has those of core ops."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lite.errors import LiteError
from lite.ir.types import Array

Sizes = tuple[int, ...]


class Call(NamedTuple):
    param: object
    inputs: Sequence[Array]
    constants: tuple[int, ...] = ()  # Which inputs a model would hold as weights.


@dataclass(frozen=True)
class Workload:
    op_type: str
    variant: str
    shape: Sizes
    make: Callable[..., Call]

    def call(self, shape: Sizes | None = None) -> Call:
        if shape is not None and len(shape) != len(self.shape):
            example = ",".join(map(str, self.shape))
            raise LiteError(f"{self.op_type} takes {len(self.shape)} sizes, such as {example}")
        return self.make(*(shape or self.shape))


REGISTERED: list[Workload] = []


def workload(
    op_type: str, variant: str, *shape: int
) -> Callable[[Callable[..., Call]], Callable[..., Call]]:
    """Registers `make(*sizes)` for `lite kernels --bench`, with the sizes to use by default."""

    def register(make: Callable[..., Call]) -> Callable[..., Call]:
        REGISTERED.append(Workload(op_type, variant, shape, make))
        return make

    return register


def floats(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def __getattr__(name: str) -> Any:
    """The core ops' workloads can be imported from here too."""
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(importlib.import_module("lite.kernels.measure.op_workloads"), name)
