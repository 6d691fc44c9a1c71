"""What programs and scripts can rely on, as entries that a later version must keep."""

from __future__ import annotations

import argparse
import ast
import importlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import lite
from lite import _native
from lite.cli.main import _parser
from tools.pins import python_surface
from tools.pins.python_surface import Entries

Surface = dict[str, dict[str, Any]]

# An importer rule's `op.b`, and the enum that the docs' shape rules use.
_ALSO_PUBLIC = ("lite.ops.builder.Builder", "lite.ir.types.DType")
# No annotation leads to the class of `predictor.scope`.
_SCOPE = "lite.runtime.scope.Scope"
_VALUE_COUNTS: dict[object, list[object]] = {None: [1], "?": [0, 1], "+": [1, 2], "*": [0, 1, 2]}


def _matches(pattern: str, tree: Path, *globs: str) -> list[Any]:
    paths = sorted(path for each in globs for path in tree.glob(each) if path.is_file())
    return [found for path in paths for found in re.findall(pattern, path.read_text(), re.M)]


def _in_manual(pattern: str, tree: Path) -> list[str]:
    return sorted({*_matches(pattern, tree, "README.md", "docs/*.md", "examples/**/*.py")})


def documented_imports(tree: Path) -> list[str]:
    statement = (
        r"(?:^ *|`)((?:from lite\b[\w.]* import (?:\([^)]*\)|[\w, *]+))|import lite\b[\w. ]*)"
    )
    return sorted({ast.unparse(ast.parse(each)) for each in _in_manual(statement, tree)})


def documented_commands(tree: Path) -> list[str]:
    return _in_manual(r"^ *(lite (?:opt|run|bench|inspect|verify|kernels)\b.*)", tree)


def public_paths(tree: Path) -> list[str]:
    """What packages export, the errors, and all that the docs and examples import or mention."""
    paths = {*_ALSO_PUBLIC, "lite.__version__", "lite.compat.onnxruntime.__version__"}
    for file in tree.glob("lite/**/__init__.py"):
        package = ".".join(file.parent.relative_to(tree).parts)
        if "__all__" in file.read_text():
            names = importlib.import_module(package).__all__
            paths |= {package, *(f"{package}.{name}" for name in names)}
    paths |= {f"lite.errors.{name}" for name in _matches(r"^class (\w+)", tree, "lite/errors.py")}
    paths |= {*_in_manual(r"\blite(?:\.\w+)+", tree)}
    for statement in documented_imports(tree):
        if isinstance(node := ast.parse(statement).body[0], ast.ImportFrom):
            paths |= {f"{node.module}.{each.name}" for each in node.names if each.name != "*"}
    return sorted(paths & dict(python_surface.describe(paths)).keys())


def _python(paths: list[str]) -> Entries:
    described = dict(python_surface.describe(paths))
    yield from described.items()
    present = [path for path in paths if path in described]
    for_apps = [path for path in present if re.match(r"lite\.(\w+$|compat\.)", path)]
    yield from python_surface.describe_results([*for_apps, _SCOPE], present)


def _flags(command: str, parser: argparse.ArgumentParser) -> Entries:
    position = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from _flags(f"{command} {name}", inner)
            continue
        position += not action.option_strings
        for name in action.option_strings or [f"argument {position}"]:
            for count in _VALUE_COUNTS.get(action.nargs, [action.nargs]):
                yield f"{command} {name} takes {count}", True
            yield from ((f"{command} {name} {choice}", True) for choice in action.choices or ())
    yield f"{command} requires", sum(action.required for action in parser._actions)


def quantize_modes() -> list[str]:
    """As the error for an unknown one lists them."""
    try:
        lite.optimize("", "", quantize="?")
    except lite.LiteError as error:
        return re.findall(r"one of (.*);", str(error))[0].split(", ")  # type: ignore[no-any-return]
    return []


def _commands(tree: Path) -> Entries:
    yield from _flags("lite", _parser())
    yield from ((f"lite opt --quantize {mode}", True) for mode in quantize_modes())
    for module in ("tools.tailor", "lite.compat.onnxruntime"):
        command = [sys.executable, "-m", module, "--help"]
        usage = subprocess.run(command, cwd=tree, check=True, capture_output=True, text=True).stdout
        for flag in re.findall(r"(?:^  |, )(--?[a-z][\w-]*)", usage, re.M):
            yield f"python -m {module} {flag}", True


def header_entries(header: str) -> Entries:
    """Parameters' names and the spacing are left out, since no program depends on them."""
    code = re.sub(r"/\*.*?\*/|//[^\n]*", "", header, flags=re.S)
    yield from re.findall(r"^#define (LITE_\w+) (\d+)$", code, re.M)
    code = re.sub(r" ?\* ?", "* ", " ".join(re.sub(r"^#.*", "", code, flags=re.M).split()))
    for body, kind in re.findall(r"typedef enum \w+ \{(.*?)\} (\w+);", code):
        for name, number in re.findall(r"(\w+) = (\d+)", body):
            yield name, f"{kind} {number}"
    # Programs allocate these, so a new field would break them too.
    for body, kind in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", code):
        yield kind, body.strip()
    for result, name, parameters in re.findall(r"LITE_API ([\w* ]+?) (\w+)\((.*?)\);", code):
        yield name, result + re.sub(r" \w+(?=[,)])", "", f"({parameters.strip()})")


def _c_api(tree: Path) -> Entries:
    yield from header_entries((tree / "lite/include/lite.h").read_text())
    command = ["nm", "-D", "--defined-only", str(tree / "lite/lib/liblite.so")]
    for line in subprocess.run(command, check=True, capture_output=True).stdout.splitlines():
        yield f"symbol {line.split()[-1].decode()}", True


def _build(tree: Path) -> Entries:
    cmake, native = ("CMakeLists.txt", "cmake/*.cmake"), ("native/**/*.cc", "native/**/*.h")
    yield from _matches(r'^option\((LITE_\w+) ".*" (\w+)\)', tree, *cmake)
    yield from _matches(r"^set\((LITE_\w+) (\S+) CACHE", tree, *cmake)
    isas = _matches(r"(?:set\(|APPEND )known_isas ([\w ]+)\)", tree, *cmake)
    fast_paths = _matches(r'is_built\(LITE_BUILT_KERNELS, "(\w+)"', tree, *native)
    for kind, names in {
        "LITE_ISAS": " ".join(isas).split(),
        "LITE_KERNELS": [*_native.host_op_types(), *fast_paths],
        "CMake target": _matches(r"^add_library\((lite::\w+)", tree, "lite/lib/cmake/lite/*"),
        "variable": _matches(
            r'(?:getenv|is_set|environ\.get)\("(LITE_\w+)"', tree, "lite/**/*.py", *native
        ),
    }.items():
        yield from ((f"{kind} {name}", True) for name in names)


def describe(tree: Path, paths: list[str]) -> Surface:
    """`tree` is the checkout that `lite` was imported from."""
    sections = {"python": _python(paths), "commands": _commands(tree)}
    sections |= {"c": _c_api(tree), "build": _build(tree)}
    return {name: dict(sorted(dict(entries).items())) for name, entries in sections.items()}


def breaks(released: Mapping[str, Any], today: Mapping[str, Any]) -> Iterator[str]:
    """In one section. True stands for a name that only has to be there."""
    for name, old in released.items():
        new = today.get(name)
        if new is None:
            yield f"{name} is gone"
        elif isinstance(old, list) and isinstance(new, list):
            if not python_surface.accepts_every_call(old, new):
                yield f"{name} took {old}, and now takes {new}"
        elif old is not True and old != new:
            yield f"{name} was {old!r}, and is now {new!r}"


def write(tree: Path, folder: Path) -> None:
    paths = public_paths(tree)
    lists = {"paths": paths, "imports": documented_imports(tree)}
    lists["command lines"] = documented_commands(tree)
    text = json.dumps(lists | describe(tree, paths), indent=1)
    # An entry a line.
    text = re.sub(
        r"\[\n {3}(.*?)\n {2}\]", lambda x: f"[{' '.join(x[1].split())}]", text, flags=re.S
    )
    (folder / "surface.json").write_text(text + "\n")
