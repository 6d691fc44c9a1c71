"""Compiles CUDA source with nvcc, through a cache on disk."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from lite.errors import LiteError
from lite.files import atomic_write, user_cache

FLAGS = ("-cubin", "-std=c++17")
NO_NVCC = "nvcc is not on PATH. Install the CUDA toolkit, and add its bin folder to PATH"
_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder(architecture: str) -> Path:
    return Path(os.environ.get("LITE_CUDA_CACHE") or user_cache("cuda"), architecture)


def can_provide_code(architecture: str) -> bool:
    """A machine without the toolkit can run on a cache that was filled elsewhere."""
    return bool(shutil.which("nvcc")) or any(cache_folder(architecture).glob("*.bin"))


def compiled(source: str, architecture: str) -> bytes:
    key = hashlib.sha256(f"{FLAGS}\n{source}".encode()).hexdigest()
    path = cache_folder(architecture) / f"{key}.bin"
    with suppress(OSError):
        # The driver takes an image without its length, so a damaged one could crash it.
        entry = path.read_bytes()
        digest, image = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
        if hashlib.sha256(image).digest() == digest:
            return image
    image = run_nvcc(source, architecture)
    with suppress(OSError, LiteError):  # A cache that cannot be written only costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(hashlib.sha256(image).digest() + image)
    return image


def run_nvcc(source: str, architecture: str) -> bytes:
    if not shutil.which("nvcc"):
        raise LiteError(f"a kernel is not in {cache_folder(architecture)}, and {NO_NVCC}")
    with tempfile.TemporaryDirectory(prefix="lite-") as folder:
        Path(folder, "module.cu").write_text(source)
        command = ["nvcc", *FLAGS, f"-arch={architecture}", "-o", "module.cubin", "module.cu"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise LiteError(
                f"nvcc cannot compile a kernel for {architecture} (it must be from CUDA 12 or"
                f" later, and know this GPU):\n{(result.stderr + result.stdout).strip()}"
            )
        return Path(folder, "module.cubin").read_bytes()
