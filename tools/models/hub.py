"""Larger models, exported from their Hugging Face weights into the zoo's cache on first use.

`python -m benchmarks.hub [NAME ...]` prints their paths. The exporter, with torch, gets an
environment of its own in the cache.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tools.models.zoo import CACHE, Feed, Model

Generator = np.random.Generator

_EXPORTER = ("torch==2.13.0", "transformers==4.49.0", "onnx", "onnxscript")


def run_exporter(
    script: Path,
    *arguments: str | Path,
    name: str = "exporter",
    packages: Sequence[str] = _EXPORTER,
) -> None:
    """Runs a script that needs torch, in the environment of this `name`."""
    folder = CACHE / name
    python, installed = folder / "bin" / "python", folder / "_".join(packages)
    if not installed.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(python)]
        subprocess.run([*pip, "install", "-q", "--no-compile", *packages], check=True)
        installed.touch()
    subprocess.run([python, "-W", "ignore", script, *arguments], check=True, stdout=sys.stderr)


def _export(name: str, path: Path) -> None:
    run_exporter(Path(__file__).with_name("hub_export.py"), name, path)


def _floats(rng: Generator, *shape: int) -> NDArray[Any]:
    return rng.standard_normal(shape, np.float32)


def _pixels(rng: Generator, batch: int, height: int = 224, width: int = 224) -> Feed:
    return {"pixel_values": _floats(rng, batch, 3, height, width)}


def _text(rng: Generator, batch: int, length: int) -> Feed:
    """Each row after the first ends in one more token of padding."""
    mask = np.arange(length) < length - np.arange(batch)[:, None]
    ids = rng.integers(1000, 30000, (batch, length))
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}


def _mels(rng: Generator, batch: int) -> Feed:
    return {"input_features": _floats(rng, batch, 80, 3000) / 2}


def _whisper_step(rng: Generator, batch: int, past: int) -> Feed:
    feed = {"input_ids": rng.integers(0, 50000, (batch, 1))}
    lengths = {"key": past, "value": past, "encoder_key": 1500, "encoder_value": 1500}
    for layer in range(4):
        feed |= {f"past.{layer}.{k}": _floats(rng, batch, 6, n, 64) for k, n in lengths.items()}
    return feed


def _gpt_step(rng: Generator, batch: int, length: int, past: int) -> Feed:
    feed = {
        "input_ids": rng.integers(0, 50000, (batch, length)),
        "attention_mask": np.ones((batch, past + length), np.int64),
    }
    for layer in range(6):
        feed |= {f"past.{layer}.{k}": _floats(rng, batch, 12, past, 64) for k in ("key", "value")}
    return feed


_TEXTS = [(1, 128), (1, 1), (3, 37)]
_GPT_STEPS = [(1, 1, 128), (1, 32, 0), (2, 3, 7)]
# What makes a model's inputs, and the sizes that it is checked at. The first is the one timed.
_INPUTS: dict[str, tuple[Callable[..., Feed], list[Any]]] = {
    "vit": (_pixels, [(1,), (2,), (3,)]),
    "detr": (_pixels, [(1, 480, 640), (2, 161, 97), (1, 64, 64)]),
    "resnet50": (_pixels, [(1,), (2, 97, 131), (1, 32, 32)]),
    "distilbert": (_text, _TEXTS),
    "distilbert_dynamo": (_text, _TEXTS),
    "whisper_encoder": (_mels, [(1,), (2,)]),
    "whisper_decoder": (_whisper_step, [(1, 32), (1, 1), (2, 200)]),
    "distilgpt2": (_gpt_step, _GPT_STEPS),
    "distilgpt2_dynamo": (_gpt_step, _GPT_STEPS),
}


def feeds(name: str) -> list[Feed]:
    make, sizes = _INPUTS[name]
    return [make(np.random.default_rng(0), *each) for each in sizes]


def _timed_feed(name: str, rng: Generator) -> Feed:
    make, sizes = _INPUTS[name]
    return make(rng, *sizes[0])


HUB_MODELS = {
    name: Model(name, partial(_export, name), partial(_timed_feed, name)) for name in _INPUTS
}
