"""This machine's peak rates, measured with loops that do nothing else."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from lite import _native

_ATTEMPTS = 25  # Many short ones, so that some escape being interrupted.


def _best_rate(threads: int, loop: Callable[[int], float]) -> float:
    """`loop(thread)` runs on every thread at once, and returns how much it did."""
    barrier = threading.Barrier(threads)

    def lap(thread: int) -> tuple[float, float, float]:
        barrier.wait()
        return time.perf_counter(), loop(thread), time.perf_counter()

    def attempt() -> float:
        starts, done, ends = zip(*pool.map(lap, range(threads)), strict=True)
        return float(sum(done) / (max(ends) - min(starts)))

    with ThreadPoolExecutor(threads) as pool:
        return max(attempt() for _ in range(_ATTEMPTS))


@cache
def peak_flops(threads: int, isa: str) -> float:
    return _best_rate(threads, lambda _: _native.run_peak_loop(isa, 300_000))


@cache
def peak_bandwidth(threads: int, working_set: int) -> float:
    """The better of copying and of only reading."""
    share = max(working_set // threads, 4096)
    rounds = max(1, (64 << 20) // share)
    blocks = [_native.allocate_host(share) for _ in range(threads)]
    for block in blocks:
        ctypes.memset(block.address, 0, share)
    return max(
        _best_rate(threads, lambda thread: _native.run_copy_loop(blocks[thread], rounds)),
        _best_rate(threads, lambda thread: _native.run_read_loop(blocks[thread], rounds)),
    )
