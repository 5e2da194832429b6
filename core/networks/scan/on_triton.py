"""The selective scan in Triton, for CUDA where mamba-ssm is not to be had.

Each program keeps the states of a few channels in registers and walks the whole sequence.
"""

# Triton reads these annotations at run time, so this module does not postpone them.
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

CHUNK = 32  # the backward pass keeps every 32nd state and recomputes those between
_LANES = 16  # channels for each program


@triton.jit
def _forward(  # type: ignore[no-untyped-def]
    signal, step, decay, write, read, output, kept, directions, length, count, channels,
    keep: tl.constexpr, chunk_size: tl.constexpr, states: tl.constexpr, lanes: tl.constexpr,
):  # fmt: skip
    job = tl.program_id(0).to(tl.int64)
    n, c = tl.arange(0, states), tl.program_id(1) * lanes + tl.arange(0, lanes)
    cell, both = n[:, None] * channels + c[None, :], (n[:, None] < count) & (c[None, :] < channels)
    rate = tl.load(decay + job % directions * count * channels + cell, both, 0.0)
    state = tl.zeros((states, lanes), tl.float32)
    for t in range(length):
        if keep:  # noqa: SIM102 (one test is made when compiling, the other when running)
            if t % chunk_size == 0:
                tl.store(
                    kept + (job * tl.cdiv(length, chunk_size) + t // chunk_size) * count * channels + cell, state, both
                )
        at = job * length + t
        value, size = (
            tl.load(signal + at * channels + c, c < channels, 0.0),
            tl.load(step + at * channels + c, c < channels, 0.0),
        )
        into, out_of = tl.load(write + at * count + n, n < count, 0.0), tl.load(read + at * count + n, n < count, 0.0)
        state = tl.exp(size[None, :] * rate) * state + into[:, None] * (size * value)[None, :]
        tl.store(output + at * channels + c, tl.sum(out_of[:, None] * state, 0), c < channels)


@triton.jit
def _backward(  # type: ignore[no-untyped-def]
    signal, step, decay, write, read, kept, upstream, scratch, to_signal, to_step, to_decay, to_write, to_read,
    directions, length, count, channels, chunk_size: tl.constexpr, states: tl.constexpr, lanes: tl.constexpr,
):  # fmt: skip
    job = tl.program_id(0).to(tl.int64)
    n, c = tl.arange(0, states), tl.program_id(1) * lanes + tl.arange(0, lanes)
    cell, both = n[:, None] * channels + c[None, :], (n[:, None] < count) & (c[None, :] < channels)
    rate = tl.load(decay + job % directions * count * channels + cell, both, 0.0)
    carried, to_rate = tl.zeros((states, lanes), tl.float32), tl.zeros((states, lanes), tl.float32)
    chunks = tl.cdiv(length, chunk_size)
    for from_end in range(chunks):
        chunk = chunks - 1 - from_end
        first = job * length + chunk * chunk_size
        span = tl.minimum(chunk_size, length - chunk * chunk_size)
        state = tl.load(kept + (job * chunks + chunk) * count * channels + cell, both, 0.0)
        for k in range(span):
            tl.store(scratch + (job * chunk_size + k) * count * channels + cell, state, both)
            at = first + k
            value, size = (
                tl.load(signal + at * channels + c, c < channels, 0.0),
                tl.load(step + at * channels + c, c < channels, 0.0),
            )
            into = tl.load(write + at * count + n, n < count, 0.0)
            state = tl.exp(size[None, :] * rate) * state + into[:, None] * (size * value)[None, :]
        tl.debug_barrier()  # another thread may read what this one stored
        for back in range(span):
            old = tl.load(scratch + (job * chunk_size + span - 1 - back) * count * channels + cell, both, 0.0)
            at = first + span - 1 - back
            value, size = (
                tl.load(signal + at * channels + c, c < channels, 0.0),
                tl.load(step + at * channels + c, c < channels, 0.0),
            )
            into, out_of = (
                tl.load(write + at * count + n, n < count, 0.0),
                tl.load(read + at * count + n, n < count, 0.0),
            )
            given = tl.load(upstream + at * channels + c, c < channels, 0.0)
            carried += out_of[:, None] * given[None, :]
            tl.atomic_add(to_read + at * count + n, tl.sum(state * given[None, :], 1), n < count)
            tl.atomic_add(to_write + at * count + n, tl.sum(carried * (size * value)[None, :], 1), n < count)
            to_input = tl.sum(carried * into[:, None], 0)
            carried *= tl.exp(size[None, :] * rate)
            to_rate += carried * old * size[None, :]
            tl.store(to_signal + at * channels + c, to_input * size, c < channels)
            tl.store(to_step + at * channels + c, to_input * value + tl.sum(carried * old * rate, 0), c < channels)
            state = old
        tl.debug_barrier()
    tl.store(to_decay + job * count * channels + cell, to_rate, both)


def _launch(kernel: Any, inputs: tuple[Tensor, ...], *others: Tensor, **constants: Any) -> None:
    batch, directions, length, channels = inputs[0].shape
    count = inputs[2].shape[1]
    sizes = {"chunk_size": CHUNK, "states": triton.next_power_of_2(count), "lanes": _LANES}
    grid = (batch * directions, triton.cdiv(channels, _LANES))
    with torch.cuda.device_of(inputs[0]):
        kernel[grid](*inputs, *others, directions, length, count, channels, **constants, **sizes, num_warps=1)


def forward(inputs: tuple[Tensor, ...], output: Tensor, kept: Tensor) -> None:
    _launch(_forward, inputs, output, kept if kept.numel() else output, keep=kept.numel() > 0)


def backward(inputs: tuple[Tensor, ...], kept: Tensor, upstream: Tensor, gradients: tuple[Tensor, ...]) -> None:
    scratch = kept.new_empty(*kept.shape[:2], CHUNK, *kept.shape[3:])
    _launch(_backward, inputs, kept, upstream, scratch, *gradients)
