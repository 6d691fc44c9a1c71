"""Builds a pycuda wheel on a machine that has the CUDA toolkit but perhaps no driver.

    python -m tools.build_pycuda [--quick] FOLDER

pycuda ships as source, and its own build looks for the driver's library and for cuRAND.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

REQUIREMENT = "pycuda==2026.1"
_ON_ALL_CORES = '__import__("pybind11.setup_helpers").setup_helpers.ParallelCompile().install()\n'


def toolkit_headers() -> Path:
    """The folder with `cuda.h`. Only nvcc knows it, as the `nvcc` on PATH is often a wrapper."""
    command = ["nvcc", "--dryrun", "-E", "-x", "cu", "/dev/null"]
    steps = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    found = re.search(r'INCLUDES="-I([^"]+)"', steps)
    return Path(found[1] if found else "/usr/include").resolve()


def build_wheel(folder: Path, python: str = sys.executable, *, quick: bool = False) -> None:
    """Installs the build tools into `python`'s environment. A `quick` build is not optimised."""

    def pip(*arguments: str | Path) -> None:
        subprocess.run([python, "-m", "pip", "-q", *arguments], check=True)

    pip("install", "setuptools>=70.1", "numpy", "pybind11")
    alone = "--no-deps", "--no-build-isolation"
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        pip("download", *alone, "-d", work, REQUIREMENT)
        with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
            archive.extractall(work, filter="data")
        source = next(work.glob("pycuda-*/setup.py")).parent
        # Linking needs only the driver's name. Its symbols are found at import.
        link = ["c++", "-shared", "-Wl,-soname,libcuda.so.1", "-x", "c++", "/dev/null"]
        subprocess.run([*link, "-o", work / "libcuda.so"], check=True)
        settings = {
            "CUDA_INC_DIR": [str(toolkit_headers())],
            "CUDA_ENABLE_CURAND": False,
            "CUDADRV_LIB_DIR": [name],
            "CXXFLAGS": ["-O0" if quick else "-O2", "-g0", "-w"],
            "LDFLAGS": ["-s", "-Wl,--no-as-needed", f"-L{name}", "-lcuda"],
        }
        lines = [f"{key} = {value!r}\n" for key, value in settings.items()]
        (source / "siteconf.py").write_text(_ON_ALL_CORES + "".join(lines))
        pip("wheel", *alone, "-w", folder, source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Builds a pycuda wheel without a driver.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="do not optimise it")
    arguments = parser.parse_args()
    build_wheel(arguments.folder, quick=arguments.quick)
