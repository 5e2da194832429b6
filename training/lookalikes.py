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


def _course(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """The signed distance from a winding line that runs right across."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    rows, columns = rows - rng.uniform(0, shape[0]), columns - rng.uniform(0, shape[1])
    angle = rng.uniform(0, math.pi)
    along, across = (
        columns * math.cos(angle) + rows * math.sin(angle),
        rows * math.cos(angle) - columns * math.sin(angle),
    )
    return (across - rng.uniform(0, 25) * np.sin(along / rng.uniform(30, 110))).astype(np.float32)


def _band(course: Array, half_width: float, rng: np.random.Generator) -> Array:
    """Of nearly even width, which no slide is."""
    banks = _noise(course.shape, rng.uniform(6, 25), rng) * rng.uniform(0, 0.12) * half_width
    return ((half_width + banks - np.abs(course)) / rng.uniform(0.7, 2.5)).clip(0, 1)


def _patch(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Cloud with a soft edge, or snow with a sharp one."""
    size = rng.uniform(30, 110)
    field = _noise(shape, size, rng) + 0.35 * _noise(shape, size / 3, rng) + 0.12 * _noise(shape, size / 9, rng)
    return ((field - rng.uniform(0.5, 1.2)) * math.exp(rng.uniform(0, 2.5))).clip(0, 1)


def _paint(tile: Labelled, cover: Array, colour: Array, grain: float, rng: np.random.Generator) -> None:
    values = tile.pixels.values
    fine, broad = (_noise(values.shape, size, rng) for size in (rng.uniform(1, 3.5), rng.uniform(5, 40)))
    texture = grain * fine + rng.uniform(1, 12) * broad
    values[:] = (values + ((colour + texture[..., None]).clip(0, 255) - values) * cover[..., None]).clip(0, 255)
    tile.labels[(cover > 0.5) & (tile.labels != IGNORED)] = BACKGROUND


def paint_lookalike(tile: Labelled, rng: np.random.Generator) -> None:
    """Cloud, snow, a road, or a river, which may have a bar of gravel along one bank."""
    shape = tile.pixels.values.shape
    warmth = np.linspace(1, -1, shape[2])

    def pale() -> Array:
        tint = warmth * rng.uniform(-0.05, 0.09) + rng.normal(0, 0.018, shape[2])
        return rng.triangular(110, 235, 275) * (1 + tint)

    if rng.random() < 0.15:
        white = rng.uniform(205, 255) * (1 + warmth * rng.uniform(-0.05, 0.01))
        _paint(tile, _patch(shape, rng), white, rng.uniform(0, 2), rng)
        return
    course, half_width = _course(shape, rng), math.exp(rng.uniform(math.log(3), math.log(55)))
    if rng.random() < 0.4:
        bar = _band(course - half_width, half_width * rng.uniform(0.2, 0.7), rng)
        _paint(tile, bar, pale(), rng.uniform(0, 26), rng)
    _paint(tile, _band(course, half_width, rng), pale(), rng.uniform(0, 1) ** 2 * 22, rng)
