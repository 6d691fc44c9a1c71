"""Builds the npm package in build/web/package, and packs it into dist/: `make web`."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from lite import __version__
from lite.errors import LiteError
from tools.native_build import LAUNCHER, ROOT
from tools.wheels.toolchain import DIST, HOST, conda_environment

SOURCE, WORK = ROOT / "bindings" / "js", ROOT / "build" / "web"
PACKAGE, TARBALL = WORK / "package", DIST / f"lite-runtime-{__version__}.tgz"
PROGRAMS = SOURCE / "node_modules" / ".bin"
ISAS = "simd128", "relaxed"
# bindings/js/src/abi.ts is written for this release's C library.
_EMSCRIPTEN = "emscripten=4.0.9"
_ENTRY_FILES = "browser", "browser_worker", "node", "node_worker"


def _run(
    *command: str | Path, folder: Path = SOURCE, settings: dict[str, str] | None = None
) -> None:
    environment = os.environ | (settings or {})
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise LiteError(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")


def install_node_modules(folder: Path) -> None:
    """Those of the folder's lock file, unless they are there."""
    if not shutil.which("npm"):
        raise LiteError("the web package needs Node 20 or later, with npm on the PATH")
    installed = folder / "node_modules" / ".package-lock.json"
    locked = (folder / "package-lock.json").stat().st_mtime
    if not installed.exists() or installed.stat().st_mtime < locked:
        _run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", folder=folder)


def _compile_modules(folder: Path, options: Sequence[str]) -> None:
    emscripten = conda_environment("emscripten", HOST, _EMSCRIPTEN)
    # Emscripten's own Python and Node come after the project's. Its compiler is slow to start, so
    # ccache is told not to start it once more for the preprocessor.
    folders = Path(sys.executable).parent, emscripten / "bin", os.environ["PATH"]
    settings = {"PATH": os.pathsep.join(map(str, folders)), "CCACHE_DEPEND": "1"}
    toolchain = f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/wasm32-emscripten.cmake"
    options = [toolchain, f"-DCMAKE_CXX_COMPILER_LAUNCHER={LAUNCHER}", *options]
    _run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options, settings=settings)
    _run("cmake", "--build", folder, settings=settings)


def build_package(folder: Path, package: Path, options: Sequence[str]) -> None:
    """Compiles in `folder`, with CMake's `options`, and writes the package's files in `package`."""
    install_node_modules(SOURCE)
    with FileLock(folder / "build.lock"):
        _compile_modules(folder, options)
        files = package / "dist"
        _run(PROGRAMS / "tsc", "--outDir", files / "types")
        # One file for each entry, since a page would fetch each import only after the last.
        entries = [f"src/{name}.ts" for name in _ENTRY_FILES]
        flags = "--bundle", "--format=esm", "--target=es2022", "--external:node:*"
        _run(PROGRAMS / "esbuild", *entries, *flags, f"--outdir={files}")
        for isa in ISAS:
            shutil.copyfile(folder / f"lite-{isa}.wasm", files / f"lite-{isa}.wasm")
        manifest = json.loads((SOURCE / "package.json").read_text())
        del manifest["devDependencies"], manifest["private"]
        manifest["version"] = __version__
        (package / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
        shutil.copyfile(SOURCE / "README.md", package / "README.md")


def modules_in(package: Path) -> list[Path]:
    return [package / "dist" / f"lite-{isa}.wasm" for isa in ISAS]


def main() -> None:
    try:
        shutil.rmtree(PACKAGE, ignore_errors=True)
        build_package(WORK / "full", PACKAGE, sys.argv[1:])
        DIST.mkdir(exist_ok=True)
        _run("npm", "pack", "--pack-destination", DIST, folder=PACKAGE)
    except (LiteError, OSError) as error:
        sys.exit(f"web: {error}")
    print(f"{TARBALL.relative_to(ROOT)}: {TARBALL.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
