"""Execution providers, as Lite's targets."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from lite.errors import LiteError, TargetUnavailableError
from lite.kernels.registry import open_backend

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

Provider = str | tuple[str, Mapping[str, Any]]
ProviderOptions = dict[str, dict[str, str]]


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    try:
        open_backend("cuda")
    except TargetUnavailableError:
        return [CPU]
    return [CUDA, CPU]


def get_device() -> str:
    return "GPU" if CUDA in get_available_providers() else "CPU"


def usable_providers(
    providers: Sequence[Provider] | None, options: Sequence[Mapping[str, Any]] | None
) -> ProviderOptions:
    """The options of each provider that this machine has, in order. The CPU is always one."""
    providers = [providers] if isinstance(providers, str) else providers or ()
    if options and len(options) != len(providers):
        raise LiteError("providers and provider_options must have the same length")
    usable: ProviderOptions = {}
    for index, provider in enumerate(providers):
        beside = options[index] if options else {}
        name, own = (provider, beside) if isinstance(provider, str) else provider
        if name == CPU or (name == CUDA and CUDA in get_available_providers()):
            usable.setdefault(name, {key: str(value) for key, value in own.items()})
        else:
            warnings.warn(f"provider {name!r} is not available, and is left out", stacklevel=3)
    usable.setdefault(CPU, {})
    return usable


def targets_of(providers: ProviderOptions) -> list[str]:
    return [
        "host" if name == CPU else f"cuda:{options.get('device_id', 0)}"
        for name, options in providers.items()
    ]
