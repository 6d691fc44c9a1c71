"""Streams and events."""

from __future__ import annotations

from typing import Any

from lite.backends.cuda.device import Device, Resource

_NON_BLOCKING = 1  # The stream does not wait for the default stream, nor hold it up.


class Stream(Resource):
    """A new stream, or a wrapper for `raw`, a `pycuda.driver.Stream` of the primary context."""

    def __init__(self, device: Device, raw: Any = None) -> None:
        with device as cuda:
            super().__init__(device, raw or cuda.Stream(_NON_BLOCKING))
        self.handle: int = self.raw.handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def record(self, *, timed: bool = False) -> Event:
        """An event that happens when the work queued so far is done."""
        event = Event(self.device, timed)
        with self.device:
            event.raw.record(self.raw)
        return event

    def wait_for(self, event: Event) -> None:
        """Work that is queued from now on starts after the event."""
        with self.device:
            self.raw.wait_for_event(event.raw)

    def synchronize(self) -> None:
        with self.device:
            self.raw.synchronize()


class Event(Resource):
    def __init__(self, device: Device, timed: bool = False) -> None:
        with device as cuda:
            super().__init__(device, cuda.Event(0 if timed else cuda.event_flags.DISABLE_TIMING))

    def synchronize(self) -> None:
        with self.device:
            self.raw.synchronize()

    def seconds_since(self, start: Event) -> float:
        """Waits for this event. Both must be timed."""
        with self.device:
            self.raw.synchronize()
            return float(self.raw.time_since(start.raw)) / 1000
