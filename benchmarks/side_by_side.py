"""Times one ONNX model in onnxruntime and in the drop-in, by turns, through the same calls."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lite.compat.onnxruntime as drop_in
from tools.onnx_oracle import onnxruntime

Feed = dict[str, Any]


def sessions(path: Path, threads: int = 1) -> list[Any]:
    """onnxruntime's with all its optimizations, and then Lite's."""
    made = []
    for engine in (onnxruntime, drop_in):
        options = engine.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Otherwise its idle workers would spin through the other's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        made.append(engine.InferenceSession(str(path), options, ["CPUExecutionProvider"]))
    return made


def median_seconds(pair: Sequence[Any], feeds: Sequence[Feed], seconds: float) -> list[float]:
    """For each session, the least of five turns' medians. Runs take the feeds in a cycle."""

    def turn(session: Any, inputs: Any) -> float:
        times, end = [], time.perf_counter() + seconds / 10
        while len(times) < 3 or time.perf_counter() < end:
            feed, start = next(inputs), time.perf_counter()
            session.run(None, feed)
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    cycles = [itertools.cycle(feeds) for _ in pair]
    turns = [list(map(turn, pair, cycles)) for _ in range(5)]
    return list(map(min, zip(*turns, strict=True)))
