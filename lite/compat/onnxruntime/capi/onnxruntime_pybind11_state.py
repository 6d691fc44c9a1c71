"""onnxruntime's native module, where its exception classes are."""

from typing import Any

from lite.compat import onnxruntime
from lite.compat.onnxruntime import errors

__all__ = [
    *(name for name, item in vars(errors).items() if isinstance(item, type)),
    *onnxruntime.__all__,
]


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(errors if hasattr(errors, name) else onnxruntime, name)
