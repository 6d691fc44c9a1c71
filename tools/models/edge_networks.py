"""Networks that no library of the exporter's has, written from their papers' descriptions."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import batched_nms


class _Distillation(nn.Module):
    """IMDN's block: each layer keeps a quarter of its channels, and refines the others."""

    def __init__(self, width: int) -> None:
        super().__init__()
        kept = self.kept = width // 4
        sizes = (width, width), (width - kept, width), (width - kept, width), (width - kept, kept)
        self.layers = nn.ModuleList(nn.Conv2d(*size, 3, padding=1) for size in sizes)
        self.gate = nn.Sequential(
            nn.Conv2d(width, width // 16, 1), nn.ReLU(), nn.Conv2d(width // 16, width, 1)
        )
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts, rest = [], x
        for layer in self.layers:
            y = functional.leaky_relu(layer(rest), 0.05)
            parts.append(y[:, : self.kept])
            rest = y[:, self.kept :]
        y = torch.cat(parts, 1)
        mean = y.mean((2, 3), keepdim=True)
        contrast = (y - mean).pow(2).mean((2, 3), keepdim=True).sqrt()
        return self.mix(y * self.gate(contrast + mean).sigmoid()) + x


class Imdn(nn.Module):
    """Makes a picture four times as wide and as high."""

    def __init__(self, width: int = 64, blocks: int = 6) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 3, padding=1)
        self.blocks = nn.ModuleList(_Distillation(width) for _ in range(blocks))
        self.mix = nn.Sequential(
            nn.Conv2d(width * blocks, width, 1),
            nn.LeakyReLU(0.05),
            nn.Conv2d(width, width, 3, padding=1),
        )
        self.head = nn.Sequential(nn.Conv2d(width, 48, 3, padding=1), nn.PixelShuffle(4))

    def forward(self, x: Tensor) -> Tensor:
        stages = [self.stem(x)]
        for block in self.blocks:
            stages.append(block(stages[-1]))
        return self.head(self.mix(torch.cat(stages[1:], 1)) + stages[0])


def _unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class _CrossStage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int = 1, adds: bool = False) -> None:
        super().__init__()
        half, self.adds = outputs // 2, adds
        self.first, self.last = _unit(inputs, outputs), _unit((2 + depth) * half, outputs)
        self.pairs = nn.ModuleList(
            nn.Sequential(_unit(half, half, 3), _unit(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for pair in self.pairs:
            parts.append(parts[-1] + pair(parts[-1]) if self.adds else pair(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Yolo(nn.Module):
    """An anchor-free detector with the layout and widths of YOLOv8n, and its suppression."""

    BINS, CLASSES, CANDIDATES = 16, 80, 300

    def __init__(self) -> None:
        super().__init__()
        self.stem = _unit(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_unit(width // 2, width, 3, 2), _CrossStage(width, width, depth, True))
            for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1))
        )
        self.before_pools, self.after_pools = _unit(256, 128), _unit(512, 256)
        self.up = nn.ModuleList([_CrossStage(384, 128), _CrossStage(192, 64)])
        self.shrink = nn.ModuleList([_unit(64, 64, 3, 2), _unit(128, 128, 3, 2)])
        self.down = nn.ModuleList([_CrossStage(192, 128), _CrossStage(384, 256)])
        self.sides, self.classes = self._heads(4 * self.BINS), self._heads(self.CLASSES)

    @staticmethod
    def _heads(outputs: int) -> nn.ModuleList:
        return nn.ModuleList(
            nn.Sequential(
                _unit(width, outputs, 3), _unit(outputs, outputs, 3), nn.Conv2d(outputs, outputs, 1)
            )
            for width in (64, 128, 256)
        )

    def _pyramid(self, x: Tensor) -> list[Tensor]:
        levels = [self.stem(x)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        pooled = [self.before_pools(levels[-1])]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        levels = [*levels[2:4], self.after_pools(torch.cat(pooled, 1))]
        for i, stage in zip((1, 0), self.up, strict=True):
            larger = functional.interpolate(levels[i + 1], scale_factor=2.0)
            levels[i] = stage(torch.cat([larger, levels[i]], 1))
        for i, (shrink, stage) in enumerate(zip(self.shrink, self.down, strict=True)):
            levels[i + 1] = stage(torch.cat([shrink(levels[i]), levels[i + 1]], 1))
        return levels

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boxes, logits = [], []
        for level, sides, classes in zip(self._pyramid(x), self.sides, self.classes, strict=True):
            height, width = level.shape[2:]
            grid = torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy")
            centres = torch.stack(grid).flatten(1) + 0.5
            shares = sides(level).view(4, self.BINS, -1).softmax(1)
            near, far = (shares * torch.arange(float(self.BINS))[:, None]).sum(1).chunk(2)
            boxes.append(torch.cat([centres - near, centres + far]) * (x.shape[2] // height))
            logits.append(classes(level).view(self.CLASSES, -1))
        scores, labels = torch.cat(logits, 1).sigmoid().max(0)
        scores, best = scores.topk(self.CANDIDATES)
        corners, labels = torch.cat(boxes, 1).T[best], labels[best]
        kept = batched_nms(corners, scores, labels, 0.7)
        return corners[kept], scores[kept], labels[kept]


class _ConvNext1d(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv1d(width, width, 7, padding=3, groups=width)
        self.dense = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )
        self.gain = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x + (self.gain * self.dense(self.depthwise(x).mT)).mT


class Vocos(nn.Module):
    """A vocoder, from mel frames to the spectrum that an inverse Fourier transform plays."""

    def __init__(self, width: int = 256, blocks: int = 8) -> None:
        super().__init__()
        self.stem, self.norm = nn.Conv1d(80, width, 7, padding=3), nn.LayerNorm(width)
        self.blocks = nn.Sequential(*(_ConvNext1d(width) for _ in range(blocks)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1026))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.blocks(self.norm(self.stem(x).mT).mT)
        level, phase = self.head(x.mT).mT.chunk(2, 1)
        magnitude = level.exp().clamp(max=100)
        return magnitude * phase.cos(), magnitude * phase.sin()
