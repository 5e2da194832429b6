"""UCTransNet's channel-wise cross fusion transformer, which stands in the place of plain skip connections."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import conv_unit

_PATCHES = (16, 8, 4, 2)  # every scale comes to the same grid of tokens
_TABLE = 16  # tokens a side in a tile of 256 pixels


def _norms(widths: Sequence[int]) -> nn.ModuleList:
    return nn.ModuleList(nn.LayerNorm(width, eps=1e-6) for width in widths)


class _Layer(nn.Module):
    """Each scale's channels attend to the channels of all scales. Tokens are (batch, token, channel)."""

    def __init__(self, widths: Sequence[int], heads: int, dropout: float) -> None:
        super().__init__()
        total, self.heads = sum(widths), heads
        self.query_norms, self.mlp_norms, self.joint_norm = (
            _norms(widths),
            _norms(widths),
            nn.LayerNorm(total, eps=1e-6),
        )
        self.queries = nn.ModuleList(nn.Linear(width, heads * width, bias=False) for width in widths)
        self.keys, self.values = (nn.Linear(total, heads * total, bias=False) for _ in range(2))
        self.outputs = nn.ModuleList(nn.Linear(width, width, bias=False) for width in widths)
        self.mlps = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)) for width in widths
        )
        self.dropout, self.scale = nn.Dropout(dropout), 1 / math.sqrt(total)

    def _by_head(self, tokens: Tensor) -> Tensor:
        return torch.stack(tokens.chunk(self.heads, -1), 1)

    def forward(self, scales: list[Tensor]) -> list[Tensor]:
        joint = self.joint_norm(torch.cat(scales, -1))
        keys, values = self._by_head(self.keys(joint)), self._by_head(self.values(joint))
        results = []
        for number, tokens in enumerate(scales):
            queries = self._by_head(self.queries[number](self.query_norms[number](tokens)))
            scores = (queries.transpose(2, 3) * self.scale @ keys).float()
            centred = scores - scores.mean((2, 3), keepdim=True)  # instance normalisation
            weights = (centred * (centred.square().mean((2, 3), keepdim=True) + 1e-5).rsqrt()).softmax(-1)
            gathered = (values @ self.dropout(weights).transpose(2, 3)).mean(1)
            tokens = tokens + self.dropout(self.outputs[number](gathered))
            results.append(tokens + self.mlps[number](self.mlp_norms[number](tokens)))
        return results


class ChannelTransformer(nn.Module):
    def __init__(self, widths: Sequence[int], layers: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.ModuleList(
            nn.Conv2d(width, width, patch, patch) for width, patch in zip(widths, _PATCHES, strict=True)
        )
        self.positions = nn.ParameterList(torch.zeros(1, width, _TABLE, _TABLE) for width in widths)
        self.layers = nn.ModuleList(_Layer(widths, heads, dropout) for _ in range(layers))
        self.norms, self.dropout = _norms(widths), nn.Dropout(dropout)
        self.restore = nn.ModuleList(conv_unit(width, width, 1, bias=True) for width in widths)

    def forward(self, skips: list[Tensor]) -> list[Tensor]:
        grids = [embed(skip) for embed, skip in zip(self.embed, skips, strict=True)]
        size = grids[0].shape[2:]
        placed = (
            grid + functional.interpolate(table, size, mode="bilinear")
            for grid, table in zip(grids, self.positions, strict=True)
        )
        scales = [self.dropout(grid.flatten(2).transpose(1, 2)) for grid in placed]
        for layer in self.layers:
            scales = layer(scales)
        results = []
        for number, tokens in enumerate(scales):
            grid = self.norms[number](tokens).transpose(1, 2).reshape(grids[number].shape)
            # A 1 x 1 unit gives the same before a nearest-neighbour enlargement as after, for far less.
            results.append(
                skips[number] + functional.interpolate(self.restore[number](grid), scale_factor=float(_PATCHES[number]))
            )
        return results
