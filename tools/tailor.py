"""Builds a liblite that holds only the kernels that the given .lite files need."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import lite

ROOT = Path(__file__).resolve().parents[1]


def needed_ops(models: Iterable[Path]) -> list[str]:
    """The op types that need a kernel, in any branch."""
    rows = (row for model in models for row in lite.load(model, threads=1).placement())
    return sorted({row.type for row in rows if row.kernel not in ("view", "executor")})


def build_library(folder: Path, prefix: Path, options: Sequence[str], strip: bool = True) -> Path:
    """Configures in `folder` and installs under `prefix`. Returns the shared library."""
    commands: list[list[str | Path]] = [
        ["-S", ROOT, "-B", folder, "-DCMAKE_INSTALL_LIBDIR:PATH=lib", *options],
        ["--build", folder, "--parallel", str(len(os.sched_getaffinity(0)))],
        ["--install", folder, "--prefix", prefix, *(["--strip"] if strip else [])],
    ]
    for arguments in commands:
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
        if done.returncode:
            raise lite.LiteError(f"the build failed:\n{done.stdout}{done.stderr}")
    return prefix / "lib" / "liblite.so"


def tailor(args: argparse.Namespace) -> None:
    ops = needed_ops(args.models) or ["none"]
    options = [f"-DLITE_OPS={','.join(ops)}", f"-DLITE_ISAS={args.isas}"]
    if args.toolchain:
        options.append(f"-DCMAKE_TOOLCHAIN_FILE={args.toolchain.resolve()}")
    print(f"kernels: {', '.join(ops)}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        library = build_library(args.build_dir or Path(scratch), args.output.resolve(), options)
    print(f"{library}: {library.stat().st_size:,} bytes")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.lite")
    parser.add_argument("-o", "--output", required=True, type=Path, help="where to install it")
    parser.add_argument("--isas", default="", help="such as neon or scalar,avx2 (default: all)")
    parser.add_argument("--toolchain", type=Path, help="a CMake toolchain file")
    parser.add_argument("--build-dir", type=Path, help="keep the objects here, for the next build")
    try:
        tailor(parser.parse_args(argv))
    except (lite.LiteError, OSError) as error:
        sys.exit(f"tailor: {error}")


if __name__ == "__main__":
    main()
