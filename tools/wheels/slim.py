"""Makes a wheel of lite-runtime-slim from each wheel of lite-runtime, and puts it beside that.

python -m tools.wheels.slim dist/lite_runtime-*.whl
"""

from __future__ import annotations

import argparse
import io
import re
import tempfile
import zipfile
from pathlib import Path

from wheel.wheelfile import WheelFile

from lite.slim import FULL, LEFT_OUT, SLIM

REQUIREMENTS = ("numpy", "flatbuffers")
# The extras that add a target to run on, or read sound.
_EXTRAS = ("cuda", "speech")
_C_LIBRARY = ("lite.include", "lite.lib")
_NEVER_READ = ("lite.format.lite.fbs", "lite._native.pyi")
# As small files, they would take five times the room of one archive.
_CUDA_SOURCES = "lite/kernels/cuda/sources"


def _is_left_out(member: str) -> bool:
    if member.startswith(f"{_CUDA_SOURCES}/"):
        return True
    module = member.removesuffix(".py").replace("/", ".")
    left_out = *LEFT_OUT, *_C_LIBRARY, *_NEVER_READ
    return any(f"{module}.".startswith(f"{name}.") for name in left_out)


def _zipped(wheel: WheelFile, folder: str) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(wheel.namelist()):
            if name.startswith(folder) and name != folder:
                member = zipfile.ZipInfo(name.removeprefix(folder))
                archive.writestr(member, wheel.read(name), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _is_kept(field: str) -> bool:
    if extra := re.search(r"""(?:^Provides-Extra: |extra == ["'])(\w+)""", field):
        return extra[1].startswith(_EXTRAS)
    required = re.match(r"Requires-Dist: ([\w.-]+)", field)
    return not required or required[1] in REQUIREMENTS


def _metadata(full: str) -> str:
    fields, _, description = full.partition("\n\n")
    kept = "\n".join(filter(_is_kept, fields.splitlines()))
    return f"{kept.replace(f': {FULL}', f': {SLIM}')}\n\n{description}"


def slim_path(full: Path) -> Path:
    old, new = (f"{name.replace('-', '_')}-" for name in (FULL, SLIM))
    if not full.name.startswith(old) or not full.is_file():
        raise SystemExit(f"{full} is not a wheel of {FULL}")
    return full.with_name(full.name.replace(old, new))


def make_slim(full: Path) -> Path:
    slim = slim_path(full)
    with tempfile.TemporaryDirectory(dir=full.parent) as folder:
        partial = Path(folder, slim.name)
        with WheelFile(full) as source, WheelFile(partial, "w") as target:
            target.writestr(f"{_CUDA_SOURCES}.zip", _zipped(source, f"{_CUDA_SOURCES}/"))
            for member in source.infolist():
                name = member.filename
                if member.is_dir() or name == source.record_path or _is_left_out(name):
                    continue
                content = source.read(name)
                if name == f"{source.dist_info_path}/METADATA":
                    content = _metadata(content.decode()).encode()
                member.filename = name.replace(source.dist_info_path, target.dist_info_path)
                target.writestr(member, content)
        return partial.replace(slim)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", nargs="+", type=Path)
    for wheel in parser.parse_args().wheels:
        print(make_slim(wheel))
