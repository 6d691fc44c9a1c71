"""Puts a drop-in in the place of the package that it stands for, for programs left unmodified."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType

from lite.errors import LiteError


def install_as(modules: Mapping[str, ModuleType], shims: Path | None = None) -> None:
    """Makes an import of each name give its module. If one is taken, none is changed.

    `shims` is a folder of modules with those names, through which child processes do the same.
    """
    for name, module in modules.items():
        if sys.modules.get(name, module) is not module:
            raise LiteError(f"{name} is already imported: call install() before anything uses it")
    sys.modules.update(modules)
    if shims is None:
        return
    # multiprocessing and joblib give a worker this path. Other children read the environment.
    folder, inherited = str(shims), os.environ.get("PYTHONPATH", "")
    if folder not in sys.path:
        sys.path.insert(min(len(sys.path), 1), folder)
    if folder not in inherited.split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, inherited]))


def run_program(package: str, description: str, install: Callable[[], None]) -> None:
    """What `python -m package` does."""
    # Imported late, since a program that imports a drop-in itself has no use for them.
    import argparse
    import runpy

    parser = argparse.ArgumentParser(prog=f"python -m {package}", description=description)
    parser.add_argument("-m", action="store_true", help="PROGRAM is a module, not a script")
    parser.add_argument("command", nargs=argparse.PARSER, metavar="PROGRAM")
    args = parser.parse_args()
    program = args.command[0]
    if not args.m and not Path(program).exists():
        parser.error(f"there is no script {program!r}; for a module, put -m before its name")
    install()
    sys.argv = args.command
    if args.m:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(program).resolve().parent)
        runpy.run_path(program, run_name="__main__")
