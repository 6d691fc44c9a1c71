"""How the importers word what is wrong with a model's ops."""

from __future__ import annotations

from collections.abc import Mapping

from lite.errors import LiteError, ShapeError


def listing(unsupported: Mapping[str, Mapping[str, None]]) -> str:
    """`unsupported` holds, for each problem, the names of the ops that have it."""
    entries = []
    for problem, names in unsupported.items():
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        entries.append(f"{' '.join(problem.split())} at {next(iter(names))!r}{others}")
    return "; ".join(entries)


def located(error: Exception, noun: str, name: str, kind: str) -> LiteError:
    """`error` with the op that it arose at, unless it names an inner one."""
    message = " ".join(str(error).split())
    if not isinstance(error, LiteError):
        message = f"its inputs or attributes are malformed ({message})"
    if not message.startswith(f"{noun} '"):
        message = f"{noun} {name!r} ({kind}): {message}"
    return ShapeError(message) if isinstance(error, ShapeError) else LiteError(message)
