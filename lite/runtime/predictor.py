"""A loaded model with activations of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

import numpy as np

from lite import _native
from lite.backends import Context, Tensor
from lite.errors import LiteError, OutOfMemoryError, out_of_memory, reporting_memory, unknown_name
from lite.runtime.device_runs import DeviceRunner
from lite.runtime.feeds import InputSpec, clean_feeds
from lite.runtime.model import LoadedModel
from lite.runtime.sequences import SequenceInfo, listed_capacities, named_count, rewinder
from lite.runtime.tensors import InputTensor, OutputTensor, describe_ports, link_offsets

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lite.runtime.encodings import Codec
    from lite.runtime.feeds import Feeds
    from lite.runtime.profile import OpProfile

    Stop = Callable[[], object] | None

Handle = TypeVar("Handle", InputTensor, OutputTensor)


class Placement(NamedTuple):
    """Where one op runs."""

    name: str
    type: str
    target: str
    kernel: str


class Predictor:
    """A loaded model with its own activations and worker threads, made by `lite.load`.

    Calls from several threads take turns, whereas clones run at the same time. Its `scope` holds
    its inputs, outputs and activations. A pickle holds the model's bytes, targets and thread count,
    but no input, output or state.
    """

    @reporting_memory("making a predictor")
    def __init__(
        self,
        model: LoadedModel,
        _sibling: _native.Executor | None = None,
        _capacities: Mapping[str, int] | None = None,
    ) -> None:
        self._model = model
        self._entries: dict[str, Predictor] = {}
        self._contexts = [backend.make_context() for backend in model.backends]
        self._executor = executor = _native.Executor(
            model.schedule, self._contexts, _sibling, listed_capacities(_capacities)
        )
        # Bound once, since binding takes a tenth of a small model's run.
        self._run, self._run_in_place = executor.run, executor.run_in_place
        self._codec = _codec_of(self.attachments)
        self.scope = model.scope.new_child(executor)
        self._inputs = tuple(InputSpec(*row) for row in executor.inputs())
        self._input_tensors = [InputTensor(executor, *each) for each in enumerate(self._inputs)]
        self._output_tensors = [
            OutputTensor(executor, index, name, dtype)
            for index, (name, dtype, _) in enumerate(executor.outputs())
        ]
        devices = (
            DeviceRunner(executor, self._inputs, target, backend)
            for target, backend in enumerate(model.backends)
            if not backend.uses_host_memory
        )
        self._device = next(devices, None)
        link_offsets(self._input_tensors)
        link_offsets(self._output_tensors)
        input_ports, output_ports = model.file.ports()
        describe_ports(self._input_tensors, input_ports)
        describe_ports(self._output_tensors, output_ports)

    @overload
    def run(
        self, feeds: Feeds, *, stop: Stop = None, entry: str | None = None
    ) -> dict[str, NDArray[Any]]: ...
    @overload
    def run(self, feeds: None = None, *, stop: Stop = None, entry: str | None = None) -> None: ...
    def run(
        self, feeds: Feeds | None = None, *, stop: Stop = None, entry: str | None = None
    ) -> dict[str, NDArray[Any]] | None:
        """Runs the model, and returns a dict from each output's name to its array.

        The dict is in the model's output order, and the caller owns the arrays. Without `feeds`, it
        reads the input tensors, writes the output tensors and returns None. A long run calls `stop`
        now and then, and raises a `LiteError` once that returns true. `entry` names another entry
        point to run.
        """
        if entry is not None:
            return self.entry(entry).run(feeds, stop=stop)
        if self._codec and type(feeds) is not _Encoded and isinstance(feeds, Mapping):
            return self._codec.run(lambda own: self.run(_Encoded(own), stop=stop), feeds)
        executor = self._executor
        try:
            if feeds is None:
                if stop is None:
                    self._run_in_place()
                else:
                    executor.run_in_place_until(stop)
                return None
            outputs = self._run(feeds) if stop is None else executor.run_until(feeds, stop)
            if outputs is not None:
                return outputs
            feeds = self._without_aliases(feeds)
            if self._device:
                return self._device.run(feeds, stop, keep_outputs=False)
            cleaned = clean_feeds(self._inputs, feeds)
            return self._run(cleaned) if stop is None else executor.run_until(cleaned, stop)
        except OutOfMemoryError:
            raise
        except MemoryError as error:
            raise out_of_memory("running the model", error) from error

    @reporting_memory("running the model")
    def run_on_device(self, feeds: Feeds, *, stop: Stop = None) -> dict[str, Tensor]:
        """As `run`, but the outputs stay on the first target that has memory of its own."""
        if not self._device:
            raise LiteError("the model is on no device: load it with targets=['cuda', 'host']")
        return self._device.run(self._without_aliases(feeds), stop, keep_outputs=True)

    def _without_aliases(self, feeds: Feeds) -> Feeds:
        names = {x.alias: x.name for x in self._input_tensors if x.alias}
        if not names or not isinstance(feeds, Mapping):
            return feeds
        names |= {name: name for name in self.input_names}
        renamed = {names.get(key, key): value for key, value in feeds.items()}
        if len(renamed) < len(feeds):
            raise LiteError("an input is given twice, by its name and by its alias")
        return renamed

    @property
    def entry_names(self) -> list[str]:
        """The model's entry points. `lite.load` gives a predictor for the first."""
        return self._model.file.entry_names()

    def entry(self, name: str) -> Predictor:
        """The predictor for one of the model's entry points, which shares this one's state."""
        if not isinstance(name, str) or name not in self._entries:
            names = self.entry_names
            if name not in names:
                raise LiteError(unknown_name("entry point", name, names))
            if (index := names.index(name)) == self._model.file.entry_index:
                return self
            self._entries.setdefault(name, Predictor(self._model.entry(index), self._executor))
        return self._entries[name]

    def keep_file_types(self) -> None:
        """Makes `run` give bfloat16, short integers and strings as the file holds them."""
        self._codec = None

    def reset_state(self) -> None:
        """Gives the tensors that last from run to run their first values, and empties caches."""
        self._executor.reset_state()

    @property
    def sequences(self) -> dict[str, SequenceInfo]:
        """The sequences whose positions its caches hold, such as a language model's `context`."""
        return {name: SequenceInfo(*counts) for name, *counts in self._executor.sequences()}

    def rewind(self, sequence: str, length: int) -> None:
        """Drops a sequence's positions from `length` on, so that the next run appends there."""
        self._executor.rewind(*named_count(sequence, length, "length"))

    def get_input(self, key: str | int) -> InputTensor:
        """The buffer that the kernels read an input from, by name or index."""
        return _find(self._input_tensors, key, "input")

    def get_output(self, key: str | int) -> OutputTensor:
        """The buffer that the kernels write an output to, by name or index."""
        return _find(self._output_tensors, key, "output")

    def clone(self, *, with_state: bool = False) -> Predictor:
        """A predictor that shares this one's weights and prepared kernels, and may outlive it.

        It has the same capacities. Its state starts from the first values, or `with_state` as a
        copy of this one's.
        """
        clone = Predictor(self._model, None, self._capacities())
        if with_state:
            clone._executor.copy_state(self._executor)
        return clone

    def _capacities(self) -> dict[str, int]:
        return {name: each.capacity for name, each in self.sequences.items()}

    def __reduce__(self) -> tuple[object, ...]:
        return Predictor, (self._model, None, self._capacities())

    def shrink(self) -> None:
        """Gives back the arena, the scratch and the output tensors. Inputs and state are kept."""
        self._executor.shrink()
        for other in list(self._entries.values()):
            other.shrink()

    @property
    def inputs(self) -> list[InputSpec]:
        """Each input's name, dtype and shape."""
        return list(self._inputs)

    @property
    def input_names(self) -> list[str]:
        """The inputs' names, in the model's order."""
        return [tensor.name for tensor in self._input_tensors]

    @property
    def output_names(self) -> list[str]:
        """The outputs' names, in the model's order."""
        return [tensor.name for tensor in self._output_tensors]

    @property
    def contexts(self) -> list[Context]:
        """This predictor's own contexts, one for each target."""
        return list(self._contexts)

    @property
    def metadata(self) -> dict[str, str]:
        """What the source model said about itself."""
        return self._model.file.metadata()

    @property
    def attachments(self) -> dict[str, memoryview]:
        """The named bytes that the file carries, such as a tokenizer's tables, where they lie."""
        data, spans = memoryview(self._model.file), self._model.file.attachment_spans()
        return {name: data[start : start + size] for name, (start, size) in spans.items()}

    @property
    def arena_bytes(self) -> int:
        """Planned activation memory for the current shapes, or before any run for typical ones."""
        return self._executor.arena_bytes()

    def placement(self) -> list[Placement]:
        """Each op's name and type, with the target and the kernel that it got."""
        return [Placement(*row) for row in self._executor.placement()]

    def profile(self, feeds: Feeds | None = None, repeats: int = 1) -> list[OpProfile]:
        """Runs the model once, then `repeats` times more while timing each op that it reaches.

        Each run appends to the caches at the same place.
        """
        from lite.runtime.profile import profile

        rewind = rewinder(self)

        def run() -> None:
            rewind()
            self.run(feeds)

        return profile(self._executor, run, repeats)

    def run_profiled(
        self, feeds: Feeds, *, stop: Stop = None
    ) -> tuple[dict[str, NDArray[Any]], list[OpProfile]]:
        """One run's outputs, and the time of each op that it reached."""
        from lite.runtime.profile import timed_runs

        outputs: dict[str, NDArray[Any]] = {}
        ops = timed_runs(self._executor, lambda: outputs.update(self.run(feeds, stop=stop)), 1)
        return outputs, ops

    def verify_weights(self) -> None:
        """Reads every weight and checks the checksum. Loading leaves them to be paged in lazily."""
        self._model.file.verify_weights()


class _Encoded(dict[str, Any]):
    """Feeds in the types that the file holds."""


def _codec_of(attachments: Mapping[str, memoryview]) -> Codec | None:
    if "encodings" not in attachments:
        return None
    from lite.runtime.encodings import Codec

    return Codec.of(attachments)


def _find(tensors: Sequence[Handle], key: str | int, role: str) -> Handle:
    if isinstance(key, int | np.integer):
        if -len(tensors) <= key < len(tensors):
            return tensors[key]
    else:
        for tensor in tensors:
            if tensor.name == key:
                return tensor
        for tensor in tensors:
            if key and tensor.alias == key:
                return tensor
    raise LiteError(unknown_name(role, key, (tensor.name for tensor in tensors)))
