"""Packages read this to tell the CPU build from the CUDA one, which has a `cuda_version`."""

from lite.compat.onnxruntime import __version__, package_name

__all__ = ["__version__", "package_name"]
