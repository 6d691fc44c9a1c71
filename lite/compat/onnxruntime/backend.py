"""`onnxruntime.backend`: ONNX's backend API, on a session."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lite.compat.onnxruntime.options import RunOptions, SessionOptions
from lite.compat.onnxruntime.providers import CPU, CUDA, get_device
from lite.compat.onnxruntime.refusals import refuse
from lite.compat.onnxruntime.session import InferenceSession


class BackendRep:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def run(self, inputs: Any, **options: Any) -> list[Any]:
        """`inputs` are in the model's order, or are its only one."""
        arrays = inputs if isinstance(inputs, Sequence) else [inputs]
        names = (arg.name for arg in self._session.get_inputs())
        feeds = dict(zip(names, arrays, strict=False))
        return self._session.run(None, feeds, _with(RunOptions(), options))


def _with(settings: Any, options: dict[str, Any]) -> Any:
    for name in options.keys() & set(dir(settings)):
        setattr(settings, name, options[name])
    return settings


def supports_device(device: str) -> bool:
    return device == "CPU" or (device in ("CUDA", "GPU") and get_device() == "GPU")


def is_compatible(model: Any, device: str | None = None, **options: Any) -> bool:
    return supports_device(device or "CPU")


def prepare(model: Any, device: str | None = None, **options: Any) -> BackendRep:
    if isinstance(model, BackendRep):
        return model
    if isinstance(model, InferenceSession):
        return BackendRep(model)
    if not is_compatible(model, device):
        refuse(f"device {device!r}", "use 'CPU'")
    source = model.SerializeToString() if hasattr(model, "SerializeToString") else model
    providers = [CPU if device in (None, "CPU") else CUDA]
    return BackendRep(InferenceSession(source, _with(SessionOptions(), options), providers))


def run(model: Any, inputs: Any, device: str | None = None, **options: Any) -> list[Any]:
    return prepare(model, device, **options).run(inputs, **options)
