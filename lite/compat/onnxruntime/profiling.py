"""The trace that `enable_profiling` asks for, in the layout of onnxruntime's."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from lite.compat.onnxruntime.providers import CPU, CUDA
from lite.files import atomic_write
from lite.ir.types import Array
from lite.runtime.predictor import Predictor

_MAX_EVENTS = 1_000_000


class Trace:
    """Its nodes are Lite's fused ops, laid end to end from the start of their run."""

    def __init__(self, prefix: str) -> None:
        self.start_ns = time.time_ns()
        self._path = f"{prefix}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.json"
        self._events: list[dict[str, Any]] = []

    def microseconds(self) -> float:
        return (time.time_ns() - self.start_ns) / 1e3

    def add(self, category: str, name: str, start: float, length: float, **arguments: str) -> None:
        if len(self._events) < _MAX_EVENTS:
            where = {"pid": os.getpid(), "tid": threading.get_native_id()}
            event = {"cat": category, **where, "dur": length, "ts": start, "ph": "X", "name": name}
            self._events.append(event | {"args": arguments})

    def run(
        self, predictor: Predictor, feeds: Mapping[str, Any], stop: Callable[[], object] | None
    ) -> dict[str, Array]:
        start = at = self.microseconds()
        outputs, ops = predictor.run_profiled(feeds, stop=stop)
        length = self.microseconds() - start
        for op in ops:
            provider = CPU if op.target == "host" else CUDA
            arguments = {"op_name": op.type, "provider": provider, "kernel": op.kernel}
            self.add("Node", f"{op.name}_kernel_time", at, op.seconds * 1e6, **arguments)
            at += op.seconds * 1e6
        self.add("Session", "model_run", start, length)
        return outputs

    def write(self) -> str:
        with atomic_write(self._path) as file:
            file.write(json.dumps(self._events).encode())
        return self._path
