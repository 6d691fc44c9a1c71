"""Serves examples/web with a ResNet-18 from the hub: `make web-demo`."""

from __future__ import annotations

import argparse
import json
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download

import lite
from tools.models import zoo
from tools.native_build import ROOT
from tools.web.package import PACKAGE, WORK
from tools.web.server import serving


def _write_labels(path: Path) -> None:
    """ImageNet's, which the ResNet-18's own repository lacks."""
    config = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_text())
    labels = config["id2label"]
    path.write_text(json.dumps([labels[str(index)] for index in range(len(labels))]))


def demo_folders(models: Path) -> dict[str, Path]:
    """What to serve. The classifier and its labels are made in `models` on first use."""
    convert = partial(lite.optimize, zoo.MODELS["resnet18"].path(), quantize="int8-weights")
    zoo.cached(models / "classifier.lite", convert)
    zoo.cached(models / "labels.json", _write_labels)
    return {"": ROOT / "examples" / "web", "lite": PACKAGE / "dist", "models": models}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    port = parser.parse_args().port
    try:
        with serving(demo_folders(WORK / "demo"), port=port) as url, suppress(KeyboardInterrupt):
            print(f"Open {url} in a browser. Ctrl-C stops the server.", flush=True)
            threading.Event().wait()
    except (lite.LiteError, OSError) as error:
        parser.exit(1, f"web-demo: {error}\n")


if __name__ == "__main__":
    main()
