"""Chooses the fastest path that works on a device."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from .definition import scan_by_definition
from .in_halves import scan_in_halves

Scan = Callable[..., Tensor]


class _Kernels(torch.autograd.Function):
    """Allocates for our CPU and Triton kernels, which take the same arguments."""

    @staticmethod
    def forward(context: Any, kernels: Any, training: bool, *inputs: Tensor) -> Tensor:
        inputs = tuple(tensor.contiguous() for tensor in inputs)
        signal, decay = inputs[0], inputs[2]
        chunks = -(-signal.shape[2] // kernels.CHUNK) if training else 0
        output, kept = torch.empty_like(signal), signal.new_empty(*signal.shape[:2], chunks, *decay.shape[1:])
        kernels.forward(inputs, output, kept)
        context.kernels = kernels
        context.save_for_backward(kept, *inputs)
        return output

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        kept, signal, step, decay, write, read = context.saved_tensors
        to_signal, to_step, to_write, to_read = map(torch.zeros_like, (signal, step, write, read))
        to_decay = decay.new_zeros(len(signal), *decay.shape)
        gradients = (to_signal, to_step, to_decay, to_write, to_read)
        context.kernels.backward((signal, step, decay, write, read), kept, upstream.contiguous(), gradients)
        return None, None, to_signal, to_step, to_decay.sum(0), to_write, to_read


def scan_on_cpu(*inputs: Tensor) -> Tensor:
    from . import on_cpu

    return _Kernels.apply(on_cpu, torch.is_grad_enabled(), *inputs)


def scan_in_triton(*inputs: Tensor) -> Tensor:
    from . import on_triton

    return _Kernels.apply(on_triton, torch.is_grad_enabled(), *inputs)


def scan_in_mamba_ssm(signal: Tensor, step: Tensor, decay: Tensor, write: Tensor, read: Tensor) -> Tensor:
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    signals, steps = (part.mT.flatten(1, 2).contiguous() for part in (signal, step))
    output = selective_scan_fn(
        signals, steps, decay.mT.flatten(0, 1).contiguous(), write.mT.contiguous(), read.mT.contiguous()
    )
    return output.unflatten(1, (signal.shape[1], -1)).mT


_CANDIDATES: dict[str, tuple[Scan, ...]] = {"cpu": (scan_on_cpu,), "cuda": (scan_in_mamba_ssm, scan_in_triton)}


def _works(scan: Scan, device: str) -> bool:
    """Importing proves nothing: mamba-ssm can load without its kernel, and Triton without a compiler."""
    generator = torch.Generator().manual_seed(0)
    shapes = ((1, 2, 5, 8), (1, 2, 5, 8), (2, 4, 8), (1, 2, 5, 4), (1, 2, 5, 4))
    inputs = [torch.rand(shape, generator=generator).to(device) for shape in shapes]
    inputs[2] = -inputs[2]
    try:
        return torch.allclose(scan(*inputs), scan_by_definition(*inputs), atol=1e-4)
    except Exception:
        return False


@cache
def fastest_scan(device: str) -> Scan:
    return next((scan for scan in _CANDIDATES.get(device, ()) if _works(scan, device)), scan_by_definition)


def selective_scan(signal: Tensor, step: Tensor, decay: Tensor, write: Tensor, read: Tensor) -> Tensor:
    """As `scan_by_definition`, always in fp32: half precision loses a long sequence's memory."""
    scan = scan_in_halves if torch.onnx.is_in_onnx_export() else fastest_scan(signal.device.type)
    return scan(*(part.float() for part in (signal, step, decay, write, read)))
