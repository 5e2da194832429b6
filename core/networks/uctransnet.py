"""UCTransNet-TPKI: UCTransNet with pyramid kernel interaction and triplet attention."""

from __future__ import annotations

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Network, channel_means, conv_unit
from .channel_transformer import ChannelTransformer
from .depthwise import DepthwiseConv, depthwise

_KERNELS = (5, 7, 9, 11)


class Pki(nn.Module):
    """Equations 1 and 3."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local, self.fuse = conv_unit(width, width), conv_unit(width, width, 1)
        self._shape = (width, 1, _KERNELS[-1], _KERNELS[-1])  # which the ONNX exporter cannot work out
        self.kernels = nn.ModuleList(DepthwiseConv(width, size, bias=False) for size in _KERNELS)

    def forward(self, features: Tensor) -> Tensor:
        local = self.local(features)
        # Parallel convolutions add up to one whose kernel is their sum, which costs less than half.
        weights = zip(self.kernels.parameters(), _KERNELS, strict=True)
        kernel = torch.stack(
            [functional.pad(weight, [(_KERNELS[-1] - size) // 2] * 4) for weight, size in weights]
        ).sum(0)
        return self.fuse(local + depthwise(local, kernel.view(self._shape)))


class TripletAttention(nn.Module):
    """Equation 4: three gates, each drawn from the map pooled along one axis."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(
            nn.Sequential(nn.Conv2d(2, 1, 7, padding=3, bias=False), nn.BatchNorm2d(1, momentum=0.01), nn.Sigmoid())
            for _ in range(3)
        )

    def forward(self, features: Tensor) -> Tensor:
        # Pooling first turns only the small pooled maps, and the three products become one. Channels come
        # last meanwhile, or the gradients would come back in a slow memory layout.
        cube = features.permute(0, 2, 3, 1)
        first, second, third = (
            gate(torch.stack([cube.max(axis).values, cube.sum(axis) / cube.shape[axis]], 1))[:, 0].unsqueeze(axis) / 3
            for axis, gate in enumerate(self.gates, 1)
        )
        return (cube * (first + second + third)).permute(0, 3, 1, 2)


class CrossAttention(nn.Module):
    """Gates a skip's channels by its own means and the decoder's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_skip, self.from_decoder = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, skip: Tensor, decoded: Tensor) -> Tensor:
        gate = ((self.from_skip(channel_means(skip)) + self.from_decoder(channel_means(decoded))) / 2).sigmoid()
        return (skip * gate[..., None, None]).relu()


def _units(inputs: int, outputs: int, count: int = 2) -> list[nn.Module]:
    return [conv_unit(outputs if number else inputs, outputs, bias=True) for number in range(count)]


class _Up(nn.Module):
    def __init__(self, width: int, outputs: int, cross_attention: bool, triplet: bool) -> None:
        super().__init__()
        self.attention = CrossAttention(width) if cross_attention else None
        self.mix = nn.Sequential(*_units(2 * width, outputs), *([TripletAttention()] if triplet else []))

    def forward(self, deeper: Tensor, skip: Tensor) -> Tensor:
        decoded = functional.interpolate(deeper, scale_factor=2.0)
        return self.mix(torch.cat([self.attention(skip, deeper) if self.attention else skip, decoded], 1))


class UcTransNetTpki(Network):
    stride = 16
    branches: ClassVar = {"encoder": "down.3", "decoder": "up.1"}

    def __init__(
        self,
        bands: int,
        width: int = 64,
        layers: int = 4,
        heads: int = 4,
        dropout: float = 0.1,
        transformer: bool = True,
        cross_attention: bool = True,
        pki: bool = True,
        triplet: bool = True,
    ) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(4)]
        self.down = nn.ModuleList()
        for level, (inputs, outputs) in enumerate(zip([bands, *widths], [*widths, widths[-1]], strict=True)):
            stage = [nn.MaxPool2d(2), *_units(inputs, outputs)] if level else _units(inputs, outputs, 1)
            if level < 4:
                stage += ([Pki(outputs)] if pki else []) + ([TripletAttention()] if triplet else [])
            self.down.append(nn.Sequential(*stage))
        self.transformer = ChannelTransformer(widths, layers, heads, dropout) if transformer else None
        self.up = nn.ModuleList(
            _Up(inputs, max(inputs // 2, width), cross_attention, triplet) for inputs in widths[::-1]
        )
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        skips = [image]
        for stage in self.down:
            skips.append(stage(skips[-1]))
        features, skips = skips[-1], skips[1:-1]
        skips = self.transformer(skips) if self.transformer else skips
        for stage in self.up:
            features = stage(features, skips.pop())
        return self.head(features).float()
