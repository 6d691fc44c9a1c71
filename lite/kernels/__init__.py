"""Kernels: their life cycle, their registry, and those of each built-in target."""

from lite.kernels.base import Kernel, Operand
from lite.kernels.registry import kernel, open_backend, register_backend, register_library

__all__ = ["Kernel", "Operand", "kernel", "open_backend", "register_backend", "register_library"]
