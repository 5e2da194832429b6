"""MSCG-Net's omnidirectional multi-scale Mamba block. Feature maps here are (batch, row, column, channel)."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import channel_means
from .depthwise import DepthwiseConv
from .scan.paths import selective_scan

_STRAIGHT, _DIAGONAL = ("rows", "columns"), ("diagonal", "antidiagonal")


def _both_ways(*routes: str) -> tuple[str, ...]:
    return (*routes, *(f"{route} reversed" for route in routes))


# The routes at full size and at half size, for M1 to M6 of the paper's Table 4.
SCAN_MODES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "vmamba": (_both_ways(*_STRAIGHT), ()),
    "rs-mamba": (_both_ways(*_STRAIGHT, *_DIAGONAL), ()),
    "diagonal": (_both_ways(*_DIAGONAL), ()),
    "cvmh": ((*_STRAIGHT, *_DIAGONAL), ()),
    "serpentine": (_both_ways("winding-rows", "winding-columns"), ()),
    "omss": (_STRAIGHT, _DIAGONAL),
}


def route_order(route: str, height: int, width: int, device: torch.device | None = None) -> Tensor:
    """The numbers of a map's cells, in the order that `route` visits them. Diagonals wrap round."""
    name, _, backwards = route.partition(" ")
    cells = torch.arange(height * width, device=device).view(height, width)
    if name in _DIAGONAL:
        down, across = torch.arange(height, device=device)[:, None], torch.arange(width, device=device)
        cells = cells.gather(1, (across + (down if name == "diagonal" else -down)) % width)
    if not name.endswith("rows"):
        cells = cells.t()
    if name.startswith("winding"):
        cells = cells.clone()
        cells[1::2] = cells[1::2].flip(1)
    return cells.flatten().flip(0) if backwards else cells.flatten()


def on_planes(module: nn.Module, features: Tensor) -> Tensor:
    """Apply a convolution to a map whose channels come last."""
    return module(features.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class SqueezeExcite(nn.Module):
    """Gates for the channels, from their means."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 8, 4)
        self.gate = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1), nn.Sigmoid()
        )

    def forward(self, planes: Tensor) -> Tensor:
        return self.gate(channel_means(planes)[..., None, None])


class _Reorder(torch.autograd.Function):
    """A permutation, whose gradient is its inverse. Indexing would scatter and add, which is far slower."""

    @staticmethod
    def forward(context: Any, sequence: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        context.inverse = inverse
        return sequence.index_select(1, order)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(1, context.inverse), None, None


class S6(nn.Module):
    """Equations 1 and 2 at one scale: unfold along each route, scan, fold back and add."""

    def __init__(self, channels: int, rank: int, states: int, routes: tuple[str, ...]) -> None:
        super().__init__()
        self.routes, self._sizes, ways = routes, (rank, states, states), len(routes)
        self.project = nn.Parameter(torch.empty(ways, channels, sum(self._sizes)).uniform_(-1, 1) / math.sqrt(channels))
        self.step_weight = nn.Parameter(torch.empty(ways, rank, channels).uniform_(-1, 1) / math.sqrt(rank))
        steps = torch.empty(ways, 1, channels).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.step_bias = nn.Parameter(steps.expm1().log())  # the inverse of softplus
        self.log_decay = nn.Parameter(torch.arange(1.0, states + 1).log()[:, None].repeat(ways, 1, channels))
        self.skip = nn.Parameter(torch.ones(ways, channels))

    def forward(self, features: Tensor) -> Tensor:
        orders = [route_order(route, *features.shape[1:3], features.device) for route in self.routes]  # type: ignore[call-arg]
        places = torch.arange(orders[0].shape[0], device=features.device)
        pairs = [(order, places.scatter(0, order, places)) for order in orders]
        flat = features.flatten(1, 2)
        signal = torch.stack([_Reorder.apply(flat, order, inverse) for order, inverse in pairs], 1)
        coarse_step, write, read = (signal @ self.project).split(self._sizes, -1)
        step = functional.softplus(coarse_step @ self.step_weight + self.step_bias)
        scanned = selective_scan(signal, step, -self.log_decay.exp(), write, read).to(flat.dtype)
        total = flat * self.skip.sum(0).to(flat.dtype)
        for sequence, (order, inverse) in zip(scanned.unbind(1), pairs, strict=True):
            total = total + _Reorder.apply(sequence, inverse, order)
        return total.view(features.shape)


class Omvss(nn.Module):
    def __init__(self, width: int, states: int, expansion: int, scan: str) -> None:
        super().__init__()
        if scan not in SCAN_MODES:
            raise ValueError(f"scan must be one of {', '.join(SCAN_MODES)}")
        inner, rank, (fine, coarse) = width * expansion, math.ceil(width / 16), SCAN_MODES[scan]
        self.norm, self.expand = nn.LayerNorm(width), nn.Linear(width, 2 * inner, bias=False)
        self.fine_conv, self.fine = DepthwiseConv(inner, 3), S6(inner, rank, states, fine)
        self.coarse_conv = DepthwiseConv(inner, 7, stride=2) if coarse else None
        self.coarse = S6(inner, rank, states, coarse) if coarse else None
        self.scan_norm, self.excite = nn.LayerNorm(inner), SqueezeExcite(inner)
        self.reduce = nn.Linear(inner, width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        signal, gate = self.expand(self.norm(features)).chunk(2, -1)
        signal = signal.contiguous()
        mixed = self.fine(functional.silu(on_planes(self.fine_conv, signal)).contiguous())
        if self.coarse and self.coarse_conv:
            half = self.coarse(functional.silu(on_planes(self.coarse_conv, signal)).contiguous()).permute(0, 3, 1, 2)
            mixed = mixed + functional.interpolate(half, mixed.shape[1:3], mode="bilinear").permute(0, 2, 3, 1)
        mixed = self.scan_norm(mixed)
        return features + self.reduce(mixed * on_planes(self.excite, mixed) * functional.silu(gate))


class ConvFfn(nn.Module):
    """Equation 3, with the activation that it leaves out."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.expand = nn.LayerNorm(width), nn.Linear(width, 2 * width)
        self.local, self.reduce = DepthwiseConv(2 * width, 3), nn.Linear(2 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        wide = self.expand(self.norm(features))
        return features + self.reduce(functional.gelu(wide + on_planes(self.local, wide)))
