"""Makes LiteRT's int8 form of a zoo model: `python litert_export.py SOURCE SAMPLES PATH`.

LiteRT's converter reads PyTorch, so SOURCE is a classifier's ONNX file, whose nodes are replayed
there, or a BERT's name on the hub. SAMPLES is an .npz file, with each input's samples stacked. A
classifier is calibrated on them, and a BERT is quantized dynamically, as the zoo's own is.
"""

from __future__ import annotations

import sys
import tempfile
from typing import Any

import litert_torch
import numpy as np
import onnx
import torch
import transformers
from ai_edge_quantizer import qtyping, quantizer, recipe
from torch import nn
from torch.nn import functional


def _apply(op_type: str, x: list[Any], settings: dict[str, Any]) -> Any:
    stride, padding = settings.get("strides"), settings.get("pads", [])[:2]
    match op_type:
        case "Conv":
            return functional.conv2d(x[0], x[1], None, stride, padding, groups=settings["group"])
        case "BatchNormalization":
            return functional.batch_norm(x[0], x[3], x[4], x[1], x[2])
        case "MaxPool":
            return functional.max_pool2d(x[0], settings["kernel_shape"], stride, padding)
        case "Clip":
            return functional.hardtanh(*x)
        case "Relu":
            return functional.relu(x[0])
        case "Add":
            return x[0] + x[1]
        case "GlobalAveragePool":
            return functional.adaptive_avg_pool2d(x[0], 1)
        case "Flatten":
            return x[0].flatten(1)
        case "Gemm":
            return functional.linear(*x)
    raise ValueError(f"{op_type} is not one of a classifier's ops")


class _Classifier(nn.Module):
    def __init__(self, path: str) -> None:
        super().__init__()
        graph = onnx.load(path).graph
        arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self.constants = {
            name: torch.tensor(x) if x.ndim else x.item() for name, x in arrays.items()
        }
        read = onnx.helper.get_attribute_value
        self.nodes = [
            (node.op_type, [*node.input], node.output[0], {x.name: read(x) for x in node.attribute})
            for node in graph.node
        ]

    def forward(self, x: torch.Tensor) -> Any:
        values = {"x": x, **self.constants}
        for op_type, inputs, output, settings in self.nodes:
            values[output] = _apply(op_type, [values[name] for name in inputs], settings)
        return values[output]


class _Encoder(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.bert = transformers.BertModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> Any:
        return self.bert(ids, attention_mask=mask, token_type_ids=types).last_hidden_state


def main(source: str, samples: str, path: str) -> None:
    inputs, is_static = list(np.load(samples).values()), source.endswith(".onnx")
    if is_static:
        network = litert_torch.to_channel_last_io(_Classifier(source), args=[0])
        inputs = [np.ascontiguousarray(np.moveaxis(inputs[0], 2, -1))]
    else:
        network = _Encoder(source)
    with tempfile.NamedTemporaryFile(suffix=".tflite") as floats, torch.no_grad():
        example = tuple(torch.tensor(x[0]) for x in inputs)
        litert_torch.convert(network.eval(), example).export(floats.name)
        chosen = recipe.static_wi8_ai8() if is_static else recipe.dynamic_wi8_afp32()
        job = quantizer.Quantizer(floats.name, chosen)
        # The other engines take and give floats too.
        for end in (qtyping.TFLOperationName.INPUT, qtyping.TFLOperationName.OUTPUT):
            job.update_quantization_recipe(".*", end, algorithm_key="no_quantize")
        feeds = {"serving_default": [{"args_0": x} for x in inputs[0]]}
        ranges = job.calibrate(feeds, num_threads=1) if is_static else None
        job.quantize(ranges).export_model(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
