"""Small PyTorch models of the layers and idioms that the hub's models lack.

`python torch_layers.py FOLDER EXPORTER` runs in the exporter's environment. For each model it
writes NAME.onnx, and NAME.0.npz and NAME.1.npz with an input and PyTorch's results at two sizes.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

SERIES = {0: "batch", 1: "length"}, [(2, 9, 16), (3, 14, 16)]
IMAGE = {0: "batch", 2: "height", 3: "width"}, [(2, 4, 12, 16), (3, 4, 20, 10)]
MODELS = {}


def model(kind, *layers, only=None):
    def register(forward):
        MODELS[forward.__name__] = forward, kind, layers, only
        return forward

    return register


class Wrapper(nn.Module):
    def __init__(self, call, layers):
        super().__init__()
        self.call, self.layers = call, nn.ModuleList(layers)

    def forward(self, x):
        return self.call(x, *self.layers)


@model(
    SERIES,
    nn.LSTM(16, 8, 2, bidirectional=True, batch_first=True),
    nn.GRU(16, 12, batch_first=True),
    only="script",
)
def recurrent(x, lstm, gru):
    y, (h, c) = lstm(x)
    return gru(y)[0], h, c


@model(SERIES, nn.TransformerEncoderLayer(16, 4, 32, batch_first=True), only="dynamo")
def encoder(x, layer):
    return (layer(x, src_key_padding_mask=(x[..., 0] > 1.5)),)


@model(SERIES, nn.Linear(16, 32), nn.Linear(16, 16))
def grouped_queries(x, queries, keys):
    x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
    q, k = (f(x).view(x.shape[0], x.shape[1], -1, 8).transpose(1, 2) for f in (queries, keys))
    angles = torch.outer(torch.arange(x.shape[1]).float(), 0.5 ** torch.arange(4.0)).repeat(1, 2)
    q, k = (
        y * angles.cos() + torch.cat([-y[..., 4:], y[..., :4]], -1) * angles.sin() for y in (q, k)
    )
    k = k[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2)
    return (F.scaled_dot_product_attention(q, k, k, is_causal=True),)


@model(
    SERIES,
    nn.Conv1d(16, 8, 3, dilation=2, padding=2),
    nn.ConvTranspose1d(4, 4, 4, 2, 1),
    only="script",
)
def audio(x, conv, transposed):
    y = transposed(F.glu(conv(x.transpose(1, 2)), 1))
    wave = F.pad(x.flatten(1), (8, 8), "reflect")
    window = torch.hann_window(32)
    spectrum = torch.stft(wave, 32, 8, window=window, center=False, return_complex=False)
    return F.interpolate(y, scale_factor=2.0, mode="linear"), spectrum, F.max_pool1d(y, 3, 2)


@model(SERIES)
def indexing(x):
    y = x.clone()
    y[:, 1:3, ::2] = 0.5
    y[y < -1] = -1.0
    best, places = x.topk(3)
    rows = torch.arange(x.shape[0])
    return (
        y,
        x[x > 0.5],
        x[rows, x[..., 0].argmax(1)],
        torch.zeros_like(x).scatter_add(2, places, best),
        x.sort(1)[0].roll(2, 1).flip(2).cumsum(1),
        F.one_hot(places, 16).sum(2),
        torch.einsum("bid,bjd->bij", x, x).tril(),
        x.var(1) + x.logsumexp(1) + x.norm(dim=1),
    )


@model(IMAGE, nn.GroupNorm(2, 4), nn.InstanceNorm2d(4), nn.PReLU(4), nn.Conv3d(1, 2, 3, padding=1))
def images(x, group, instance, prelu, volume):
    y = prelu(instance(F.mish(group(x))))
    return (
        F.interpolate(y, scale_factor=1.5, mode="bicubic"),
        F.interpolate(y[..., ::2, ::2], size=x.shape[2:], mode="bilinear", align_corners=True),
        F.grid_sample(x, y[:, :2].permute(0, 2, 3, 1).tanh(), align_corners=False),
        F.pixel_shuffle(F.pad(y, (1, 2, 0, 1), "replicate"), 2),
        F.unfold(y, 3, padding=1, stride=2),
        F.avg_pool2d(volume(y[:, None]).flatten(1, 2), 3, 2, 1, ceil_mode=True),
        F.normalize(F.adaptive_max_pool2d(y, 1).flatten(1)),
    )


@model(IMAGE)
def windows(x):
    """As Swin pads, shifts and cuts an image."""
    x = F.pad(x, (0, -x.shape[3] % 4, 0, -x.shape[2] % 4)).roll((-2, -2), (2, 3))
    batch, channels, height, width = x.shape
    cut = x.view(batch, channels, height // 4, 4, width // 4, 4).permute(0, 2, 4, 3, 5, 1)
    return (cut.reshape(-1, 16, channels).softmax(1),)


@torch.jit.script
def _steps(x):
    state, states = torch.zeros_like(x[:, 0]), []
    for step in range(x.shape[1]):
        state = torch.tanh(state + x[:, step]) if bool(state.sum() > 0) else state + x[:, step]
        states.append(state)
    while bool(state.abs().max() < 100):
        state = state * 2
    return torch.stack(states, 1), state


@model(SERIES, only="script")
def scripted(x):
    return _steps(x)


def main(folder, exporter):
    for name, (call, (axes, shapes), layers, only) in MODELS.items():
        if only not in (None, exporter):
            continue
        net, inputs = Wrapper(call, layers).eval(), [torch.randn(shape) for shape in shapes]
        if exporter == "dynamo":
            options = {"dynamo": True, "dynamic_shapes": (axes,)}
        else:
            options = {"dynamo": False, "dynamic_axes": {"x": axes}, "opset_version": 17}
        path = Path(folder, f"{name}.onnx")
        torch.onnx.export(net, (inputs[0],), path, input_names=["x"], **options)
        for index, x in enumerate(inputs):
            np.savez(path.with_suffix(f".{index}.npz"), x, *(y.detach() for y in net(x)))


if __name__ == "__main__":
    torch.manual_seed(0)
    main(*sys.argv[1:])
