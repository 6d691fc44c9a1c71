"""Builds and controls layer.c, which watches a Vulkan engine from outside."""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

OUT_OF_DEVICE_MEMORY, INITIALIZATION_FAILED, DEVICE_LOST = -2, -3, -4
PROBE, VALIDATION = "VK_LAYER_LITE_probe", "VK_LAYER_KHRONOS_validation"
_COUNTS: tuple[str, ...] = ("dispatches", "barriers", "copies", "submissions")
_COUNTS += ("subgroup_shaders", "dot_shaders", "cache_bytes")
_SYSTEM_LAYERS = "/usr/share/vulkan/explicit_layer.d"


class Probe:
    def __init__(self, folder: Path) -> None:
        self._folder, library = folder, folder / "libprobe.so"
        source = Path(__file__).with_name("layer.c")
        options = ["-O1", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread"]
        subprocess.run(["cc", *options, str(source), "-o", str(library)], check=True)
        layer = {"name": PROBE, "type": "GLOBAL", "library_path": str(library)}
        layer |= {"api_version": "1.3.0", "implementation_version": "1", "description": "probe"}
        (folder / "probe.json").write_text(
            json.dumps({"file_format_version": "1.1.0", "layer": layer})
        )
        self._library = ctypes.CDLL(str(library))  # The loader then shares this copy.

    def environment(self, *layers: str) -> dict[str, str]:
        """What gives new Vulkan instances these layers, with the first nearest to the app."""
        # Some loaders go by the order in which they find layers, and not by the list's.
        folders = [str(self._folder) if name == PROBE else _SYSTEM_LAYERS for name in layers]
        return {
            "VK_INSTANCE_LAYERS": os.pathsep.join(layers),
            "VK_LAYER_PATH": os.pathsep.join(folders),
            "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        }

    def _set(self, name: str, value: int) -> None:
        ctypes.c_int.in_dll(self._library, f"probe_{name}").value = value

    @contextmanager
    def counting(self) -> Iterator[dict[str, int]]:
        """The dict is filled in as the block ends."""
        numbers = (ctypes.c_uint64 * len(_COUNTS)).in_dll(self._library, "probe_counts")
        before, counts = list(numbers), dict[str, int]()
        yield counts
        counts.update((name, numbers[i] - before[i]) for i, name in enumerate(_COUNTS))

    @contextmanager
    def setting(self, switch: str) -> Iterator[None]:
        """Turns on `is_least` or `drops_barriers`."""
        self._set(switch, 1)
        try:
            yield
        finally:
            self._set(switch, 0)

    @contextmanager
    def failing(self, function: str, result: int, spared_calls: int = 0) -> Iterator[None]:
        name = (ctypes.c_char * 64).in_dll(self._library, "probe_failing")
        self._set("result", result)
        self._set("spared_calls", spared_calls)
        name.value = function.encode()
        try:
            yield
        finally:
            name.value = b""
