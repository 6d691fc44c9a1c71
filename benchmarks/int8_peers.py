"""The int8 forms of a model for LiteRT and ncnn, which cannot load a quantized ONNX file."""

from __future__ import annotations

import struct
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from benchmarks.engines import ENGINES
from lite.ir.types import Array
from tools.models import edge
from tools.models.zoo import FLOAT_MODELS, Feed

# What the models that come quantized were made from.
_ORIGINALS = {"minilm_int8": "sentence-transformers/all-MiniLM-L6-v2"}

_CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")
# The keys of a layer's outputs, whether it has a bias, and the count of its weights.
_WEIGHT_KEYS = dict.fromkeys(_CONVOLUTIONS, ("0", "5", "6")) | {"InnerProduct": ("0", "1", "2")}
_INT8_TAG, _INT8_KEY = 0x000D4B38, "8"


def for_litert(source: Path, samples: Sequence[Feed], path: Path) -> None:
    """By LiteRT's own converter and quantizer."""
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **{name: [feed[name] for feed in samples] for name in samples[0]})
        edge.run_script("litert_export.py", _ORIGINALS.get(source.stem, source), file.name, path)


@dataclass
class _Layer:
    """A line of an ncnn .param file."""

    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    settings: dict[str, str]

    @classmethod
    def parse(cls, line: str) -> _Layer:
        kind, name, reads, writes, *rest = line.split()
        middle, end = int(reads), int(reads) + int(writes)
        return cls(
            kind, name, rest[:middle], rest[middle:end], dict(x.split("=") for x in rest[end:])
        )

    def line(self) -> str:
        head = f"{self.kind} {self.name} {len(self.inputs)} {len(self.outputs)}"
        settings = (f"{key}={value}" for key, value in self.settings.items())
        return " ".join([head, *self.inputs, *self.outputs, *settings])


def _input_scales(floats: Path, blobs: Sequence[str], samples: Sequence[Feed]) -> dict[str, float]:
    import ncnn

    net, peaks = ncnn.Net(), dict.fromkeys(blobs, 0.0)
    net.opt.num_threads, net.opt.lightmode, net.opt.use_vulkan_compute = 1, False, False
    net.load_param(str(floats.with_suffix(".param")))
    net.load_model(str(floats))
    for feed in samples:
        (image,) = feed.values()
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image[0]))
            for blob in blobs:
                peaks[blob] = max(peaks[blob], np.abs(np.array(extractor.extract(blob)[1])).max())
    return {blob: 127 / peak for blob, peak in peaks.items()}


def _read_floats(file: BinaryIO, count: int) -> Array:
    return np.frombuffer(file.read(4 * count), np.float32)


def _quantize_layer(layer: _Layer, scales: list[float], source: BinaryIO, out: BinaryIO) -> None:
    """`scales` has the input's, and the output's if the layer is to requantize."""
    outputs, has_bias, count = (int(layer.settings.get(key, 0)) for key in _WEIGHT_KEYS[layer.kind])
    weights = _read_floats(source, 1 + count)[1:].reshape(outputs, -1)  # After a tag.
    factors = 127 / np.maximum(np.abs(weights).max(1), 1e-20)
    integers = np.rint(weights * factors[:, None]).astype(np.int8).tobytes()
    out.write(struct.pack("<I", _INT8_TAG) + integers + bytes(-count % 4))
    floats = _read_floats(source, outputs * has_bias), factors, scales
    out.write(np.concatenate(floats).astype(np.float32).tobytes())
    form = 1 if layer.kind == "ConvolutionDepthWise" else 2
    layer.settings[_INT8_KEY] = str(form + 100 * (len(scales) > 1))


def for_ncnn(source: Path, samples: Sequence[Feed], path: Path) -> None:
    """No wheel has ncnn's `ncnn2int8`, so this writes that tool's format, from pnnx's floats.

    A convolution that feeds another directly requantizes, and so stays in int8.
    """
    if source.stem not in FLOAT_MODELS:
        raise ValueError("only convolutional models are quantized for it here")
    with tempfile.TemporaryDirectory() as folder:
        floats = ENGINES["ncnn"].convert(source, samples[0], Path(folder))
        magic, counts, *lines = floats.with_suffix(".param").read_text().splitlines()
        layers = list(map(_Layer.parse, lines))
        weighted = [layer for layer in layers if layer.kind in _WEIGHT_KEYS]
        scales = _input_scales(floats, [layer.inputs[0] for layer in weighted], samples)
        convolved = {layer.inputs[0] for layer in weighted if layer.kind in _CONVOLUTIONS}
        with floats.open("rb") as given, path.open("wb") as out:
            for layer in weighted:
                blobs = [layer.inputs[0], *convolved.intersection(layer.outputs)]
                _quantize_layer(layer, [scales[blob] for blob in blobs], given, out)
            if given.read():
                raise ValueError("it has weights in a kind of layer that is not quantized here")
    path.with_suffix(".param").write_text("\n".join([magic, counts, *map(_Layer.line, layers), ""]))
