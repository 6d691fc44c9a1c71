"""`SessionOptions`, `RunOptions` and their enums."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

from lite.compat.onnxruntime.errors import InvalidArgument
from lite.compat.onnxruntime.refusals import refuse, refused

# Marks a free size that is fixed by its denotation, and not by its name.
DENOTATION = "\0"
_INITIALIZERS = "conversion folds the initializers that the model itself has"
_global_threads = 0


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class _Options:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"there is no config entry {key!r}")
        return self._entries[key]


@dataclass(slots=True)
class SessionOptions(_Options):
    """The thread count, optimization level, free sizes and profiling have an effect."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    free_dimensions: dict[str, int] = field(default_factory=dict)

    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.free_dimensions[name] = int(size)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def register_custom_ops_library(self, path: str) -> None:
        refuse(f"custom op libraries, such as {path!r}", "Lite takes custom ops as Python plug-ins")

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self.free_dimensions[DENOTATION + denotation.lower()] = int(size)

    def has_providers(self) -> bool:
        return False

    def _thread_count(self) -> int | None:
        count = self.intra_op_num_threads if self.use_per_session_threads else _global_threads
        return count if count > 0 else None

    add_initializer = refused("add_initializer", _INITIALIZERS)
    add_external_initializers = refused("add_external_initializers", _INITIALIZERS)
    add_external_initializers_from_files_in_memory = refused(
        "add_external_initializers_from_files_in_memory", "keep the data files beside the model"
    )
    add_provider = refused("add_provider")
    add_provider_for_devices = refused("add_provider_for_devices")
    set_provider_selection_policy = refused("set_provider_selection_policy")
    set_provider_selection_policy_delegate = refused("set_provider_selection_policy_delegate")
    set_ep_context_data_read_func = refused("set_ep_context_data_read_func")
    clear_ep_context_data_read_func = refused("clear_ep_context_data_read_func")
    set_load_cancellation_flag = refused("set_load_cancellation_flag", "Ctrl-C stops a conversion")


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Sessions that do not `use_per_session_threads` each get this many."""
    global _global_threads
    _global_threads = intra_op_num_threads


@dataclass(slots=True)
class RunOptions(_Options):
    """`terminate` stops runs from starting, and those that are under way."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)

    add_active_adapter = refused("adapters", "merge the adapter into the model's weights")
