"""A model's inputs, seen as a list of samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from lite.errors import LiteError
from lite.runtime.feeds import InputSpec, clean_feeds
from lite.runtime.lod import LodTensor, is_offsets_name, levels_of
from lite.runtime.selected_rows import SelectedRows

BatchAxes = Mapping[str, int | None]


def input_axes(specs: Sequence[InputSpec], given: BatchAxes) -> dict[str, int]:
    """The inputs that are split: unless `given` says otherwise, those whose axis 0 is free."""
    axes = {}
    for spec in specs:
        axis = given.get(spec.name, 0 if spec.shape[:1] == (None,) else None)
        if axis is None or is_offsets_name(spec.name):
            continue
        if not 0 <= axis < len(spec.shape) or spec.shape[axis] is not None:
            raise LiteError(f"input {spec.name!r} has no free axis {axis}: it is {spec.shape}")
        axes[spec.name] = axis
    if not axes:
        raise LiteError(
            "no input has a free batch axis: name one in batch_axes,"
            " or free it by converting with --input-shape"
        )
    return axes


class Batch:
    """A sample is a sequence of an input that has a LoD, and a slice of any other."""

    def __init__(self, specs: Sequence[InputSpec], axes: Mapping[str, int], feeds: Any) -> None:
        self._arrays = arrays = clean_feeds(specs, feeds)
        self._sequences: dict[str, LodTensor] = {}
        self._axes: dict[str, int] = {}
        for spec in specs:
            name, fed = spec.name, feeds.get(spec.name)
            if name not in axes or isinstance(fed, SelectedRows):
                continue
            if arrays[name].ndim != len(spec.shape):
                raise LiteError(
                    f"input {name!r}: rank must be {len(spec.shape)}, got {arrays[name].ndim}"
                )
            lod = fed.lod if isinstance(fed, LodTensor) else levels_of(name, arrays)
            if lod:
                self._sequences[name] = LodTensor(arrays[name], lod)
            else:
                self._axes[name] = axes[name]
        counts = {name: len(each.lod[0]) - 1 for name, each in self._sequences.items()}
        counts |= {name: arrays[name].shape[axis] for name, axis in self._axes.items()}
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"{name!r} has {count}" for name, count in counts.items())
            raise LiteError(
                f"the inputs differ in their number of samples: {listed}."
                " Set an input's batch_axes entry to None to give it whole to every place"
            )
        self.size = max(counts.values(), default=0)

    def samples(self, start: int, stop: int) -> dict[str, Any]:
        feeds: dict[str, Any] = dict(self._arrays)
        for name, axis in self._axes.items():
            feeds[name] = feeds[name][(slice(None),) * axis + (slice(start, stop),)]
        for name, tensor in self._sequences.items():
            feeds[name] = tensor.sequences(start, stop)
        stale = [key for key in feeds if key.rpartition("@lod")[0] in self._sequences]
        return {name: value for name, value in feeds.items() if name not in stale}
