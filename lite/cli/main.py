"""Parses the command line, runs a command and prints its report or its error."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import lite
from lite.cli import c_options, shapes
from lite.errors import LiteError
from lite.slim import LEFT_OUT, SlimPackageError, advice, is_slim
from lite.wording import plain

_NAMES = ("opt", "chat", "run", "transcribe", "bench", "inspect", "verify", "kernels", "conform")
_LEFT_OUT = [name for name in _NAMES if f"lite.cli.{name}" in LEFT_OUT] if is_slim() else []
# A command is a module with a docstring for its help, `add_arguments(parser)` and `execute(args)`.
COMMANDS = {name: import_module(f"lite.cli.{name}") for name in _NAMES if name not in _LEFT_OUT}

_EXAMPLES = """examples:
  lite opt model.onnx -o model.lite
  lite run model.lite --input x=x.npy -o outputs.npz
  lite bench --help
"""

_FAILED, _BAD_USAGE, _INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_USAGE, f"{self.prog}: {plain(message)} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="lite",
        description="Converts models to .lite files, and runs them.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"lite {lite.__version__}")
    c_options.add_arguments(parser)
    commands = parser.add_subparsers(dest="command")
    for name, module in COMMANDS.items():
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=examples, formatter_class=layout
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the report as JSON")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    words = shapes.rejoined(sys.argv[1:] if argv is None else argv)
    if words and words[0] in _LEFT_OUT:
        parser.exit(_FAILED, f"lite {words[0]}: {advice('this command')}\n")
    args = parser.parse_args(words)
    if args.c_options:
        if is_slim():
            parser.exit(_FAILED, f"lite: {advice('the C library')}\n")
        print(*args.c_options)
        return 0
    if not args.command:
        parser.error(f"name a command: {', '.join(COMMANDS)}")
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        report = COMMANDS[args.command].execute(args)
        if report is None:  # The command has printed as it went.
            return 0
        text = (
            json.dumps(report.data, indent=2) if args.json else "\n".join(map(plain, report.lines))
        )
        print(text, flush=True)
    except argparse.ArgumentError as error:
        _Parser(prog=f"lite {args.command}").error(str(error))
    except BrokenPipeError:
        # The reader has left. Without this, Python complains when it flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _FAILED
    except SlimPackageError:
        print(f"lite {args.command}: {advice('this command')}", file=sys.stderr)
        return _FAILED
    except (LiteError, OSError, MemoryError) as error:
        print(f"lite {args.command}: {plain(str(error) or 'out of memory')}", file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    return _FAILED if report.failed else 0
