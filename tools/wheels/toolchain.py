"""The compilers, C libraries and Pythons that wheels are built with, from conda-forge."""

from __future__ import annotations

import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools.native_build import ROOT

WORK, DIST = ROOT / "build" / "wheels", ROOT / "dist"
GLIBC = 2, 28
HOST = platform.machine()
# Each architecture's conda platform and GCC. The kernels are tuned on GCC 12.
ARCHITECTURES = {"x86_64": ("linux-64", "=12"), "aarch64": ("linux-aarch64", ">=12,<15")}


def conda_environment(name: str, architecture: str, *packages: str) -> Path:
    """The folder of `packages`, which are installed on first use."""
    folder, request = WORK / name, " ".join(packages)
    stamp = folder / ".installed"
    if stamp.exists() and stamp.read_text() == request:
        return folder
    if not shutil.which("micromamba"):
        raise SystemExit(
            f"this build needs micromamba on the PATH, to fetch {request} from conda-forge."
            " It is one program, from the Mamba project. A Python wheel for this machine alone"
            " needs only a compiler: pip wheel --no-deps -w dist ."
        )
    print(f"installing {request} for {architecture}", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    source = (
        "--override-channels",
        "-c",
        "conda-forge",
        "--platform",
        ARCHITECTURES[architecture][0],
    )
    if subprocess.call(["micromamba", "create", "-qy", "-p", folder, *source, *packages]):
        raise SystemExit(f"micromamba could not install {request} for {architecture}")
    stamp.write_text(request)
    return folder


def python_prefix(version: str, architecture: str) -> Path:
    """With the C++ library, which NumPy needs and the toolchain's sysroot lacks."""
    packages = f"python={version}", "libstdcxx"
    return conda_environment(f"python{version}-{architecture}", architecture, *packages)


@dataclass(frozen=True)
class Toolchain:
    """A GCC that runs here, and builds for `architecture` with an old C library."""

    architecture: str
    folder: Path

    @classmethod
    def installed(cls, architecture: str) -> Toolchain:
        target, gcc = ARCHITECTURES[architecture]
        packages = f"gxx_impl_{target}{gcc}", f"sysroot_{target}={GLIBC[0]}.{GLIBC[1]}"
        folder = conda_environment(f"gcc-{architecture}", HOST, *packages)
        # conda-forge's GCC would give everything that it links an RPATH to its own folder.
        for specs in folder.glob("lib/gcc/*/*/specs"):
            text, count = re.subn(r"%\{!static:-rpath [^}]*\}", "", specs.read_text())
            if count:
                specs.write_text(text)
        return cls(architecture, folder)

    @property
    def triplet(self) -> str:
        return f"{self.architecture}-conda-linux-gnu"

    @property
    def compiler(self) -> Path:
        return self.folder / "bin" / f"{self.triplet}-g++"

    @property
    def sysroot(self) -> Path:
        return self.folder / self.triplet / "sysroot"
