"""Options that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import lite
from lite.errors import LiteError

if TYPE_CHECKING:
    from lite.runtime.predictor import Predictor

Item = TypeVar("Item")


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {minimum}, got {text!r}"
            )
        return int(text)

    return whole_number


def _named_shape(text: str) -> tuple[str, tuple[int | None, ...]]:
    name, _, sizes = text.rpartition("=")
    parts = [part.strip() for part in sizes.split(",")] if sizes else []
    if not name or not all(part == "?" or part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"expected NAME=SIZES, such as x=1,3,?,?, got {text!r}")
    return name, tuple(None if part == "?" else int(part) for part in parts)


def add_input_shapes(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument(
        "--input-shape",
        action="append",
        default=[],
        type=_named_shape,
        metavar="NAME=1,3,?,?",
        help=help,
    )


def add_repeats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--warmup", type=at_least(0), default=5, metavar="N", help="untimed runs (5)"
    )
    parser.add_argument(
        "--repeats", type=at_least(1), default=30, metavar="N", help="timed runs (30)"
    )


def by_name(pairs: Iterable[tuple[str, Item]]) -> dict[str, Item]:
    items: dict[str, Item] = {}
    for name, item in pairs:
        if name in items:
            raise LiteError(f"input {name!r} is given twice")
        items[name] = item
    return items


def add_model(parser: argparse.ArgumentParser) -> None:
    """The model, where it runs and its inputs."""
    parser.add_argument("model", metavar="MODEL.lite")
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="an input from a .npy file, or several by name from an .npz file",
    )
    parser.add_argument(
        "--targets", default="host", help="in order of preference, such as cuda,host"
    )
    parser.add_argument("--threads", type=at_least(1), metavar="N", help="threads to run on")


def target_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def load_model(args: argparse.Namespace) -> Predictor:
    return lite.load(args.model, targets=target_list(args.targets), threads=args.threads)
