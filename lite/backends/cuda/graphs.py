"""CUDA graphs: a stream's launches recorded once, then replayed with one call."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from lite.backends.cuda import driver
from lite.backends.cuda.device import Resource
from lite.backends.cuda.streams import Stream

# In the stricter modes, a capture makes other libraries' allocations fail while it lasts.
_RELAXED = 2


class _Executable:
    """Frees itself when dropped, as pycuda's objects do."""

    def __init__(self, graph: ctypes.c_void_p) -> None:
        self.handle = ctypes.c_void_p()
        driver.call("cuGraphInstantiateWithFlags", ctypes.byref(self.handle), graph, 0)

    def __del__(self) -> None:
        if self.handle:
            driver.call("cuGraphExecDestroy", self.handle)


class Graph(Resource):
    def __init__(self, recorder: Stream, queue_work: Callable[[], None]) -> None:
        """Records what `queue_work` puts on `recorder`, without running it."""
        graph = ctypes.c_void_p()
        with recorder.device, recorder.device.undisturbed():
            driver.call("cuStreamBeginCapture_v2", recorder.handle, _RELAXED)
            try:
                try:
                    queue_work()
                finally:
                    driver.call("cuStreamEndCapture", recorder.handle, ctypes.byref(graph))
                super().__init__(recorder.device, _Executable(graph))
            finally:
                if graph:
                    driver.call("cuGraphDestroy", graph)

    def launch(self, stream: Stream) -> None:
        with self.device:
            driver.call("cuGraphLaunch", self.raw.handle, stream.handle)
