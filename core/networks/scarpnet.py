"""Scarp-Net, our own network: an ImageNet encoder under a narrow top-down decoder.

Nothing in it pools over the whole tile, so a pixel's result depends on its surroundings alone and not on
the tile's size.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor, nn

from .base import Network, conv_unit, doubled, doubled_logits
from .depthwise import DepthwiseConv
from .encoders import timm_encoder


class _Context(nn.Module):
    """Widens the view at the coarsest level, where that is cheap, so that large slides are seen whole."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(DepthwiseConv(width, 5, bias=False), conv_unit(width, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class _Level(nn.Module):
    def __init__(self, deeper: int, skip: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(deeper, width, 1, bias=False)
        self.lateral = nn.Sequential(nn.Conv2d(skip, width, 1, bias=False), nn.BatchNorm2d(width))
        self.mix = conv_unit(width, width)

    def forward(self, deeper: Tensor, skip: Tensor) -> Tensor:
        return self.mix((doubled(self.narrow(deeper)) + self.lateral(skip)).relu())


class ScarpNet(Network):
    branches: ClassVar = {"decoder": "levels.2", "encoder": "context"}

    def __init__(
        self,
        bands: int,
        encoder: str = "mobilenetv2_100.ra_in1k",
        widths: Sequence[int] = (128, 96, 48, 32, 16),
        drop_path: float = 0.0,
    ) -> None:
        """`widths` are the decoder's, from 1/32 of the tile's size to 1/2."""
        super().__init__()
        self._source = (encoder, bands)
        self.encoder = timm_encoder(encoder, bands, False, **({"drop_path_rate": drop_path} if drop_path else {}))
        skips = self.encoder.feature_info.channels()
        # Encoders that begin with 4 x 4 patches offer nothing at half size.
        self.stem = conv_unit(bands, widths[-1], stride=2) if len(skips) == 4 else None
        skips = [widths[-1], *skips][-5:][::-1]
        self.context = nn.Sequential(conv_unit(skips[0], widths[0], 1), _Context(widths[0]))
        self.levels = nn.ModuleList(map(_Level, widths[:-1], skips[1:], widths[1:]))
        self.head = nn.Conv2d(widths[-1], 1, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -2.5)  # most ground is not landslide

    def load_pretrained(self) -> None:
        self.encoder.load_state_dict(timm_encoder(*self._source, pretrained=True).state_dict())

    def forward(self, image: Tensor) -> Tensor:
        skips = ([self.stem(image)] if self.stem else []) + self.encoder(image)
        features = self.context(skips.pop())
        for level in self.levels:
            features = level(features, skips.pop())
        return doubled_logits(self.head(features))
