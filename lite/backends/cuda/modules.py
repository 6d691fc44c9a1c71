"""Compiled source, loaded on a device."""

from __future__ import annotations

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

from lite.backends.backend import usable_cores
from lite.backends.cuda.compiler import compiled
from lite.backends.cuda.device import Device, Resource
from lite.backends.cuda.streams import Stream

Sizes = tuple[int, ...]

# Its threads only wait for nvcc.
_compilers = ThreadPoolExecutor(usable_cores(), "lite-nvcc")
_modules: weakref.WeakValueDictionary[tuple[Device, str], Module] = weakref.WeakValueDictionary()


def module_of(device: Device, source: str) -> Module:
    """Kernels with the same source share a module for as long as any of them lives."""
    module = _modules.get((device, source))
    if module is None:
        module = _modules[device, source] = Module(device, source)
    return module


class Module:
    """Compiles in the background, so that all of a model's kernels compile at once."""

    def __init__(self, device: Device, source: str) -> None:
        self.source = source
        self._device = device
        self._image = _compilers.submit(compiled, source, device.architecture)
        self._loaded: Resource | None = None
        self._lock = threading.Lock()

    def launch(self, name: str, grid: Sizes, block: Sizes, arguments: bytes, on: Stream) -> None:
        with self._device as cuda:
            with self._lock:
                if self._loaded is None:
                    image = self._image.result()
                    self._loaded = Resource(self._device, cuda.module_from_buffer(image))
            # pycuda's public calls take each argument apart, or keep the block size as state.
            self._loaded.raw.get_function(name)._launch_kernel(grid, block, arguments, 0, on.raw)
