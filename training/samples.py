"""Draws augmented training crops from labelled tiles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from affine import Affine
from torch.utils.data import Dataset

from ..core.contract.card import Card
from ..core.imagery.pixels import Array, Pixels
from .colour import degrade, recolour
from .lookalikes import paint_lookalike
from .recipe import Recipe
from .swarms import as_donor, paint_swarm
from .tiles import FOREGROUND, IGNORED, Labelled, Tile, TileSet

_CACHE_BYTES = 1_500_000_000


class Samples(Dataset[tuple[Array, Array]]):
    """One epoch's crops. Each depends only on the seed, the epoch and its index, so a run can resume."""

    def __init__(self, sets: Sequence[TileSet], recipe: Recipe, card: Card, odds: Array | None = None) -> None:
        """Without `odds`, the tiles take turns."""
        self.epoch = 0
        self._recipe, self._card, self._changes = recipe, card, recipe.augmentation
        self._tiles = [tile for tiles in sets for tile in tiles.tiles]
        self._zooms = [tiles.zoom or self._changes.zoom for tiles in sets for _ in tiles.tiles]
        self._in_turn = odds is None
        self._odds = np.cumsum(np.ones(len(self._tiles)) if odds is None else odds)
        self._cache: dict[int, Labelled] = {}
        self._cached_bytes = 0

    def __len__(self) -> int:
        return max(self._recipe.samples_per_epoch or len(self._tiles), self._recipe.batch_size)

    def __getitem__(self, index: int) -> tuple[Array, Array]:
        rng = np.random.default_rng([self._recipe.seed, self.epoch, index])
        size = self._recipe.crop
        canvas = Labelled(Pixels.blank(size, size, self._card.fill), np.full((size, size), IGNORED, np.uint8))
        for number, (top, left, height, width) in enumerate(self._cells(rng)):
            chosen = self._next(index) if self._in_turn and number == 0 else self._any(rng)
            piece = self._piece(chosen, (height, width), rng)
            canvas.pixels.paste(piece.pixels, top, left)
            canvas.labels[top : top + height, left : left + width] = piece.labels
        if rng.random() < self._changes.nodata:
            self._cut_off_a_side(canvas, rng)
        return canvas.pixels.values, canvas.labels

    def _next(self, index: int) -> int:
        order = np.random.default_rng([self._recipe.seed, self.epoch]).permutation(len(self._tiles))
        return int(order[index % len(order)])

    def _any(self, rng: np.random.Generator) -> int:
        return int(np.searchsorted(self._odds, rng.random() * self._odds[-1]))

    def _loaded(self, number: int) -> Labelled:
        if number in self._cache:
            return self._cache[number]
        labelled = self._tiles[number].load()
        if self._cached_bytes < _CACHE_BYTES:
            self._cache[number] = labelled
            self._cached_bytes += labelled.pixels.values.nbytes + 2 * labelled.labels.nbytes
        return labelled

    def _cells(self, rng: np.random.Generator) -> list[tuple[int, int, int, int]]:
        """The whole crop, or two to four parts of it that each get a tile of their own."""
        size = self._recipe.crop
        if rng.random() >= self._changes.mosaic:
            return [(0, 0, size, size)]
        cuts = [[0, int(size * rng.uniform(0.35, 0.65)), size] for _ in range(2)]
        if rng.random() < 0.5:
            cuts[rng.integers(2)] = [0, size]
        rows, columns = ([(start, end - start) for start, end in pairwise(cut)] for cut in cuts)
        return [(top, left, height, width) for top, height in rows for left, width in columns]

    def _piece(self, number: int, shape: tuple[int, int], rng: np.random.Generator) -> Labelled:
        piece = self._view(number, shape, rng)
        if rng.random() < self._changes.swarms / (1 + 2 * self._is_enlarged(number)) and self._donors:
            paint_swarm(piece, self._donors, rng)
        if rng.random() < self._changes.paste:
            self._paste_onto(piece, self._view(self._any(rng), shape, rng), rng)
        values = piece.pixels.values
        if self._changes.colour and rng.random() < 0.85:
            values = recolour(piece.pixels, self._changes.colour, rng)
        piece = Labelled(Pixels(values, piece.pixels.valid), piece.labels)
        if rng.random() < self._changes.lookalikes:
            paint_lookalike(piece, rng)
        if rng.random() < self._changes.blur:
            values[:] = degrade(values, rng)
        return piece

    def _is_enlarged(self, number: int) -> bool:
        return (self._tiles[number].pixel_size_m or 0) > self._card.pixel_size_m[1]

    @cached_property
    def _donors(self) -> list[Labelled]:
        sharp = (self._loaded(number) for number in range(len(self._tiles)) if not self._is_enlarged(number))
        return [as_donor(tile) for tile in sharp if (tile.labels == FOREGROUND).any()]

    def _steps(self, tile: Tile, rows: int, columns: int) -> tuple[float, float]:
        """Tile pixels per crop pixel, across and down, before any zoom."""
        if self._recipe.resize:
            return columns / self._recipe.crop, rows / self._recipe.crop
        step = self._card.working_pixel_size(tile.pixel_size_m) / tile.pixel_size_m if tile.pixel_size_m else 1.0
        return step, step

    def _view(self, number: int, shape: tuple[int, int], rng: np.random.Generator) -> Labelled:
        """A random part of a tile, zoomed, turned and flipped."""
        source, changes = self._loaded(number), self._changes
        rows, columns = source.labels.shape
        least, most = map(math.log, self._zooms[number])
        zoom = math.exp(rng.triangular(least, np.clip(0, least, most), most) if least < most else least)
        across, down = (step / zoom for step in self._steps(self._tiles[number], rows, columns))
        # Tiles are centred on their landslide, which a network must not come to rely on.
        slack = 0.0 if self._recipe.resize else 0.2
        centre = [
            size / 2 + rng.uniform(-1, 1) * (abs(size - seen) / 2 + slack * min(size, seen))
            for size, seen in ((columns, shape[1] * across), (rows, shape[0] * down))
        ]
        angle = rng.uniform(-1, 1) * changes.rotation
        if changes.rotation >= 90 and rng.random() < 0.5:
            angle = round(angle / 90) * 90  # keeps the sharpness and the upright edges of real tiles
        flips = rng.choice([-1, 1], 2) if changes.flips else (1, 1)
        stretch = changes.stretch ** rng.triangular(-0.5, 0, 0.5)
        to_source = (
            Affine.translation(*np.round(centre))
            @ Affine.scale(across, down)
            @ Affine.rotation(angle)
            @ Affine.scale(flips[0] * stretch, flips[1] / stretch)
            @ Affine.translation(-(shape[1] // 2), -(shape[0] // 2))
        )
        return source.warped(to_source, shape, mirror=rng.random() >= changes.nodata)

    @staticmethod
    def _paste_onto(ground: Labelled, donor: Labelled, rng: np.random.Generator) -> None:
        """Move the donor's landforms, with a rim of their own surroundings, onto other ground."""
        landform = (donor.labels == FOREGROUND).view(np.uint8)
        if not 0 < landform.mean() < 0.5:
            return
        rim = int(rng.integers(1, 5))
        grown = cv2.dilate(landform, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * rim + 1,) * 2))
        weight = cv2.GaussianBlur(grown.astype(np.float32), (0, 0), rim / 2) * donor.pixels.valid * ground.pixels.valid
        own, other = ground.pixels.values, donor.pixels.values
        gain = np.clip(own[::4, ::4].mean((0, 1)) / (other[::4, ::4].mean((0, 1)) + 1), 0.7, 1.5).astype(np.float32)
        own[:] = (own + (other * gain - own) * weight[..., None]).clip(0, 255)
        ground.labels[weight > 0.5] = donor.labels[weight > 0.5]

    def _cut_off_a_side(self, canvas: Labelled, rng: np.random.Generator) -> None:
        size = self._recipe.crop
        angle = rng.uniform(0, 2 * math.pi) if rng.random() < 0.5 else rng.integers(4) * math.pi / 2
        rows, columns = np.ogrid[:size, :size]
        distance = (rows - size / 2) * math.sin(angle) + (columns - size / 2) * math.cos(angle)
        gone = distance > size * rng.uniform(0.2, 0.48)
        canvas.pixels.values[gone] = self._card.fill
        canvas.labels[gone] = IGNORED
