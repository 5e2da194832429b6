"""The selective scan in a few plain operators for each doubling of the length, so that ONNX can hold it."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


def _states_before(factors: Tensor, inputs: Tensor, length: int, width: int) -> Tensor:
    """Neighbouring steps merge into one, and the half as many are scanned in the same way."""
    if length == 1:
        return inputs * 0
    first_factor, second_factor = factors.reshape(-1, length // 2, 2 * width).split(width, 2)
    first_input, second_input = inputs.reshape(-1, length // 2, 2 * width).split(width, 2)
    before = _states_before(
        first_factor * second_factor, second_factor * first_input + second_input, length // 2, width
    )
    return torch.cat([before, first_factor * before + first_input], 2).reshape(-1, length, width)


def scan_in_halves(signal: Tensor, step: Tensor, decay: Tensor, write: Tensor, read: Tensor) -> Tensor:
    """Once traced, it takes sequences of the example's length only."""
    given, ways, states, channels = map(int, (signal.shape[2], *decay.shape))
    length = 1 << (given - 1).bit_length()
    signal, step, write, read = (
        functional.pad(part, [0, 0, 0, length - given]).reshape(-1, ways, length, *shape)
        for part, shape in ((signal, (1, channels)), (step, (1, channels)), (write, (states, 1)), (read, (states, 1)))
    )
    factors, inputs = (step * decay[:, None]).exp(), write * (step * signal)
    before = _states_before(factors, inputs, length, states * channels).reshape(-1, ways, length, states, channels)
    return ((factors * before + inputs) * read).sum(3)[:, :, :given]
