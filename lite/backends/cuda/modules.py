"""Compiled source, loaded on a device."""

from __future__ import annotations

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lite.backends.backend import usable_cores
from lite.backends.cuda.compiler import compiled
from lite.backends.cuda.device import Device, Resource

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

    def function(self, name: str) -> Any:
        """A pycuda function. The device must be current until the caller lets go of it."""
        with self._lock:
            if self._loaded is None:
                image = self._image.result()
                self._loaded = Resource(self._device, self._device.cuda.module_from_buffer(image))
        return self._loaded.raw.get_function(name)
