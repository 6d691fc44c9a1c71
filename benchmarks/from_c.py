"""Times loading and running the zoo from C, beside running it from Python.

Each load is the first in a fresh process, with the file in the page cache. A figure is the least
over all rounds, in milliseconds.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import lite
from lite.cli.report import table
from tools.models import zoo

RUNS = 10


def build_timer(folder: Path) -> Path:
    source, timer = Path(__file__).with_name("stopwatch.c"), folder / "stopwatch"
    flags = subprocess.check_output([sys.executable, "-m", "lite", "--cflags", "--libs"], text=True)
    subprocess.run(["cc", "-O1", source, *shlex.split(flags), "-o", timer], check=True)
    return timer


def encode_inputs(feed: zoo.Feed, names: Sequence[str]) -> bytes:
    """As stopwatch.c reads them."""
    arrays = (feed[name] for name in names)
    return b"".join(np.array([x.ndim, *x.shape], np.int64).tobytes() + x.tobytes() for x in arrays)


def measure(timer: Path, name: str, threads: int, rounds: int) -> list[str]:
    path, feed = timer.with_name(f"{name}.lite"), zoo.MODELS[name].feed()
    lite.optimize(zoo.MODELS[name].path(), path)
    predictor = lite.load(path, threads=threads)
    command = [str(each) for each in (timer, path, threads, RUNS)]
    inputs = encode_inputs(feed, predictor.input_names)
    load = from_c = from_python = float("inf")
    for _ in range(rounds):
        first, *runs = map(float, subprocess.check_output(command, input=inputs).split())
        load, from_c = min(load, first), min(from_c, *runs)
        runs = timeit.repeat(lambda: predictor.run(feed), repeat=RUNS, number=1)
        from_python = min(from_python, *runs)
    times = [f"{1000 * seconds:.3f}" for seconds in (load, from_c, from_python)]
    return [name, *times, f"{from_c / from_python:.2f}", f"{load / from_c:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=zoo.FLOAT_MODELS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    rows = [["model", "load from C", "run from C", "run from Python", "C / Python", "load / run"]]
    with tempfile.TemporaryDirectory() as folder:
        timer = build_timer(Path(folder))
        rows += [measure(timer, name, args.threads, args.rounds) for name in args.models]
    print("\n".join(table(rows)))


if __name__ == "__main__":
    main()
