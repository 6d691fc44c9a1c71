"""The targets, and the kernels that each has."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from lite import _native
from lite.backends import Backend, Place
from lite.backends.host import HostBackend
from lite.errors import LiteError
from lite.kernels.base import Kernel, Operand
from lite.plugins import load_plugins

Target = str | Place | Backend
BackendFactory = Callable[[Place, int | None], Backend]
KernelType = TypeVar("KernelType", bound=type[Kernel])

# Importing one of these modules registers the target's backend and kernels.
_BUILT_IN = {"reference": "lite.kernels.reference", "cuda": "lite.kernels.cuda"}

_BACKENDS: dict[str, BackendFactory] = {"host": HostBackend}
_KERNELS: dict[tuple[str, str], list[type[Kernel]]] = {}
_LIBRARIES: dict[str, str] = {}


def register_backend(target: str, factory: BackendFactory = Backend) -> None:
    """`factory(place, threads)` opens it. The default serves kernels that work in host memory."""
    if target in _BACKENDS:
        raise LiteError(f"target {target!r} is already registered")
    _BACKENDS[target] = factory


def register_library(
    target: str, path: str | os.PathLike[str], cache_folder: str | os.PathLike[str] | None = None
) -> None:
    """Registers a shared library that is written against lite_backend.h. It is loaded on first use.

    The backend may keep compiled code in `cache_folder`.
    """
    from lite.backends.library import LibraryBackend

    path, folder = os.path.abspath(path), os.path.abspath(cache_folder) if cache_folder else None
    register_backend(target, partial(LibraryBackend, path, folder))
    _LIBRARIES[target] = path


def _native_op_types(target: str) -> Sequence[str]:
    if target not in _LIBRARIES:
        return _native.host_op_types() if target == "host" else ()
    try:
        return _native.plugin_op_types(os.fsencode(_LIBRARIES[target]))
    except LiteError:  # Opening the target says why.
        return ()


def require_op(op_type: str) -> None:
    from lite.ops import OPS  # Late, since running on native kernels needs no op table.

    if op_type not in OPS:
        raise LiteError(f"there is no op {op_type!r}: the ops are {', '.join(sorted(OPS))}")


def kernel(op_type: str, target: str) -> Callable[[KernelType], KernelType]:
    """Registers a kernel class. Of those that support an op, the last one registered is picked."""
    require_op(op_type)
    if target == "host" and op_type in _native.host_op_types():
        # Or every load would have to search for plug-ins, and C apps would get other results.
        raise LiteError(
            f"host's own {op_type} kernel cannot be replaced: register yours on a target of"
            " its own, with register_backend, and load with targets=[yours, 'host']"
        )

    def register(kernel_type: KernelType) -> KernelType:
        _import_built_in(target)  # First, so that a plug-in's kernel takes the place of ours.
        _KERNELS.setdefault((target, op_type), []).insert(0, kernel_type)
        return kernel_type

    return register


def _import_built_in(target: str) -> None:
    if target in _BUILT_IN:
        importlib.import_module(_BUILT_IN[target])


def target_names() -> list[str]:
    load_plugins()
    return list(dict.fromkeys(["host", *_BUILT_IN, *_BACKENDS]))


def require_target(target: str) -> None:
    _import_built_in(target)
    if target not in _BACKENDS and target not in target_names():
        raise LiteError(f"unknown target {target!r}: the targets are {', '.join(target_names())}")


def open_backend(target: Target, threads: int | None = None) -> Backend:
    """Opens a target on one place. A `Backend` is returned as it is."""
    if isinstance(target, Backend):
        return target
    place = Place.of(target)
    require_target(place.target)
    return _BACKENDS[place.target](place, threads)


def kernels_of(op_type: str, target: str) -> list[type[Kernel]]:
    """In order of preference."""
    _import_built_in(target)
    load_plugins()
    if op_type in _native_op_types(target):
        from lite.kernels.host import NativeKernel

        return [NativeKernel]
    return list(_KERNELS.get((target, op_type), ()))


def pick_kernel(
    op_type: str, place: Place, param: object, inputs: Sequence[Operand], outputs: Sequence[Operand]
) -> type[Kernel] | None:
    candidates = kernels_of(op_type, place.target)
    for precision in dict.fromkeys([place.precision, "float32"]):
        for candidate in candidates:
            if candidate.precision == precision and candidate.supports(param, inputs, outputs):
                return candidate
    return None
