"""Options that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import lite
from lite.cli import shapes
from lite.errors import LiteError, unknown_name
from lite.saved_inputs import only_input

if TYPE_CHECKING:
    from lite._native import ModelFile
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


def add_input_shapes(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument(
        shapes.FLAG,
        action="append",
        default=[],
        type=shapes.named_shape,
        metavar="[NAME=]1,3,?,?",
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
            raise LiteError(
                f"{f'input {name!r}' if name else 'a shape with no name'} is given twice"
            )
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
        help="an input from a .npy file, or several from an .npz file, by name or in order",
    )
    add_targets(parser)


def add_targets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--targets", default="host", help="in order of preference, such as cuda,host"
    )
    add_precision(parser)
    parser.add_argument("--threads", type=at_least(1), metavar="N", help="threads to run on")


def add_entry(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--entry", metavar="NAME", help="the entry point (the model's first)")


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        default="float32",
        metavar="TYPE",
        help="of the first target: float32, or float16 for cuda's tensor cores",
    )


def target_list(text: str) -> list[str]:
    from lite.backends.place import target_label

    return list(dict.fromkeys(map(target_label, text.replace(",", " ").split())))


def places(targets: str, precision: str) -> list[lite.Place]:
    listed = list(map(lite.Place.of, target_list(targets)))
    return [place._replace(precision=precision) for place in listed[:1]] + listed[1:]


def open_model(args: argparse.Namespace) -> ModelFile:
    """The file, at the entry point that was chosen."""
    from lite.runtime.loading import open_file

    file, entry = open_file(args.model), getattr(args, "entry", None)
    if entry is None:
        return file
    if entry not in (names := file.entry_names()):
        raise LiteError(f"--entry: {unknown_name('entry point', entry, names)}")
    return file.entry(names.index(entry))


def input_aliases(predictor: Predictor) -> dict[str, str]:
    """The input that each alias stands for. An input's own name comes before another's alias."""
    names = predictor.input_names
    tensors = map(predictor.get_input, range(len(names)))
    return {x.alias: x.name for x in tensors if x.alias and x.alias not in names}


def load_model(args: argparse.Namespace) -> Predictor:
    """Also gives each `--input` and `--input-shape` its input's own name, which takes the model."""
    from lite.runtime.model import LoadedModel
    from lite.runtime.predictor import Predictor

    targets = places(args.targets, args.precision)
    predictor = Predictor(LoadedModel(open_model(args), targets, args.threads))
    predictor.keep_file_types()
    aliases = input_aliases(predictor)
    for index, option in enumerate(args.input):
        alias, equals, path = option.partition("=")
        if equals and alias in aliases:
            args.input[index] = f"{aliases[alias]}={path}"
    if "input_shape" in args:
        args.input_shape = [
            (aliases.get(name, name) or only_input(predictor.input_names), sizes)
            for name, sizes in args.input_shape
        ]
    return predictor
