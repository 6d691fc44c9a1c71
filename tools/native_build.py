"""Builds and installs the native code with CMake, apart from the checkout's own build."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lite.errors import LiteError

ROOT = Path(__file__).resolve().parents[1]


def build_library(folder: Path, prefix: Path, options: Sequence[str], strip: bool = True) -> None:
    """Configures in `folder` and installs under `prefix`."""
    commands: list[list[str | Path]] = [
        ["-S", ROOT, "-B", folder, "-DCMAKE_INSTALL_LIBDIR:PATH=lib", *options],
        ["--build", folder, "--parallel", str(len(os.sched_getaffinity(0)))],
        ["--install", folder, "--prefix", prefix, *(["--strip"] if strip else [])],
    ]
    for arguments in commands:
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
        if done.returncode:
            raise LiteError(f"the build failed:\n{done.stdout}{done.stderr}")
