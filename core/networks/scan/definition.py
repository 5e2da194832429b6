"""What the selective scan computes. It runs on any device, and every faster path is tested against it."""

from __future__ import annotations

import torch
from torch import Tensor


def scan_by_definition(signal: Tensor, step: Tensor, decay: Tensor, write: Tensor, read: Tensor) -> Tensor:
    """h = exp(step x decay) h + step x write x signal, and output = read . h, at each position in turn.

    In Mamba's letters these are u, delta, A, B and C.
    `signal` and `step`: (batch, direction, length, channel)
    `decay`:             (direction, state, channel), negative
    `write` and `read`:  (batch, direction, length, state)
    """
    state = torch.zeros_like(decay)
    outputs = []
    for value, size, into, out_of in zip(*(part.unbind(2) for part in (signal, step, write, read)), strict=True):
        state = (size[:, :, None] * decay).exp() * state + into[..., None] * (size * value)[:, :, None]
        outputs.append((out_of[..., None] * state).sum(2))
    return torch.stack(outputs, 2)
