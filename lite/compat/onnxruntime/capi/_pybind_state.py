"""The name by which onnxruntime itself imports its native module."""

from lite.compat.onnxruntime.capi.onnxruntime_pybind11_state import __all__ as __all__
from lite.compat.onnxruntime.capi.onnxruntime_pybind11_state import __getattr__ as __getattr__
