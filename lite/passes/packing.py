"""Packs buffers into an arena. The result is a stacking order, which is valid at any sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lite.ir.plan import Buffer

Order = list[int]
# The bytes of each buffer at one input shape.
Sizes = Sequence[int]

_GOOD_ENOUGH = 1.02
# Bounds the search, in buffers placed, so that a large model converts quickly too.
_EFFORT = 150_000


def stack(buffers: Sequence[Buffer], sizes: Sizes, order: Sequence[int]) -> list[int]:
    """Each buffer's offset, found as the runtime finds it."""
    heights = [0] * (max((buffer.last for buffer in buffers), default=0) + 1)
    offsets = [0] * len(buffers)
    for index in order:
        first, end = buffers[index].first, buffers[index].last + 1
        offsets[index] = max(heights[first:end])
        heights[first:end] = [offsets[index] + sizes[index]] * (end - first)
    return offsets


def height(offsets: Sequence[int], sizes: Sizes) -> int:
    return max((offset + size for offset, size in zip(offsets, sizes, strict=True)), default=0)


def live_bytes(buffers: Sequence[Buffer], sizes: Sizes, steps: int) -> list[int]:
    """For each step, the bytes in use."""
    totals = [0] * steps
    for buffer, size in zip(buffers, sizes, strict=True):
        for step in range(buffer.first, buffer.last + 1):
            totals[step] += size
    return totals


class _Packer:
    def __init__(self, buffers: Sequence[Buffer], samples: Sequence[Sizes]) -> None:
        self.buffers, self.samples = buffers, samples
        self.steps = max(buffer.last for buffer in buffers) + 1
        self.peaks = [max(live_bytes(buffers, sizes, self.steps)) for sizes in samples]
        self.rivals = [
            [
                i
                for i, b in enumerate(buffers)
                if b is not a and max(a.first, b.first) <= min(a.last, b.last)
            ]
            for a in buffers
        ]

    def waste(self, order: Order) -> tuple[float, float]:
        """The arena over the peak of live bytes: at the worst sample, then in total."""
        ratios = [
            height(stack(self.buffers, sizes, order), sizes) / max(peak, 1)
            for sizes, peak in zip(self.samples, self.peaks, strict=True)
        ]
        return max(ratios), sum(ratios)

    def best_fit(self, sizes: Sizes, priority: Order) -> list[int]:
        """Offsets: each buffer in turn takes the smallest gap that holds it, or goes on top."""
        offsets = [-1] * len(sizes)
        for index in priority:
            taken = sorted((offsets[i], sizes[i]) for i in self.rivals[index] if offsets[i] >= 0)
            top, gaps = 0, []
            for offset, size in taken:
                if offset - top >= sizes[index]:
                    gaps.append((offset - top, top))
                top = max(top, offset + size)
            offsets[index] = min(gaps)[1] if gaps else top
        return offsets

    def priorities(self, sizes: Sizes) -> Iterator[Order]:
        indices = range(len(sizes))
        totals = live_bytes(self.buffers, sizes, self.steps)
        lives = [totals[buffer.first : buffer.last + 1] for buffer in self.buffers]
        yield sorted(indices, key=lambda i: -sizes[i])
        yield sorted(indices, key=lambda i: (-max(lives[i]), -sizes[i]))
        yield sorted(indices, key=lambda i: (-len(lives[i]), -sizes[i]))
        yield sorted(indices, key=lambda i: -len(lives[i]) * sizes[i])

    def candidates(self) -> Iterator[Order]:
        """Round by round, the buffers that stuck out above the peak get to choose earlier."""
        searches = [
            (sizes, peak, priority)
            for sizes, peak in zip(self.samples, self.peaks, strict=True)
            for priority in self.priorities(sizes)
        ]
        cost = len(searches) * len(self.buffers) * (len(self.samples) + 1)
        for _ in range(min(max(_EFFORT // cost, 1), len(self.buffers))):
            for sizes, peak, priority in searches:
                offsets = self.best_fit(sizes, priority)
                yield sorted(priority, key=offsets.__getitem__)
                priority.sort(
                    key=[o + s <= peak for o, s in zip(offsets, sizes, strict=True)].__getitem__
                )


def stacking_order(buffers: Sequence[Buffer], samples: Sequence[Sizes]) -> list[Buffer]:
    """The order that wastes least over the sample shapes."""
    packer = _Packer(buffers, samples)
    best = list(range(len(buffers)))
    least = (float("inf"), 0.0)
    for order in packer.candidates():
        if (waste := packer.waste(order)) < least:
            best, least = order, waste
        if least[0] <= _GOOD_ENOUGH:
            break
    return [buffers[index] for index in best]
