"""Times loading and running the zoo from C, beside running it from Python.

Each load is the first in a fresh process, with the file in the page cache. A figure is the least
over all rounds, in milliseconds.
"""

from __future__ import annotations

import argparse
import shlex
import tempfile
import timeit
from pathlib import Path

import lite
from benchmarks import zoo
from lite.cli.report import table
from tests.capi import jobs
from tests.capi.programs import HERE, compile_program, package_options
from tests.capi.samples import Sample

RUNS = 10


def build_timer(folder: Path) -> Path:
    options = [Path(__file__).with_name("stopwatch.c"), f"-DRUNS={RUNS}"]
    options += ["-Wl,--wrap=lite_run,--wrap=lite_load_file"]
    options += shlex.split(package_options("--cflags", "--libs"))
    return compile_program(HERE / "driver.c", folder, options)


def measure(timer: Path, name: str, threads: int, rounds: int) -> list[str]:
    path, feed = timer.with_name(f"{name}.lite"), zoo.MODELS[name].feed()
    lite.optimize(zoo.MODELS[name].path(), path)
    predictor = lite.load(path, threads=threads)
    sample = Sample(path, [[feed[each] for each in predictor.input_names]], [])
    load = from_c = from_python = float("inf")
    for _ in range(rounds):
        first, *runs = map(float, jobs.start([timer], [sample], threads).stderr.split())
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
