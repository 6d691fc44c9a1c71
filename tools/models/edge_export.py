"""Exports an edge network as a user would: `python edge_export.py NAME PATH SIZE...`.

PATH ends in .onnx or .tflite. `tools.models.edge` runs this in an environment that has torch.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import Any

import edge_networks
import torch
import torchvision
from torch import nn

# torch.export cannot follow torchvision's post-processing, whose sizes depend on the data.
_TRACED = {"ssdlite", "yolo"}
_DETECTORS = {"rt_detr", "yolo"}


class _Outputs(nn.Module):
    """A network, and the tensors that `pick` takes from its result."""

    def __init__(self, network: nn.Module, pick: Callable[[Any], Any]) -> None:
        super().__init__()
        self.network, self.pick = network, pick

    def forward(self, x: torch.Tensor) -> Any:
        return self.pick(self.network(x))


def _of_transformers(name: str) -> nn.Module | None:
    import transformers as hub

    match name:
        case "rt_detr":  # With the ResNet-18 backbone.
            widths = [64, 128, 256, 512]
            backbone = hub.RTDetrResNetConfig(
                depths=[2] * 4, hidden_sizes=widths, layer_type="basic", out_indices=[2, 3, 4]
            )
            config = hub.RTDetrConfig(
                backbone_config=backbone,
                encoder_in_channels=widths[1:],
                hidden_expansion=0.5,
                decoder_layers=3,
                num_labels=80,
            )
            detector = hub.RTDetrForObjectDetection(config)
            return _Outputs(detector, lambda found: (found.logits, found.pred_boxes))
        case "conformer":  # With the widths of Conformer-S, and half its layers.
            config = hub.Wav2Vec2BertConfig(
                hidden_size=144,
                num_hidden_layers=8,
                num_attention_heads=4,
                intermediate_size=576,
                position_embeddings_type="relative",
                vocab_size=1024,
            )
            return _Outputs(hub.Wav2Vec2BertForCTC(config), lambda result: result.logits)
        case "hifigan":  # Its V2.
            config = hub.SpeechT5HifiGanConfig(
                upsample_initial_channel=128,
                upsample_rates=[8, 8, 2, 2],
                upsample_kernel_sizes=[16, 16, 4, 4],
                normalize_before=False,
            )
            return hub.SpeechT5HifiGan(config)
        case "segformer":  # Its B0.
            network = hub.SegformerForSemanticSegmentation(hub.SegformerConfig(num_labels=19))
            return _Outputs(network, lambda result: result.logits)
        case "moonshine":  # The tiny model's encoder.
            encoder = hub.MoonshineModel(hub.MoonshineConfig()).encoder
            return _Outputs(encoder, lambda result: result.last_hidden_state)
    return None


def _network(name: str) -> nn.Module:
    models = torchvision.models
    match name:
        case "shufflenet_v2":
            return models.shufflenet_v2_x1_0()
        case "ssdlite":
            detector = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
            return _Outputs(detector, lambda found: tuple(found[0].values()))
        case "lraspp":
            network = models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
            return _Outputs(network, lambda result: result["out"])
        case "imdn" | "yolo" | "vocos":
            return getattr(edge_networks, name.capitalize())()
    import timm

    if timm.is_model(name):
        return timm.utils.reparameterize_model(timm.create_model(name).eval())
    return _of_transformers(name)


def _as_if_trained(network: nn.Module, shape: list[int]) -> None:
    """A new network has zero biases, idle branches, and activations that fade with its depth."""
    for name, parameter in network.named_parameters():
        if parameter.squeeze().ndim <= 1 and name.endswith("bias"):
            parameter.normal_(0, 0.1)
        elif parameter.squeeze().ndim <= 1 and parameter.min() == parameter.max():
            parameter.uniform_(0.5, 1)
        elif not parameter.any():
            parameter.normal_(0, 0.02)

    def standardize(layer: nn.Module, inputs: Any, result: torch.Tensor) -> torch.Tensor:
        deviation = result.std()
        for parameter in layer.parameters():
            parameter /= deviation
        return result / deviation

    layers = nn.modules.conv._ConvNd | nn.Linear
    hooks = [
        m.register_forward_hook(standardize) for m in network.modules() if isinstance(m, layers)
    ]
    network.eval()(torch.rand(shape) * 2 - 1)
    for hook in hooks:
        hook.remove()


def _centre_norms(network: nn.Module, shape: list[int]) -> None:
    """Without this all places look alike to a detector, and rounding decides how it ranks them."""

    def measure(norm: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        norm.weight.uniform_(0.5, 1)
        norm.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        norm.running_var.fill_((inputs[0] - norm.running_mean[:, None, None]).var() + 1e-2)

    norms = (m for m in network.modules() if hasattr(m, "running_mean"))
    hooks = [norm.register_forward_pre_hook(measure) for norm in norms]
    network(torch.rand(shape) * 2 - 1)
    for hook in hooks:
        hook.remove()


def _damp_heads(network: nn.Module) -> None:
    """Large moves of a box magnify rounding, and large logits all give a score of 1."""
    for name, parameter in network.named_parameters():
        if re.search(r"(bbox.*|sampling_offsets|^classes\.\d\.2)\.weight$", name):
            parameter *= 0.1


def main(name: str, path: str, *sizes: str) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # So that both formats get the same weights.
    shape = [int(size) for size in sizes]
    network = _network(name)
    with torch.no_grad():
        _as_if_trained(network, shape)
        if name in _DETECTORS:
            _centre_norms(network, shape)
            _damp_heads(network)
        example = (torch.rand(shape) * 2 - 1,)
        if path.endswith(".onnx"):
            options = {"dynamo": name not in _TRACED, "external_data": False}
            torch.onnx.export(network, example, path, input_names=["x"], **options)
            return
        import litert_torch

        if (
            len(shape) == 4
        ):  # LiteRT's apps pass pictures channels-last, which saves it a transpose.
            network = litert_torch.to_channel_last_io(network, args=[0]).eval()
            example = (example[0].permute(0, 2, 3, 1).contiguous(),)
        litert_torch.convert(network, example).export(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
