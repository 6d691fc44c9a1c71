"""LiteRT's Python interpreter on Lite: `from lite.compat.litert import Interpreter`."""

from __future__ import annotations

import sys
from pathlib import Path

from lite.compat.litert import interpreter
from lite.compat.litert.interpreter import (
    Delegate,
    Interpreter,
    InterpreterWithCustomOps,
    OpResolverType,
    SignatureRunner,
    load_delegate,
)
from lite.compat.standing_in import install_as

# The release whose API this follows.
__version__ = "2.4.1"
__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "install",
    "load_delegate",
]


def install() -> None:
    """Makes `ai_edge_litert` and `tflite_runtime` give this package, whoever imports them."""
    packages = dict.fromkeys(("ai_edge_litert", "tflite_runtime"), sys.modules[__name__])
    modules = packages | {f"{name}.interpreter": interpreter for name in packages}
    install_as(modules, Path(__file__).with_name("shims"))
