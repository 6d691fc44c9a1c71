"""Current edge networks with seeded weights, which PyTorch exports into the cache on first use.

Those in `HELD_OUT` are never profiled or tuned for, so they show what a new model may expect.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

from tools.models.hub import run_exporter
from tools.models.zoo import Model, cached, image

_PACKAGES = (
    *("torch==2.14.1", "torchvision==0.29.1", "timm==1.0.32", "transformers==5.27.1"),
    *("onnx", "onnxscript", "litert-torch==0.10.0"),
)
_PICTURE = (1, 3, 224, 224)

# The shape of each network's one input.
_PROFILED = {
    "mobilenetv4_conv_small": _PICTURE,
    "efficientnet_b0": _PICTURE,
    "shufflenet_v2": _PICTURE,
    "convnext_atto": _PICTURE,
    "fastvit_t8": (1, 3, 256, 256),
    "mobilevit_xxs": (1, 3, 256, 256),
    "deit_tiny_patch16_224": _PICTURE,
    "tiny_vit_5m_224": _PICTURE,
    "ssdlite": (1, 3, 320, 320),
    "rt_detr": (1, 3, 320, 320),
    "lraspp": (1, 3, 320, 320),
    "imdn": (1, 3, 64, 64),
    "conformer": (1, 200, 160),
    "hifigan": (1, 64, 80),
}
_HELD_OUT = {
    "ghostnetv2_100": _PICTURE,
    "edgenext_xx_small": (1, 3, 256, 256),
    "fasternet_t0": _PICTURE,
    "swiftformer_xs": _PICTURE,
    "yolo": (1, 3, 320, 320),
    "segformer": (1, 3, 256, 256),
    "moonshine": (1, 48000),
    "vocos": (1, 80, 128),
}
_SHAPES = _PROFILED | _HELD_OUT
# Its converter takes neither sizes that depend on the data, nor RT-DETR's powers.
_REFUSED_BY_LITERT = {"ssdlite", "yolo", "rt_detr"}


def run_script(name: str, *arguments: str | Path) -> None:
    """One from this folder, in the environment that has PyTorch and LiteRT's converter."""
    script = Path(__file__).with_name(name)
    run_exporter(script, *arguments, name="edge-exporter", packages=_PACKAGES)


def _export(name: str, path: Path) -> None:
    run_script("edge_export.py", name, path, *map(str, _SHAPES[name]))


EDGE_MODELS = {
    name: Model(name, partial(_export, name), image(*shape)) for name, shape in _SHAPES.items()
}
PROFILED, HELD_OUT = tuple(_PROFILED), tuple(_HELD_OUT)


def as_tflite(source: Path) -> Path:
    """The twin of an edge network's ONNX file, made from the same weights by LiteRT's converter."""
    if source.stem not in _SHAPES or source.stem in _REFUSED_BY_LITERT:
        raise ValueError("it has no TFLite form")
    return cached(source.with_suffix(".tflite"), partial(_export, source.stem))
