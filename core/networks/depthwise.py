"""Depthwise convolutions that train quickly on a CPU.

oneDNN has no fast backward pass for depthwise kernels that are strided or wider than 3, and its fallback
takes as long as all the rest of a training step.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


@numba.njit(parallel=True, fastmath=True, cache=True)
def _weight_gradient(source: Any, gradient: Any, size: int, stride: int) -> Any:
    """`source` is padded and (batch, row, column x channel); `gradient` is (batch, row, column, channel)."""
    batch, rows, columns, channels = gradient.shape
    span = size * channels  # a whole row of the kernel at once fills the vector units however few the channels
    sums = np.zeros((batch, size, span), np.float32)
    for item in numba.prange(batch):
        repeated = np.empty(span, np.float32)
        for row in range(rows):
            for column in range(columns):
                for across in range(size):
                    for channel in range(channels):
                        repeated[across * channels + channel] = gradient[item, row, column, channel]
                start = column * stride * channels
                for down in range(size):
                    total, under = sums[item, down], source[item, row * stride + down, start : start + span]
                    for at in range(span):
                        total[at] += under[at] * repeated[at]
    return sums.reshape(batch, size, size, channels)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, source: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
        context.save_for_backward(source, weight)
        context.stride = stride
        return functional.conv2d(source, weight, bias, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        source, weight = context.saved_tensors
        size, kind = weight.shape[-1], gradient.dtype
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        spread = gradient
        if context.stride > 1:
            spread = torch.zeros_like(source, dtype=kind, memory_format=torch.channels_last)
            spread[..., :: context.stride, :: context.stride] = gradient
        to_source = functional.conv2d(spread, weight.flip(2, 3).to(kind), None, 1, size // 2, groups=len(weight))
        inputs = functional.pad(source.detach().permute(0, 2, 3, 1), [0, 0, *[size // 2] * 4]).float().contiguous()
        outputs = gradient.permute(0, 2, 3, 1).float().contiguous()
        sums = _weight_gradient(inputs.flatten(2).numpy(), outputs.numpy(), size, context.stride).sum(axis=0)
        to_bias = outputs.sum((0, 1, 2)) if context.needs_input_grad[2] else None
        return to_source, torch.from_numpy(sums).permute(2, 0, 1)[:, None], to_bias, None


def depthwise(source: Tensor, weight: Tensor, bias: Tensor | None = None, stride: int = 1) -> Tensor:
    """Keeps the size, or divides it by `stride`."""
    size = int(weight.shape[-1])
    slow_in_onednn = (size > 3 or stride > 1) and source.is_cpu and source.dtype != torch.float64
    if slow_in_onednn and torch.is_grad_enabled():
        return _Convolution.apply(source, weight, bias, stride)
    return functional.conv2d(source, weight, bias, stride, size // 2, groups=int(weight.shape[0]))


class DepthwiseConv(nn.Conv2d):
    def __init__(self, channels: int, size: int, stride: int = 1, bias: bool = True) -> None:
        super().__init__(channels, channels, size, stride, size // 2, groups=channels, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        return depthwise(input, self.weight, self.bias, self.stride[0])


def speed_up_depthwise(network: nn.Module) -> nn.Module:
    """Do the same for the plain depthwise convolutions of someone else's network."""
    for module in network.modules():
        if type(module) is nn.Conv2d and module.groups == module.in_channels == module.out_channels > 1:
            size = module.kernel_size[0]
            if (module.kernel_size, module.padding, module.dilation) == ((size, size), (size // 2,) * 2, (1, 1)):
                module.__class__ = DepthwiseConv
    return network
