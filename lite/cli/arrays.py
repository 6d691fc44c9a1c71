"""Reads inputs from .npy files, and writes outputs to an .npz file."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from tokenize import TokenError

from numpy.lib import format as npy

from lite.cli.options import by_name
from lite.errors import LiteError
from lite.files import atomic_write
from lite.ir.types import Array

_MALFORMED = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)


def input_paths(options: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """From NAME=FILE options. Either part may hold an `=`, so the model's names decide."""

    def split(option: str) -> tuple[str, str]:
        fitting = [name for name in names if option.startswith(f"{name}=")]
        if not fitting:
            known = ", ".join(map(repr, names)) or "none"
            raise LiteError(f"--input {option!r}: expected NAME=FILE.npy; the inputs are: {known}")
        name = max(fitting, key=len)
        return name, option[len(name) + 1 :]

    return by_name(map(split, options))


def read_inputs(paths: Mapping[str, str]) -> dict[str, Array]:
    arrays = {}
    for name, path in paths.items():
        try:
            with open(path, "rb") as file:
                arrays[name] = npy.read_array(file, allow_pickle=False)
        except OSError as error:
            raise LiteError(
                f"input {name!r}: cannot read {path!r}: {error.strerror or error}"
            ) from error
        except _MALFORMED as error:
            raise LiteError(
                f"input {name!r}: {path!r} is not a .npy array of numbers: {error}"
            ) from error
    return arrays


def read_archive(path: str) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): npy.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except OSError as error:
        raise LiteError(f"cannot read {path!r}: {error.strerror or error}") from error
    except (*_MALFORMED, zipfile.BadZipFile, zlib.error) as error:
        raise LiteError(f"{path!r} is not an .npz file of numbers: {error}") from error


def write_outputs(path: str, outputs: Mapping[str, Array]) -> None:
    # Not numpy.savez, which takes names as keywords and so cannot store one called "file".
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)
