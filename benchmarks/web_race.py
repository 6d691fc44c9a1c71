"""Races Lite against onnxruntime-web and LiteRT.js in Chromium: `make race-web`.

Each turn has a new page with an empty cache. The engines take turns, and each figure is the best of
the rounds.
"""

from __future__ import annotations

import argparse
import base64
import gzip
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser

import lite
from benchmarks.figures import fill
from benchmarks.tables import table
from tools.models import tflite_zoo, zoo
from tools.native_build import ROOT
from tools.web.chromium import chromium
from tools.web.package import ISAS, PACKAGE, install_node_modules
from tools.web.server import serving

_PAGE = Path(__file__).with_name("web")
_MODELS = zoo.MODELS | tflite_zoo.MODELS
_PEERS = {"onnxruntime": "onnxruntime-web", "litert": "LiteRT.js"}
_MODULES = {
    **{f"Lite, `{isa}`": PACKAGE / f"dist/lite-{isa}.wasm" for isa in ISAS},
    "onnxruntime-web": _PAGE / "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
    "LiteRT.js": _PAGE / "node_modules/@litertjs/core/wasm/litert_wasm_internal.wasm",
}
_TOLERANCE = 1e-4
_DOCS = "docs/web.md"


def _error(outputs: list[Any], expected: list[Any]) -> float:
    """The worst output's distance over its length. Engines order them differently."""

    def distance(actual: Any, wanted: Any) -> float:
        size = np.linalg.norm(actual - wanted.ravel()) / (np.linalg.norm(wanted) or 1)
        return np.inf if np.isnan(size) else float(size)

    return max(
        min(
            (distance(each, wanted) for each in outputs if each.size == wanted.size), default=np.inf
        )
        for wanted in expected
    )


@dataclass
class _Heat:
    """One model's race."""

    name: str
    peer: str
    files: dict[str, str]  # Each engine's URL.
    inputs: list[dict[str, Any]]
    expected: list[Any]
    errors: dict[str, float] = field(default_factory=dict)  # Each engine's, from native Lite.
    best: dict[tuple[str, str, int], float] = field(default_factory=dict)

    @classmethod
    def prepared(cls, name: str, folder: Path) -> _Heat:
        source, feed = _MODELS[name].path(), _MODELS[name].feed()
        lite.optimize(source, folder / f"{name}.lite")
        (folder / source.name).symlink_to(source)
        inputs = []
        for number, (key, array) in enumerate(feed.items()):
            array.tofile(folder / f"{name}.{number}")
            file = f"/models/{name}.{number}"
            inputs.append(
                {"name": key, "type": array.dtype.name, "shape": array.shape, "file": file}
            )
        peer = "litert" if source.suffix == ".tflite" else "onnxruntime"
        files = {"lite": f"/models/{name}.lite", peer: f"/models/{source.name}"}
        expected = list(lite.load(folder / f"{name}.lite").run(feed).values())
        return cls(name, peer, files, inputs, expected)

    def lap(self, browser: Browser, url: str, engine: str, threads: int, **settings: Any) -> None:
        job = {"engine": engine, "url": self.files[engine], "inputs": self.inputs, **settings}
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(url)
            page.wait_for_timeout(700)  # For a while, a new window keeps the browser itself busy.
            script = "async job => (await import('./lap.js')).lap(job)"
            result = page.evaluate(script, job | {"threads": threads})
        outputs = [np.frombuffer(base64.b64decode(text), "f") for text in result.pop("outputs")]
        self.errors[engine] = max(_error(outputs, self.expected), self.errors.get(engine, 0))
        for measure, time in result.items():
            key = measure, engine, threads
            self.best[key] = min(time, self.best.get(key, time))


def _times(heats: list[_Heat], measure: str, counts: list[int]) -> str:
    peer, rows, leads = heats[0].peer, [], []
    for heat in heats:
        own, other = ([heat.best[measure, each, n] for n in counts] for each in ("lite", peer))
        leads.append(np.divide(other, own))
        cells = [", ".join(f"{float(f'{ms:.3g}'):g}" for ms in times) for times in (own, other)]
        errors = [f"{heat.errors[each]:.0e}".replace("0e+00", "0") for each in ("lite", peer)]
        rows.append([heat.name, *cells, _leads(leads[-1]), *errors])
    means = [statistics.geometric_mean(column) for column in zip(*leads, strict=True)]
    rows.append(["geometric mean", "", "", _leads(means), "", ""])
    head = ["Model", "Lite", _PEERS[peer], "Lead", "Lite's error", "Peer's error"]
    width = len(head) if measure == "run_ms" else 4
    return table(head[:width], [row[:width] for row in rows])


def _leads(leads: Any) -> str:
    return ", ".join(f"{lead:.2f}x" for lead in leads)


def _sizes() -> str:
    modules = {name: path.read_bytes() for name, path in _MODULES.items()}
    rows = [
        [name, *(f"{len(form) / 1e3:,.0f}" for form in (data, gzip.compress(data)))]
        for name, data in modules.items()
    ]
    return table(["Module", "KB", "Gzipped, KB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=_MODELS, default=list(_MODELS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--isa", choices=ISAS, default="relaxed", help="Lite's")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="how long each turn is timed")
    parser.add_argument("--record", action="store_true", help=f"write the tables into {_DOCS}")
    options = parser.parse_args()
    if options.record and set(options.models) != set(_MODELS):
        parser.error("--record needs every model")
    install_node_modules(_PAGE)
    with tempfile.TemporaryDirectory() as folder:
        heats = [_Heat.prepared(name, Path(folder)) for name in options.models]
        folders = {"": _PAGE, "lite": PACKAGE / "dist", "models": Path(folder)}
        with serving(folders) as url, chromium() as browser:
            print(f"Chromium {browser.version}. Each cell has the threads {options.threads}.")
            for heat in heats * options.rounds:
                for threads in options.threads:
                    for engine in heat.files:
                        heat.lap(
                            browser, url, engine, threads, seconds=options.seconds, isa=options.isa
                        )
    regions = {"modules": _sizes()}
    for measure, title in ("run_ms", "A run"), ("start_ms", "From an empty page to a result"):
        for peer in _PEERS:
            if group := [heat for heat in heats if heat.peer == peer]:
                times = regions[f"{measure}-{peer}"] = _times(group, measure, options.threads)
                print(f"\n{title}, in ms:\n\n{times}")
    print(f"\n{regions['modules']}")
    if options.record:
        fill(ROOT, regions, [_DOCS])
    if wrong := [heat.name for heat in heats if not heat.errors["lite"] <= _TOLERANCE]:
        raise SystemExit(f"Lite is over {_TOLERANCE} away from native Lite on {', '.join(wrong)}")


if __name__ == "__main__":
    main()
