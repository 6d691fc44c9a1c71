"""What lite-runtime-slim leaves out, and what it says to those who ask for that."""

from __future__ import annotations

import importlib
import os
from typing import Any, NoReturn

from lite.errors import LiteError

FULL, SLIM = "lite-runtime", "lite-runtime-slim"
# The converter, and what only it or its commands use. The slim wheel holds every other module.
LEFT_OUT = (
    "lite.cli.conform",
    "lite.cli.kernels",
    "lite.cli.opt",
    "lite.cli.paddle_flags",
    "lite.cli.quantizing",
    "lite.cli.verify",
    "lite.compat.cache",
    "lite.compat.litert",
    "lite.compat.onnxruntime",
    "lite.compat.paddlelite.op_lists",
    "lite.compat.standing_in",
    "lite.convert",
    "lite.destination",
    "lite.format.caches",
    "lite.format.shape_program",
    "lite.format.writer",
    "lite.importers",
    "lite.kernels.measure.op_workloads",
    "lite.kernels.measure.timing",
    "lite.ops.builder",
    "lite.ops.sparse_packing",
    "lite.ops.winograd",
    "lite.passes",
    "lite.progress",
    "lite.verification",
)


class SlimPackageError(LiteError, ImportError):
    """Something was asked of lite-runtime-slim that only lite-runtime has."""


def advice(what: str) -> str:
    return (
        f"{what} needs the full package, {FULL}. The two share their files, so first run"
        f" `pip uninstall {SLIM}`, and then `pip install` the full wheel"
        " (lite_runtime-*.whl) or the folder of a clone"
    )


def refuse(what: str) -> NoReturn:
    raise SlimPackageError(advice(what))


def is_slim() -> bool:
    """It goes by the files, since pip lets either package be installed over the other."""
    return not os.path.isdir(os.path.join(os.path.dirname(__file__), "passes"))


def extra_command(extra: str) -> str:
    """The command that adds an extra to whichever package this is."""
    return f"pip install '{SLIM if is_slim() else FULL}[{extra}]'"


def import_extra(module: str, extra: str, need: str) -> Any:
    """Imports a module that an extra installs. `need` starts the error if it is missing."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LiteError(f"{need}. Run: {extra_command(extra)}") from error


class LeftOutModules:
    """A finder that comes last, so it hears only of modules that are absent."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in LEFT_OUT:
            refuse(name)
