"""Sets an op's time against the least that its place could take."""

from __future__ import annotations

from typing import NamedTuple

from lite.backends import Backend
from lite.kernels.measure.costs import Cost

_LARGEST_WORKING_SET = 1 << 27  # Past any cache.


class Efficiency(NamedTuple):
    """The rate on whichever of arithmetic and memory limits the op."""

    rate: float
    unit: str  # GFLOP/s or GB/s.
    share_of_peak: float | None  # None if the backend cannot measure its peak.


def efficiency(cost: Cost, seconds: float, backend: Backend) -> Efficiency:
    seconds = max(seconds, 1e-9)
    # Rounded down to a power of two, so that a few measurements serve a whole model.
    working_set = min(1 << max(cost.bytes.bit_length() - 1, 0), _LARGEST_WORKING_SET)

    def against(amount: int, unit: str, peak: float | None) -> Efficiency:
        return Efficiency(amount / seconds / 1e9, unit, amount / seconds / peak if peak else None)

    moving = against(cost.bytes, "GB/s", backend.peak_bandwidth(working_set))
    if not cost.flops:
        return moving
    computing = against(cost.flops, "GFLOP/s", backend.peak_flops())
    if computing.share_of_peak is None or moving.share_of_peak is None:
        return computing
    return computing if computing.share_of_peak >= moving.share_of_peak else moving
