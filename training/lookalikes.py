"""Paints things that are bright and bare but are no landform, of which the labelled data shows too few."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..core.imagery.pixels import Array
from .tiles import BACKGROUND, IGNORED, Labelled


def _noise(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> Array:
    coarse = rng.standard_normal([int(length / size) + 2 for length in shape[:2]], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _band(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """A river or a broad road: of nearly even width, and running right across."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    rows, columns = rows - rng.uniform(0, shape[0]), columns - rng.uniform(0, shape[1])
    angle, half_width = rng.uniform(0, math.pi), math.exp(rng.uniform(math.log(3), math.log(40)))
    along, across = (
        columns * math.cos(angle) + rows * math.sin(angle),
        rows * math.cos(angle) - columns * math.sin(angle),
    )
    bend = rng.uniform(0, 25) * np.sin(along / rng.uniform(35, 110))
    banks = _noise(shape, rng.uniform(6, 25), rng) * rng.uniform(0, 0.12) * half_width
    return ((half_width + banks - np.abs(across - bend)) / rng.uniform(0.7, 2.5)).clip(0, 1)


def _patch(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Cloud with a soft edge, or snow with a sharp one."""
    size = rng.uniform(30, 110)
    field = _noise(shape, size, rng) + 0.35 * _noise(shape, size / 3, rng) + 0.12 * _noise(shape, size / 9, rng)
    return ((field - rng.uniform(0.5, 1.2)) * math.exp(rng.uniform(0, 2.5))).clip(0, 1)


def paint_lookalike(tile: Labelled, rng: np.random.Generator) -> None:
    values = tile.pixels.values
    shape, warmth = values.shape, np.linspace(1, -1, values.shape[2])
    if rng.random() < 0.75:
        cover, grain = _band(shape, rng), rng.uniform(0, 1) ** 2 * 22
        colour = rng.uniform(120, 250) * (1 + warmth * rng.uniform(-0.05, 0.09) + rng.normal(0, 0.015, shape[2]))
    else:
        cover, grain = _patch(shape, rng), rng.uniform(0, 2)
        colour = rng.uniform(205, 255) * (1 + warmth * rng.uniform(-0.05, 0.01))
    texture = grain * _noise(shape, rng.uniform(1, 3.5), rng) + rng.uniform(1, 9) * _noise(
        shape, rng.uniform(8, 40), rng
    )
    values[:] = (values + (colour + texture[..., None] - values) * cover[..., None]).clip(0, 255)
    tile.labels[(cover > 0.5) & (tile.labels != IGNORED)] = BACKGROUND
