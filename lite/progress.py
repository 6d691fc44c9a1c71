"""Signs of life during long work. They show only on a terminal, and leave nothing behind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn, track

Item = TypeVar("Item")

_CONSOLE = Console(stderr=True)  # One for all, so that a bar can show below a spinner.


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    """Draws only between items, so that it disturbs no timing."""
    hidden = not _CONSOLE.is_terminal
    return track(
        items, description, auto_refresh=False, console=_CONSOLE, transient=True, disable=hidden
    )


@contextmanager
def working(description: str) -> Iterator[None]:
    columns = SpinnerColumn("line"), description, TimeElapsedColumn()
    hidden = not _CONSOLE.is_terminal
    with Progress(
        *columns, console=_CONSOLE, transient=True, redirect_stdout=False, disable=hidden
    ) as progress:
        progress.add_task(description)
        yield
