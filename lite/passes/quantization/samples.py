"""Sample inputs, from a folder of .npz files or from Python, checked against the model."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from lite.errors import LiteError, unknown_name
from lite.ir.graph import Value
from lite.ir.types import Array

Calibration = str | os.PathLike[str] | Iterable[Mapping[str, Array]]

_DAMAGE = (ValueError, TypeError, EOFError, OverflowError, SyntaxError, TokenError, RuntimeError)


class Sample(NamedTuple):
    """`source` names it in an error."""

    source: str
    feeds: dict[str, Array]


def read_samples(calibration: Calibration, inputs: Sequence[Value]) -> list[Sample]:
    if isinstance(calibration, str | os.PathLike):
        given = _read_folder(Path(calibration))
    elif isinstance(calibration, Iterable) and not isinstance(calibration, Mapping | np.ndarray):
        given = ((f"calibration sample {i}", feeds) for i, feeds in enumerate(calibration))
    else:
        kind = type(calibration).__name__
        raise LiteError(f"calibration takes a folder, or a list of dicts of arrays; got {kind}")
    samples = [Sample(source, _checked(source, feeds, inputs)) for source, feeds in given]
    if not samples:
        raise LiteError("the calibration data is empty: give at least one dict of arrays")
    return samples


def _read_folder(folder: Path) -> Iterator[tuple[str, object]]:
    try:
        listed = [folder] if folder.is_file() else sorted(folder.iterdir())
    except OSError as error:
        raise LiteError(f"calibration folder {str(folder)!r}: {error.strerror}") from error
    # Hidden files include the `._name.npz` that macOS leaves beside each real one.
    paths = [p for p in listed if p.suffix.lower() == ".npz" and not p.name.startswith(".")]
    if not paths:
        raise LiteError(
            f"calibration folder {str(folder)!r} has no .npz files:"
            " save each sample with numpy.savez(path, **inputs)"
        )
    for path in paths:
        source = f"calibration file {str(path)!r}"
        yield source, _read_file(source, path)


def _read_file(source: str, path: Path) -> dict[str, Array]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                name = member.removesuffix(".npy")
                try:
                    with archive.open(member) as file:
                        arrays[name] = npy.read_array(file, allow_pickle=False)
                except (*_DAMAGE, zlib.error, zipfile.BadZipFile) as error:
                    raise LiteError(
                        f"{source}: input {name!r} is not an array of numbers: {error}"
                    ) from error
    except OSError as error:
        raise LiteError(f"{source}: {error.strerror or error}") from error
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        raise LiteError(f"{source} is empty, cut short or not an .npz file") from error
    return arrays


def _checked(source: str, feeds: object, inputs: Sequence[Value]) -> dict[str, Array]:
    """Shapes are left to the first run, whose errors name the input and the axis."""
    names = [value.name for value in inputs]
    listed = ", ".join(map(repr, names)) or "none"
    if not isinstance(feeds, Mapping):
        raise LiteError(f"{source} must be a dict of arrays ({listed}), got {type(feeds).__name__}")
    for name in feeds:
        if name not in names:
            raise LiteError(f"{source}: {unknown_name('input', name, names)}")
    arrays = {}
    for value in inputs:
        where = f"{source}: input {value.name!r}"
        if value.name not in feeds:
            raise LiteError(f"{where} is missing: the model's inputs are {listed}")
        arrays[value.name] = _as_input(where, feeds[value.name], value)
    if arrays and not any(array.size for array in arrays.values()):
        raise LiteError(f"{source}: input {names[0]!r} is empty")
    return arrays


def _as_input(where: str, given: object, value: Value) -> Array:
    """A copy, since a generator may fill one array again and again."""
    try:
        array = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise LiteError(f"{where} is not an array: {error}") from error
    wanted = value.dtype.numpy
    # Integers for floats are refused: they are likely pixels that were never normalised.
    if array.dtype.kind.replace("u", "i") != wanted.kind.replace("u", "i"):
        raise LiteError(f"{where}: dtype must be {wanted}, got {array.dtype}")
    if wanted.kind == "f" and np.isnan(array).any():
        raise LiteError(f"{where} holds NaN")
    with np.errstate(over="ignore"):
        copy = array.astype(wanted, order="C")
    is_kept = np.isinf(copy) == np.isinf(array) if wanted.kind == "f" else copy == array
    if not is_kept.all():
        raise LiteError(f"{where} holds numbers that {wanted} cannot")
    return copy
