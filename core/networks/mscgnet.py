"""MSCG-Net: a CNN branch for detail and a Mamba branch for context, fused at four scales."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from .afem import Afem
from .base import Network, conv_unit, doubled, enlarged_logits
from .omm import ConvFfn, Omvss, on_planes


class _Halve(nn.Module):
    """Patch merging, and each of the two steps of patch embedding."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(inputs, outputs, 3, 2, 1), nn.LayerNorm(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(on_planes(self.convolution, features))


class _ContextStage(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _Fusion(nn.Module):
    def __init__(self, deeper: int, width: int) -> None:
        super().__init__()
        self.narrow, self.align = conv_unit(deeper, width, 1), conv_unit(width, width, 1)
        self.mix = nn.Sequential(conv_unit(2 * width, width), conv_unit(width, width))

    def forward(self, deeper: Tensor, skip: Tensor) -> Tensor:
        return self.mix(torch.cat([doubled(self.narrow(deeper)), self.align(skip)], 1))


class MscgNet(Network):
    graph_takes_any_size = False
    branches: ClassVar = {"mamba": "context.2", "cnn": "detail.2", "fused": "decoder.1"}

    def __init__(
        self,
        bands: int,
        width: int = 96,
        depths: Sequence[int] = (2, 2, 2, 2),
        states: int = 16,
        expansion: int = 2,
        scan: str = "omss",
        mamba: bool = True,
        cnn: bool = True,
        sfa: bool = True,
        sahf: bool = True,
    ) -> None:
        super().__init__()
        if not (mamba or cnn) or len(depths) != 4:
            raise ValueError("it needs four depths and at least one of the mamba and cnn branches")
        widths = [width * 2**level for level in range(4)]
        self.context, self.detail = nn.ModuleList(), nn.ModuleList()
        for inputs, outputs, depth in zip([bands, *widths], widths, depths, strict=False):
            if mamba:
                embedding = (
                    [_Halve(bands, width // 2), nn.GELU(), _Halve(width // 2, width)]
                    if not self.context
                    else [_Halve(inputs, outputs)]
                )
                blocks = (
                    nn.Sequential(Omvss(outputs, states, expansion, scan), ConvFfn(outputs)) for _ in range(depth)
                )
                self.context.append(_ContextStage(*embedding, *blocks))
            if cnn:
                self.detail.append(
                    nn.Sequential(conv_unit(inputs, outputs), conv_unit(outputs, outputs), nn.MaxPool2d(2))
                )
        self.enhance = nn.ModuleList(Afem(outputs, sfa and mamba, sahf and cnn) for outputs in widths)
        self.decoder = nn.ModuleList(_Fusion(2 * outputs, outputs) for outputs in widths[-2::-1])
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        context, detail, fused = image, image, []
        for level, enhance in enumerate(self.enhance):
            context = self.context[level](context) if self.context else context
            detail = self.detail[level](detail) if self.detail else detail
            fused.append(enhance(context if self.context else None, detail if self.detail else None))
        features = fused.pop()
        for fusion in self.decoder:
            features = fusion(features, fused.pop())
        return enlarged_logits(self.head(features))
