"""MSCG-Net's adaptive feature enhancement module."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import doubled
from .depthwise import DepthwiseConv
from .omm import SqueezeExcite

_SIZE = 3
_BETA = 2.0


def kaiser_window(size: int, beta: float) -> Tensor:
    """The radial window of equation 7. Its root is held at 0 in the corners of kernels wider than 3."""
    offsets = torch.arange(size) - size // 2
    radius = 4 * (offsets[:, None] ** 2 + offsets**2) / size**2
    return torch.special.i0(beta * (1 - radius).clamp(min=0).sqrt()) / torch.special.i0(torch.tensor(beta))


class Sfa(nn.Module):
    """Equation 5."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local, self.excite = DepthwiseConv(width, 3), SqueezeExcite(width)

    def forward(self, context: Tensor) -> Tensor:
        local = self.local(context)
        return local * self.excite(local) + functional.avg_pool2d(context, 3, 1, 1, count_include_pad=False)


class Sahf(nn.Module):
    """Equations 6 to 9: a low-pass kernel for each pixel, and what that filter takes away."""

    window: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.kernels = nn.Conv2d(width, _SIZE**2, 3, padding=1)
        nn.init.normal_(self.kernels.weight, std=0.001)
        self.register_buffer("window", kaiser_window(_SIZE, _BETA).view(1, -1, 1, 1), persistent=False)

    def forward(self, detail: Tensor) -> Tensor:
        # The softmax of this sum is equation 7 renormalised. Without that, flat ground would pass as an edge.
        weights = (self.kernels(detail) + self.window.log()).softmax(1).to(detail.dtype)
        height, width = detail.shape[2:]
        # Channels come last here, or the slices' gradients would come back in a slow memory layout.
        padded = functional.pad(detail, [_SIZE // 2] * 4, mode="replicate").to(detail.dtype).permute(0, 2, 3, 1)
        high = detail.permute(0, 2, 3, 1)
        for tap, weight in enumerate(weights.contiguous().unbind(1)):
            down, across = divmod(tap, _SIZE)
            high = high - weight[..., None] * padded[:, down : down + height, across : across + width]
        return high.permute(0, 3, 1, 2)


class Afem(nn.Module):
    """Equation 4. Either branch may be missing."""

    def __init__(self, width: int, sfa: bool, sahf: bool) -> None:
        super().__init__()
        self.sfa, self.sahf = Sfa(width) if sfa else None, Sahf(width) if sahf else None

    def forward(self, context: Tensor | None, detail: Tensor | None) -> Tensor:
        parts = []
        if context is not None:
            parts.append(doubled(context + self.sfa(context) if self.sfa else context))
        if detail is not None:
            parts.append(detail + self.sahf(detail) if self.sahf else detail)
        return parts[0] + parts[1] if len(parts) == 2 else parts[0]
