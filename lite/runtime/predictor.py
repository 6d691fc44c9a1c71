"""A loaded model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from lite import _native
from lite.runtime.feeds import InputSpec, clean_feeds


class Placement(NamedTuple):
    """Where one op runs."""

    name: str
    type: str
    target: str
    kernel: str


class Predictor:
    """Made by `lite.load`."""

    def __init__(self, file: _native.ModelFile, executor: _native.Executor) -> None:
        self._file = file
        self._executor = executor
        self._inputs = tuple(InputSpec(*row) for row in executor.inputs())

    def run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """The outputs, in the model's order, as arrays that the caller owns."""
        outputs = self._executor.run(feeds)
        if outputs is None:
            outputs = self._executor.run(clean_feeds(self._inputs, feeds))
            assert outputs is not None
        return outputs

    @property
    def inputs(self) -> list[InputSpec]:
        return list(self._inputs)

    @property
    def input_names(self) -> list[str]:
        return [spec.name for spec in self._inputs]

    @property
    def output_names(self) -> list[str]:
        return self._executor.output_names()

    @property
    def metadata(self) -> dict[str, str]:
        """What the source model said about itself."""
        return self._file.metadata()

    @property
    def arena_bytes(self) -> int:
        """Planned activation memory for the current shapes, or before any run for typical ones."""
        return self._executor.arena_bytes()

    def placement(self) -> list[Placement]:
        return [Placement(*row[:4]) for row in self._executor.placement()]

    def verify_weights(self) -> None:
        """Reads every weight and checks the checksum. Loading leaves them to be paged in lazily."""
        self._file.verify_weights()
