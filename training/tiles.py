"""Labelled tiles, as every kind of training data is held."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
from affine import Affine

from ..core.imagery.pixels import Array, Pixels, resample, warp

BACKGROUND, FOREGROUND, IGNORED = 0, 1, 255


@dataclass(frozen=True)
class Labelled:
    """`labels` is (row, column): BACKGROUND, FOREGROUND or IGNORED."""

    pixels: Pixels
    labels: Array

    def warped(self, to_source: Affine, shape: tuple[int, int], mirror: bool = False) -> Labelled:
        pixels = resample(self.pixels, to_source, shape, mirror)
        labels = warp(self.labels, to_source, shape, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
        labels[~pixels.valid] = IGNORED
        return Labelled(pixels, labels)

    def resized(self, height: int, width: int) -> Labelled:
        rows, columns = self.labels.shape
        return self.warped(Affine.scale(columns / width, rows / height), (height, width))


@dataclass(frozen=True)
class Tile:
    name: str
    place: str  # tiles of one place never end up on both sides of a split
    pixel_size_m: float | None
    load: Callable[[], Labelled]
    overlaps: frozenset[str] = frozenset()  # other places that show some of the same ground


@dataclass(frozen=True)
class TileSet:
    name: str
    tiles: Sequence[Tile]
    share: float | None = None
    zoom: tuple[float, float] | None = None
    credit: str = ""
    terms: str = ""

    def split(self, holdout: float) -> tuple[TileSet, TileSet]:
        """Training and validation parts. The split ignores the seed, so that runs can be compared."""
        places = sorted({tile.place for tile in self.tiles}, key=lambda place: hashlib.sha256(place.encode()).digest())
        count = min(max(round(len(places) * holdout), 1), len(places) - 1) if holdout else 0
        held = set(places[:count])
        return (
            replace(self, tiles=[tile for tile in self.tiles if held.isdisjoint({tile.place, *tile.overlaps})]),
            replace(self, tiles=[tile for tile in self.tiles if tile.place in held]),
        )
