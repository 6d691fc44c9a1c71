"""The parts of onnxruntime that Lite lacks. They can be imported, and say so when they are used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from lite.compat.onnxruntime import errors

_DEVICES = "Lite chooses among its own targets by the session's providers"
_COMPILING = "use `lite opt` to convert a model ahead of time"
_ADAPTERS = "merge the adapter into the model's weights"
_SPARSE = "feed dense arrays"
# The top-level names, and what to do instead.
NAMES = {
    name: advice
    for names, advice in (
        ("AdapterFormat LoraAdapter", _ADAPTERS),
        ("OrtSparseFormat SparseTensor", _SPARSE),
        ("ModelCompiler OrtCompileApiFlags OrtExternalInitializerInfo", _COMPILING),
        ("OrtEpContextData OrtEpContextDataBuffer ModelPackage ModelPackageContext", _COMPILING),
        ("ModelPackageComponentContext ModelPackageOptions ModelPackageWriteMode", _COMPILING),
        ("OrtEpAssignedNode OrtEpAssignedSubgraph OrtEpDevice OrtHardwareDevice", _DEVICES),
        ("OrtHardwareDeviceType OrtExecutionProviderDevicePolicy OrtSyncStream", _DEVICES),
        ("OrtDeviceMemoryType OrtDeviceVendorId OrtMemoryInfoDeviceType get_ep_devices", _DEVICES),
        ("register_execution_provider_library unregister_execution_provider_library", _DEVICES),
        ("set_seed", "a random op is seeded by its `seed` attribute, or else by its name"),
    )
    for name in names.split()
}
# These work on models and not in a run, so they can be done beforehand with onnxruntime itself.
TOOLS = ("datasets", "quantization", "tools", "training", "transformers")


def refuse(what: str, advice: str) -> NoReturn:
    raise errors.NotImplemented(f"Lite's stand-in for onnxruntime has no {what}: {advice}")


def refused(what: str, advice: str = _DEVICES) -> Callable[..., NoReturn]:
    """A method that only refuses."""
    return lambda *arguments, **options: refuse(what, advice)


class Absent(type):
    """A class, so that annotations and `isinstance` work. Its members are absent too."""

    def __call__(cls, *arguments: object, **options: object) -> NoReturn:
        refuse(cls.__name__, cls.__doc__ or "")

    def __getattr__(cls, name: str) -> Absent:
        if name.startswith("_"):
            raise AttributeError(name)
        return absent(f"{cls.__name__}.{name}", cls.__doc__ or "")


def absent(name: str, advice: str) -> Absent:
    return Absent(name, (), {"__doc__": advice})


class Finder:
    """It comes last, so it hears only of what is missing: the tools, and the package's version."""

    def __init__(self, version: str) -> None:
        self._version = version

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        is_tool = package == "onnxruntime" and rest.partition(".")[0] in TOOLS
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if is_tool else None

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind will do."""

    def exec_module(self, module: ModuleType) -> None:
        whole = absent(module.__name__, "run that step with onnxruntime, in a process of its own")
        vars(module)["__getattr__"] = whole.__getattr__

    def find_distributions(self, context: Any) -> Iterator[Any]:
        """Libraries ask `importlib.metadata` whether onnxruntime is installed."""
        from importlib.metadata import Distribution

        metadata = f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {self._version}\n"

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                return metadata if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                return path

        if context.name == "onnxruntime":
            yield StandIn()
