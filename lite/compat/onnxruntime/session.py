"""`InferenceSession`."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property, partial
from itertools import repeat
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lite._native import ModelFile
from lite.compat.onnxruntime import errors
from lite.compat.onnxruntime.binding import IOBinding
from lite.compat.onnxruntime.cache import converted
from lite.compat.onnxruntime.interface import Interface, ModelMetadata, NodeArg
from lite.compat.onnxruntime.options import GraphOptimizationLevel, RunOptions, SessionOptions
from lite.compat.onnxruntime.providers import (
    Provider,
    ProviderOptions,
    targets_of,
    usable_providers,
)
from lite.compat.onnxruntime.refusals import refused
from lite.compat.onnxruntime.source import Source
from lite.compat.onnxruntime.values import OrtAllocatorType, OrtMemoryInfo, OrtMemType, OrtValue
from lite.errors import LiteError, unknown_name
from lite.format.encodings import STRING, Encodings
from lite.format.header import MAGIC
from lite.ir.storage import file_bytes
from lite.ir.types import Array
from lite.runtime.loading import ModelSource, open_file
from lite.runtime.model import LoadedModel
from lite.runtime.predictor import Predictor

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike

    from lite.compat.onnxruntime.profiling import Trace

_MANY_ROWS = 16
_HOST_MEMORY = OrtMemoryInfo("Cpu", OrtAllocatorType.ORT_DEVICE_ALLOCATOR, 0, OrtMemType.DEFAULT)


class InferenceSession:
    """Runs an ONNX model, or a `.lite` file made from one. Threads may share a session."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **onnxruntime_only: object,
    ) -> None:
        self._options = sess_options or SessionOptions()
        if self._options.optimized_model_filepath:
            advice = "Lite ignores SessionOptions.optimized_model_filepath: use `lite opt`"
            warnings.warn(advice, stacklevel=2)
        self._trace: Trace | None = None
        if self._options.enable_profiling:
            from lite.compat.onnxruntime import profiling

            self._trace = profiling.Trace(self._options.profile_file_prefix)
        # By process, since a forked one has none of its parent's threads.
        self._workers: dict[int, Executor] = {}
        # Apps read this, though it is private.
        self._model_path = path_or_bytes if isinstance(path_or_bytes, str | os.PathLike) else None
        self._file = _open(path_or_bytes, self._options)
        self._load(usable_providers(providers, provider_options))
        self._start_ns = self._trace.start_ns if self._trace else 0
        if self._trace:
            self._trace.add("Session", "session_initialization", 0, self._trace.microseconds())

    @cached_property
    def _interface(self) -> Interface:
        held = Interface.from_metadata(self._file.metadata()) or _interface_of(self._file)
        return held.decoded(self._encodings)

    def _load(self, providers: ProviderOptions) -> None:
        model = LoadedModel(self._file, targets_of(providers), self._options._thread_count())
        self._providers, self._predictor = providers, Predictor(model)
        self._idle = [self._predictor]
        # A model may list a name twice, which a dict of results cannot.
        self._output_names = self._predictor.output_names
        self._encodings = Encodings.from_attachments(self._predictor.attachments)
        self._finishers = _finishers(self._encodings)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike | OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        if run_options and run_options.terminate:
            raise errors.Fail("the run was stopped: RunOptions.terminate is set")
        if input_feed is None or isinstance(output_names, str):
            problem = "run takes a list of output names, or None, and a dict of arrays"
            raise errors.InvalidArgument(problem)
        # A predictor serves one run at a time, so each thread that overlaps another gets a clone.
        idle = self._idle
        try:
            predictor = idle.pop()
        except IndexError:
            predictor = self._predictor.clone()
        try:
            if run_options or self._trace:
                outputs = self._watched_run(predictor, input_feed, run_options)
            else:
                outputs = predictor.run(input_feed)
        except LiteError as error:
            if isinstance(error, MemoryError):
                raise
            raise self._kind_of_failure(input_feed, run_options)(*error.args) from error
        finally:
            idle.append(predictor)
        names = output_names or self._output_names
        for name, finish in self._finishers:
            if name in names:
                outputs[name] = finish(outputs[name])
        try:
            return [outputs[name] for name in names]
        except KeyError as error:
            raise errors.InvalidArgument(unknown_name("output", error.args[0], outputs)) from None

    def _watched_run(
        self, predictor: Predictor, feeds: Mapping[str, Any], options: RunOptions | None
    ) -> dict[str, Any]:
        stop, trace = (lambda: options.terminate) if options else None, self._trace
        return trace.run(predictor, feeds, stop) if trace else predictor.run(feeds, stop=stop)

    def _kind_of_failure(self, feeds: object, options: RunOptions | None) -> type[LiteError]:
        if options and options.terminate:
            return errors.Fail
        lacks = isinstance(feeds, Mapping) and not feeds.keys() >= {*self._predictor.input_names}
        return errors.MissingInput if lacks else errors.InvalidArgument

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feeds = {name: value.numpy() for name, value in input_dict_ort_values.items()}
        return list(map(OrtValue, self.run(output_names, feeds, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike | OrtValue],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs take turns on one thread, which calls `callback(results, user_data, error)`."""
        from concurrent.futures import ThreadPoolExecutor

        feeds = dict(input_feed)

        def work() -> None:
            try:
                results, problem = self.run(output_names, feeds, run_options), ""
            except Exception as error:  # The caller hears of it in no other way.
                results, problem = [], str(error) or repr(error)
            try:
                callback(results, user_data, problem)
            except Exception as error:
                sys.excepthook(type(error), error, error.__traceback__)

        self._workers.setdefault(os.getpid(), ThreadPoolExecutor(1)).submit(work)

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def create_ortvalue_from_shape_and_type(self, *arguments: Any, **options: Any) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(*arguments, **options)

    def end_profiling(self) -> str:
        """Writes the trace and gives its path, which is empty if there is no trace."""
        path = self._trace.write() if self._trace else ""
        self._trace = None
        return path

    def get_profiling_start_time_ns(self) -> int:
        return self._start_ns

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        return [_HOST_MEMORY] * len(self._interface.inputs)

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        return [_HOST_MEMORY] * len(self._interface.outputs)

    def get_tuning_results(self) -> list[Any]:
        """No kernel is tuned at run time."""
        return []

    get_input_epdevices = refused("get_input_epdevices")
    get_provider_graph_assignment_info = refused(
        "get_provider_graph_assignment_info", "`lite bench --profile` shows each op's target"
    )
    release_captured_graph = refused("release_captured_graph", "Lite manages its own recordings")
    run_with_ortvaluevector = refused("run_with_ortvaluevector", "use run_with_ort_values")
    set_ep_dynamic_options = refused("set_ep_dynamic_options")
    set_tuning_results = refused("set_tuning_results", "no kernel is tuned at run time")

    def get_inputs(self) -> list[NodeArg]:
        return deepcopy(self._interface.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return deepcopy(self._interface.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None are: conversion folds them into the weights."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return deepcopy(self._interface.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> ProviderOptions:
        return deepcopy(self._providers)

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self._load(usable_providers(providers, provider_options))

    def disable_fallback(self) -> None:
        """A run that fails is never tried again on another provider."""

    def enable_fallback(self) -> None:
        """An op that a provider lacks always runs on the next one."""

    def __getstate__(self) -> dict[str, Any]:
        return {"model": bytes(self._file), "options": self._options, "providers": self._providers}

    def __setstate__(self, state: dict[str, Any]) -> None:
        providers = list(state["providers"].items())
        InferenceSession.__init__(self, state["model"], state["options"], providers)


def _finishers(encodings: Encodings) -> list[tuple[str, Callable[[Any], Any]]]:
    """What makes each output as onnxruntime gives it, where the predictor gives it otherwise."""
    strings = (name for name, encoding in encodings.outputs.items() if encoding == STRING)
    return [
        *((name, methodcaller("astype", object)) for name in strings),
        *((name, partial(_as_maps, keys)) for name, keys in encodings.map_keys.items()),
    ]


def _as_maps(keys: Sequence[int | str], scores: Array) -> list[dict[int | str, float]]:
    if len(scores) < _MANY_ROWS:
        return list(map(dict, map(zip, repeat(keys), scores.tolist())))
    # Filled a class at a time, since a list and a zip for each row take longer than trees do.
    maps: list[Any] = [{} for _ in range(len(scores))]
    for key, column in zip(keys, scores.T.tolist(), strict=True):
        for own, score in zip(maps, column, strict=True):
            own[key] = score
    return maps


def _open(model: ModelSource, options: SessionOptions) -> ModelFile:
    if isinstance(model, str | os.PathLike):
        path = os.fspath(model)
        try:
            with Path(path).open("rb") as file:
                content: bytes | Array = file_bytes(file)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise errors.NoSuchFile(f"cannot read {path!r}: {reason}") from None
    elif isinstance(model, bytes | bytearray | memoryview):
        path, content = "<bytes>", bytes(model)
    else:
        raise errors.InvalidArgument(f"a session takes a path or bytes, got {type(model).__name__}")
    if bytes(content[: len(MAGIC)]) == MAGIC:
        return open_file(model)
    passes = options.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
    return converted(Source(content, path, passes, options.free_dimensions))


def _interface_of(file: ModelFile) -> Interface:
    """For a file that `lite opt` made."""
    from lite.format.reader import read_tables, symbolic_sizes

    model = read_tables(file)
    sizes = [size if isinstance(size, int) else str(size) for size in symbolic_sizes(model)]

    def node_arg(index: int, name: str = "") -> NodeArg:
        value = model.values[index]
        return NodeArg.of(name or value.name, value.dtype.numpy, [sizes[at] for at in value.shape])

    outputs = map(node_arg, model.blocks[0].results, model.output_names)
    inputs = map(node_arg, model.inputs)
    return Interface(list(inputs), list(outputs), ModelMetadata(file.metadata()), {})
