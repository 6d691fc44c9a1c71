"""onnxruntime's exception classes, each of which is a `LiteError` too."""

from __future__ import annotations

from lite.errors import LiteError, ShapeError, UnsupportedError


class Fail(LiteError):
    """A run was stopped."""


class InvalidArgument(LiteError):
    """A run's inputs or names do not fit the model."""


class MissingInput(InvalidArgument, ValueError):
    """onnxruntime raises a plain `ValueError` for this."""


class NoSuchFile(LiteError):
    """A model's file cannot be read."""


class InvalidProtobuf(LiteError):
    """A file is no ONNX model."""


class InvalidGraph(ShapeError):
    """A model's nodes are damaged, or do not fit together."""


class NotImplemented(UnsupportedError):
    """A model uses something that Lite lacks."""


# Lite never raises the rest, but apps catch them.


class DeviceReset(LiteError): ...


class EngineError(LiteError): ...


class EPFail(LiteError): ...


class ModelLoadCanceled(LiteError): ...


class ModelLoaded(LiteError): ...


class ModelRequiresCompilation(LiteError): ...


class NoModel(LiteError): ...


class NotFound(LiteError): ...


class RuntimeException(LiteError): ...
