"""Runs a Python program, unmodified, with Lite standing in for onnxruntime."""

from __future__ import annotations

import argparse
import runpy
import sys
from pathlib import Path

from lite.compat.onnxruntime import install


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lite.compat.onnxruntime", description=__doc__)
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


if __name__ == "__main__":
    main()
