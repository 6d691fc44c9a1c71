"""Counts the instructions of one run on an emulated ARM core, beside onnxruntime's.

`make arm-instructions` writes docs/arm.md, unless it is given other models or another CPU.
"""

from __future__ import annotations

import argparse
import importlib.metadata
from pathlib import Path

from benchmarks.arm.emulation import PAGE, WORK, count_lite, count_onnxruntime
from benchmarks.figures import fill
from benchmarks.quantization import PEER, Entry
from benchmarks.tables import table
from tools.models.zoo import FLOAT_MODELS, MODELS, cached
from tools.native_build import ROOT

CPU = "cortex-a76"
CASES = (
    *(f"{name}:float32" for name in ("mobilenet_v2", "resnet18", "minilm")),
    *(f"{name}:int8" for name in ("mobilenet_v2", "resnet18", "minilm_int8")),
)


def measure(name: str, mode: str, cpu: str, reuse: bool) -> list[str]:
    """onnxruntime's count is kept, since it takes a minute and changes only with its release."""
    entry, model = Entry(name, ROOT / "build" / "quantization"), MODELS[name]
    entry.convert(mode, reuse)
    ours = count_lite(entry.files[mode], model.feed(), cpu)

    def count_peer(path: Path) -> None:
        if mode != "float32":
            entry.convert(PEER, reuse)
        source = entry.files.get(PEER, model.path())
        path.write_text(str(count_onnxruntime(source, model.feed(), cpu)))

    version = importlib.metadata.version(PEER)
    theirs = int(cached(WORK / "counts" / f"{name}-{mode}-{cpu}-{version}", count_peer).read_text())
    return [name, mode, f"{ours / 1e6:.1f}", f"{theirs / 1e6:.1f}", f"{ours / theirs:.3f}x"]


def main() -> None:
    known = [f"{name}:float32" for name in FLOAT_MODELS] + [f"{name}:int8" for name in MODELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=known, default=CASES, metavar="NAME:MODE")
    parser.add_argument("--cpu", default=CPU, help="one of QEMU's, such as cortex-a53")
    parser.add_argument("--reuse", action="store_true", help="keep models that are converted")
    options = parser.parse_args()
    cases = [case.split(":") for case in options.models]
    rows = [measure(name, mode, options.cpu, options.reuse) for name, mode in cases]
    text = table(["Model", "Type", "Lite, millions", f"{PEER}, millions", "Ratio"], rows)
    print(text)
    if (options.models, options.cpu) == (CASES, CPU):
        stamp = f"QEMU's `{CPU}`, and {PEER} {importlib.metadata.version(PEER)}."
        fill(ROOT, {"arm-instructions": f"{text}\n\n{stamp}"}, [PAGE])


if __name__ == "__main__":
    main()
