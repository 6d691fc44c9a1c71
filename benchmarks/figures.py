"""Measures every figure in the docs, and writes it there: `make figures`.

A section's tables replace its marked regions in docs/performance.md and README.md as soon as it
finishes. A section that fails keeps its old figures, and the others still run. Use an idle machine.
"""

from __future__ import annotations

import argparse
import datetime
import importlib.metadata
import json
import multiprocessing
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import lite
from benchmarks import edge_race, from_c, quantization
from benchmarks.engines import TITLES
from benchmarks.race import lead
from benchmarks.tables import digits, table
from lite import _native
from tools import tailor
from tools.models import large, zoo
from tools.models.edge import HELD_OUT, PROFILED
from tools.native_build import ROOT, build_library

PAGES = ("README.md", "docs/performance.md")
Regions = dict[str, str]  # Markdown, by the name of the region that it fills.

_ENGINES = {name: title for name, title in TITLES.items() if name != "litert"}
_HEADLINES = (
    ("A run, on one thread", "1", "run_ms", "as fast"),
    ("A run, on two threads", "2", "run_ms", "as fast"),
    ("Load and first run, on one thread", "1", "start_ms", "as fast"),
    ("Peak memory added, on one thread", "1", "memory_mb", "smaller"),
)
_QUANTIZED = ("ppocr_rec", "resnet18", "minilm", "mobilenet_v2")  # The slowest starts first.
_AGAINST_PEER = ("mobilenet_v2", "resnet18", "minilm_int8")
_CONVERSIONS = {
    "float32 GEMMs": ("gemms", ""),
    "float32 convolutions": ("convs", ""),
    "float32 GEMMs, to `int8-weights`": ("gemms", "int8-weights"),
    "A model that comes as int8": ("quantized", ""),
}
_LARGER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_GENERATION_PYTHON = ROOT / "build" / "generation-venv" / "bin" / "python"
_TOOLCHAIN = ROOT / "cmake" / "aarch64-linux-gnu.cmake"


@dataclass(frozen=True)
class Run:
    """`pages` is the tree that gets the figures, and `scratch` is removed afterwards."""

    pages: Path
    scratch: Path
    quick: bool


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def race_tables(results: dict[str, dict[str, dict[str, dict[str, float]]]]) -> Regions:
    """`results` is the race's JSON: by thread count, model, engine and measure."""

    def leads(threads: str, measure: str) -> list[float]:
        return [lead(row, measure) for row in results[threads].values()]

    def mean(threads: str, measure: str) -> float:
        return statistics.geometric_mean(leads(threads, measure))

    def times(model: str, engine: str) -> str:
        rows = (results[threads][model] for threads in "12")
        return ", ".join(digits(row[engine]["run_ms"]) for row in rows if engine in row)

    runs, starts = [], []
    for model, row in results["1"].items():
        both = ", ".join(f"{lead(results[threads][model], 'run_ms'):.2f}x" for threads in "12")
        runs.append([model, *(times(model, engine) for engine in _ENGINES), both])
        starts.append([model])
        for measure in ("start_ms", "memory_mb"):
            starts[-1] += [digits(row["lite"][measure]), f"{lead(row, measure):.1f}x"]
    means = ", ".join(f"{mean(threads, 'run_ms'):.2f}x" for threads in "12")
    runs.append(["geometric mean", *[""] * len(_ENGINES), means])
    headlines = [
        [title, f"{mean(threads, measure):.1f}x {words}", f"{min(leads(threads, measure)):.2f}x"]
        for title, threads, measure, words in _HEADLINES
    ]
    return {
        "headline": table(["Measure", "Geometric mean", "Least"], headlines),
        "race": table(["Model", *_ENGINES.values(), "Lead"], runs),
        "start": table(["Model", "Load and first run, ms", "Lead", "Memory, MB", "Lead"], starts),
    }


def race(run: Run) -> Regions:
    """The same command as `make race`, which also prints its own tables."""
    results, chart = run.pages / "build" / "race.json", run.pages / "docs" / "race.svg"
    command = [sys.executable, "-m", "benchmarks.race", "--json", results, "--chart", chart]
    brief = ["--models", "ppocr_cls", "silero_vad", "--rounds", "1", "--seconds", "0.05"]
    subprocess.run([*map(str, command), *brief * run.quick], cwd=ROOT, check=True)
    return race_tables(json.loads(results.read_text()))


def edge(run: Run) -> Regions:
    groups = {"profiled": PROFILED, "held-out": HELD_OUT}
    if run.quick:
        return {name: edge_race.race(group[:1], 1, 0.02) for name, group in groups.items()}
    return {name: edge_race.race(group) for name, group in groups.items()}


def tflite(run: Run) -> Regions:
    from benchmarks import tflite_race  # Late: only this needs LiteRT.

    return {"tflite": tflite_race.race(rounds=1, seconds=0.02) if run.quick else tflite_race.race()}


def _oracle_output(module: str, *arguments: str) -> str:
    """What a race prints whose peers have an environment of their own."""
    subprocess.run(["make", "generation-peers"], cwd=ROOT, check=True)
    command = [str(_GENERATION_PYTHON), "-m", f"benchmarks.{module}", *arguments]
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def language(run: Run) -> Regions:
    brief = ["--modes", "int4", "--rounds", "1"] * run.quick
    return {"language": _oracle_output("llm_race", *brief)}


def larger_language(run: Run) -> Regions:
    modes = ["int4"] if run.quick else ["int4", "int8-dynamic"]
    options = "--model", _LARGER_MODEL, "--modes", *modes, "--rounds", "1" if run.quick else "2"
    return {"larger-language": _oracle_output("llm_race", *options)}


def speech(run: Run) -> Regions:
    return {"speech": _oracle_output("speech_race", *["--rounds", "1"] * run.quick)}


def _modes(model: str) -> list[str]:
    own = quantization.MODES if model in zoo.FLOAT_MODELS else ["int8"]
    return [*own, *[quantization.PEER] * (model in _AGAINST_PEER)]


def _quantize_and_score(run: Run, model: str) -> tuple[dict[str, Path], dict[str, str]]:
    """A model's file and accuracy in each of Lite's modes. Nothing here is timed."""
    entry = quantization.Entry(model, run.scratch)
    if task := entry.task:  # Half of the samples and crops of `make quantization`, to save time.
        samples, crops = (1, 8) if run.quick else (32, 200)
        feeds = task.feeds[:crops] if model == "resnet18" else task.feeds
        entry.task = replace(task, calibration=task.calibration[:samples], feeds=feeds)
    for mode in _modes(model):
        entry.convert(mode, reuse=False)
    files = dict(entry.files)
    entry.files.pop(quantization.PEER, None)
    return files, entry.scores()


def quantized(run: Run) -> Regions:
    models = ["resnet18", "minilm_int8"] if run.quick else [*_QUANTIZED, "minilm_int8"]
    with (
        # Each core takes a model of its own.
        mock.patch.dict(os.environ, LITE_CORES="1", OPENBLAS_NUM_THREADS="1"),
        ProcessPoolExecutor(_cores(), multiprocessing.get_context("spawn")) as pool,
    ):
        prepared = list(pool.map(partial(_quantize_and_score, run), models))
    columns, against_peer = {}, []
    for model, (files, scores) in zip(models, prepared, strict=True):
        entry = quantization.Entry(model, run.scratch)
        entry.files = files
        times = entry.times(2 if run.quick else 25)
        if quantization.PEER in times:
            ratio = np.median(times[quantization.PEER] / times["int8"])
            against_peer.append([model, digits(np.median(times["int8"])), f"{ratio:.2f}x"])
        if model not in zoo.FLOAT_MODELS:
            continue
        megabytes = files["float32"].stat().st_size / 1e6
        cells = {"float32": [f"{megabytes:.1f} MB", f"{digits(np.median(times['float32']))} ms"]}
        for mode in quantization.MODES[1:]:
            speed = np.median(times["float32"] / times[mode])
            cells[mode] = [f"{files[mode].stat().st_size / 1e6 / megabytes:.3f}x", f"{speed:.2f}x"]
        for mode, score in scores.items():
            cells[mode].append(score)
        columns[model] = [", ".join(cell) for cell in cells.values()]
    rows = zip((f"`{mode}`" for mode in quantization.MODES), *columns.values(), strict=True)
    return {
        "quantization": table(["Mode", *columns], rows),
        "int8": table(["Model", "Lite's int8, ms", "Lead over onnxruntime's"], against_peer),
    }


def calls(run: Run) -> Regions:
    timer = from_c.build_timer(run.scratch)
    models = ["silero_vad"] if run.quick else ["mobilenet_v2", "ppocr_cls", "minilm"]
    measured = (from_c.measure(timer, model, 1, 1 if run.quick else 10) for model in models)
    rows = [[model, *(digits(float(ms)) for ms in times[:3])] for model, *times in measured]
    return {"calls": table(["Model", "Load from C", "Run from C", "Run from Python"], rows)}


def pictures(run: Run) -> Regions:
    from benchmarks.pictures import measure_all, vector_isas  # Late: only this needs OpenCV.

    isas, rows = vector_isas(), []
    for kind, results in measure_all(2 if run.quick else 25).items():
        usual = results[(1280, 720), 320]
        rows.append([kind, digits(usual[isas[0]]), digits(usual["ncnn"])])
        for isa in isas:
            leads = [ms["ncnn"] / ms[isa] for ms in results.values()]
            rows[-1].append(f"{statistics.geometric_mean(leads):.1f}x ({min(leads):.1f}x)")
    head = ["Frame", "1280x720 to 320, ms", "ncnn's, ms", *(f"Lead with `{isa}`" for isa in isas)]
    return {"pictures": table(head, rows)}


def conversion(run: Run) -> Regions:
    def peak(case: str, mode: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            source = large.CASES[case](Path(folder), (5 if run.quick else 300) * 10**6)
            found = large.measure(source, mode)
        return f"{found.peak / found.source:.2f}x"

    with ThreadPoolExecutor(_cores()) as pool:
        peaks = pool.map(lambda each: peak(*each), _CONVERSIONS.values())
        rows = list(zip(_CONVERSIONS, peaks, strict=True))
    return {"conversion": table(["Source", "Peak memory over its size"], rows)}


def library(run: Run) -> Regions:
    """The aarch64 builds are kept where the tests keep theirs, so `make test` leaves them warm."""
    native, model = run.scratch / "liblite.so", run.scratch / "mobilenet_v2.lite"
    subprocess.run(["strip", "-o", native, ROOT / "lite/lib/liblite.so"], check=True)
    full, tailored = run.scratch / "full", run.scratch / "tailored"
    build_library(ROOT / "build/aarch64", full, [f"-DCMAKE_TOOLCHAIN_FILE={_TOOLCHAIN}"])
    lite.optimize(zoo.MODELS["mobilenet_v2"].path(), model)
    options = ["--isas", "neon", "--toolchain", _TOOLCHAIN, "--build-dir", ROOT / "build/tailored"]
    tailor.main([str(each) for each in (model, "-o", tailored, *options)])
    libraries = {
        f"Full, {platform.machine()}": native,
        "Full, aarch64": full / "lib/liblite.so",
        "Tailored to mobilenet_v2, aarch64, `neon` only": tailored / "lib/liblite.so",
    }
    rows = [[name, f"{path.stat().st_size / 1e3:,.0f}"] for name, path in libraries.items()]
    return {"library": table(["Library", "KB"], rows)}


SECTIONS: dict[str, Callable[[Run], Regions]] = {
    "race": race,
    "edge": edge,
    "tflite": tflite,
    "language": language,
    "larger-language": larger_language,
    "speech": speech,
    "quantization": quantized,
    "calls": calls,
    "pictures": pictures,
    "conversion": conversion,
    "library": library,
}


def _cpu() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M))
    name: str = fields.get("model name", platform.machine())
    # A virtual machine often hides the generation from the name.
    if "cpu family" in fields:
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    flags = " ".join(fields.values()).split()
    wanted = "avx2", "avx512f", "avx512_vnni", "avx512_bf16", "avx_vnni", "asimddp", "i8mm", "bf16"
    features = " ".join(flag for flag in wanted if flag in flags)
    return f"{name}, {_native.usable_cores()} cores, `{features}`"


def _versions() -> str:
    packages = ", ".join(
        f"{title} {lite.__version__ if name == 'lite' else importlib.metadata.version(name)}"
        for name, title in _ENGINES.items()
    )
    compiler = subprocess.check_output(["c++", "--version"], text=True).splitlines()[0]
    return (
        f"The versions are {packages},\nLiteRT {importlib.metadata.version('ai-edge-litert')},"
        f" Python {platform.python_version()} and {compiler}."
    )


def fill(tree: Path, regions: Regions, pages: Sequence[str] = PAGES) -> None:
    """Replaces what lies between `<!-- figures: NAME -->` and `<!-- end -->` in the pages."""
    texts = {page: (tree / page).read_text() for page in pages}
    for name, content in regions.items():
        start = f"<!-- figures: {name} -->\n"
        holders = [page for page, text in texts.items() if start in text]
        if not holders:
            raise ValueError(f"none of {', '.join(pages)} has the region {name!r}")
        for page in holders:
            before, _, rest = texts[page].partition(start)
            texts[page] = f"{before}{start}{content}\n{rest[rest.index('<!-- end -->') :]}"
    for page, text in texts.items():
        (tree / page).write_text(text)


def _rehearsal_tree() -> Path:
    tree = ROOT / "build" / "figures"
    (tree / "docs").mkdir(parents=True, exist_ok=True)
    for page in PAGES:
        shutil.copyfile(ROOT / page, tree / page)
    return tree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument(
        "--quick", action="store_true", help="rehearse, on copies of the pages in build/figures"
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}: choose from {', '.join(SECTIONS)}")
    pages, failed = _rehearsal_tree() if options.quick else ROOT, []
    (pages / "build").mkdir(exist_ok=True)
    # Each table says where it was measured, so a section that is run alone cannot mislead.
    stamp, versions = f"{_cpu()}, {datetime.date.today()}.", _versions()
    for name in options.sections or SECTIONS:
        start = time.monotonic()
        try:
            with tempfile.TemporaryDirectory() as scratch:
                regions = SECTIONS[name](Run(pages, Path(scratch), options.quick))
            print(*regions.values(), sep="\n\n")
            stamped = {region: f"{text}\n\n{stamp}" for region, text in regions.items()}
            fill(pages, stamped | {"versions": versions})
        except (Exception, SystemExit):
            traceback.print_exc()
            failed.append(name)
        print(f"{name}: {time.monotonic() - start:.0f} s\n", flush=True)
    if failed:
        sys.exit(f"these sections failed, and keep their old figures: {' '.join(failed)}")


if __name__ == "__main__":
    main()
