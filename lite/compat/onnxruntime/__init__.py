"""onnxruntime's Python API on Lite: `import lite.compat.onnxruntime as ort`."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

import lite
from lite.compat.onnxruntime import refusals
from lite.compat.onnxruntime.binding import IOBinding
from lite.compat.onnxruntime.interface import ModelMetadata, NodeArg
from lite.compat.onnxruntime.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    set_global_thread_pool_sizes,
)
from lite.compat.onnxruntime.providers import get_all_providers, get_available_providers, get_device
from lite.compat.onnxruntime.session import InferenceSession
from lite.compat.onnxruntime.values import (
    OrtAllocatorType,
    OrtArenaCfg,
    OrtDevice,
    OrtMemoryInfo,
    OrtMemType,
    OrtValue,
    copy_tensors,
)
from lite.compat.standing_in import install_as

# The release whose API this follows. Apps compare it against the least that they need.
__version__ = "1.22.0"
__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionIOBinding",
    "SessionOptions",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "has_collective_ops",
    "install",
    "preload_dlls",
    "print_debug_info",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
]

SessionIOBinding = IOBinding
package_name, cuda_version = "onnxruntime", ""
_SUBMODULES = (
    "capi",
    "capi._pybind_state",
    "capi.build_and_package_info",
    "capi.onnxruntime_inference_collection",
    "capi.onnxruntime_pybind11_state",
)
_FINDER: Any = refusals.Finder(__version__)


def install() -> None:
    """Makes `import onnxruntime` give this module, here and in the processes that this starts."""
    modules = {f"onnxruntime.{name}": _submodule(name) for name in _SUBMODULES}
    install_as({"onnxruntime": sys.modules[__name__], **modules}, Path(__file__).with_name("shims"))
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)


def _submodule(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def __getattr__(name: str) -> Any:
    if name == "capi":
        return {each: _submodule(each) for each in _SUBMODULES}[name]
    if name in refusals.NAMES:
        return globals().setdefault(name, refusals.absent(name, refusals.NAMES[name]))
    raise AttributeError(f"Lite's stand-in for onnxruntime has no {name!r}")


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    return f"Lite {lite.__version__}, in place of onnxruntime {__version__}"


def print_debug_info() -> None:
    print(f"{get_build_info()}, with {' and '.join(get_available_providers())}")


def has_collective_ops() -> bool:
    return False


def preload_dlls(*arguments: object, **options: object) -> None:
    """Lite finds CUDA's libraries by itself."""


def create_and_register_allocator(*arguments: object) -> None:
    """Lite plans each session's memory, and shares no allocator."""


def create_and_register_allocator_v2(*arguments: object) -> None:
    """Lite plans each session's memory, and shares no allocator."""


def set_default_logger_callback(callback: object, *arguments: object) -> None:
    """Lite keeps no log."""


def disable_telemetry_events() -> None:
    """Lite has no telemetry."""


def enable_telemetry_events() -> None:
    """Lite has no telemetry."""


def set_default_logger_severity(severity: int) -> None:
    """Lite keeps no log."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Lite keeps no log."""
