"""Traces the regions of a probability raster block by block, and joins them across blocks.

Coordinates are in pixels, with (0, 0) at the raster's upper left corner.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import contourpy
import cv2
import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes
from rasterio.windows import Window

from ..contract.probability import NODATA
from ..imagery.pixels import Array


@dataclass(frozen=True)
class Regions:
    """One entry for each connected region, or for the piece of one that lies in a block."""

    outlines: Array
    pixels: Array
    level_sums: Array
    at_edge: Array  # touches nodata or the raster's border

    @classmethod
    def joined(cls, groups: list[Regions]) -> Regions:
        return cls(*(np.concatenate([getattr(group, item.name) for group in groups]) for item in fields(cls)))

    def __getitem__(self, chosen: Any) -> Regions:
        return Regions(self.outlines[chosen], self.pixels[chosen], self.level_sums[chosen], self.at_edge[chosen])

    def __len__(self) -> int:
        return len(self.outlines)


NO_REGIONS = Regions(np.empty(0, object), np.empty(0), np.empty(0), np.empty(0, bool))


def blocks(width: int, height: int, size: int) -> list[list[Window]]:
    """Rows of windows. Each shares its first row and column with its neighbours, or with a rim of nodata."""

    def spans(length: int) -> list[tuple[int, int]]:
        starts = range(0, length, size)
        return [(start - 1, size + 1 if start != starts[-1] else length - start + 2) for start in starts]

    return [[Window(left, top, across, down) for left, across in spans(width)] for top, down in spans(height)]


_Generator: Any = contourpy.SerialContourGenerator


@lru_cache(maxsize=4)
def _lattice(shape: tuple[int, int]) -> Array:
    return np.indices(shape, np.float64)[::-1]


def trace(levels: Array, window: Window, cut: int) -> Regions:
    """The 4-connected regions at or above `cut`. Outlines cross between pixels where the levels do."""
    inside = (levels >= cut).view(np.uint8)
    if not cv2.countNonZero(inside):
        return NO_REGIONS
    # The class itself, since its factory spends longer checking for NaN than the tracing takes.
    kinds = {
        "line_type": contourpy.LineType.ChunkCombinedOffset,
        "fill_type": contourpy.FillType.ChunkCombinedOffsetOffset,
    }
    plain = {"corner_mask": False, "quad_as_tri": False, "z_interp": contourpy.ZInterp.Linear}
    generator = _Generator(*_lattice(inside.shape), inside, None, **kinds, **plain)
    (points,), (ring_starts,), (outline_starts,) = generator.filled(0.5, 2)
    # Each point lies midway between a pixel inside and one outside, or on an inside pixel at the window's rim.
    low, high = np.floor(points + 1e-6).astype(np.intp), np.ceil(points - 1e-6).astype(np.intp)
    first, second = (levels[corner[:, 1], corner[:, 0]].astype(np.float64) for corner in (low, high))
    beside_nodata = np.minimum(first, second) == NODATA
    crossing = np.clip((cut - 0.5 - first) / np.where(first == second, 1, second - first), 0.05, 0.95)
    points = (
        low
        + (window.col_off + 0.5, window.row_off + 0.5)
        + (high - low) * np.where(beside_nodata, 0.5, crossing)[:, None]
    )
    outlines = shapely.from_ragged_array(
        shapely.GeometryType.POLYGON, points, (ring_starts.astype(np.int64), outline_starts.astype(np.int64))
    )

    count, numbers = cv2.connectedComponents(inside, connectivity=4)
    starts = ring_starts[outline_starts[:-1]].astype(np.intp)
    own = np.maximum(*(numbers[corner[starts, 1], corner[starts, 0]] for corner in (low, high)))
    inside[0], inside[:, 0] = 0, 0  # the neighbour counts these
    counted = np.flatnonzero(inside.view(bool))
    owners = numbers.ravel()[counted]
    pixels, sums = np.bincount(owners, minlength=count), np.bincount(owners, levels.ravel()[counted], count)
    return Regions(outlines, pixels[own], sums[own], np.logical_or.reduceat(beside_nodata, starts))


def on_seam(regions: Regions, window: Window) -> Array:
    west, north, east, south = shapely.bounds(regions.outlines).T - 0.5
    left, top = window.col_off, window.row_off
    return (west <= left) | (north <= top) | (east >= left + window.width - 1) | (south >= top + window.height - 1)


def join(pieces: Regions) -> Regions:
    """Pieces of one region share a stretch of seam exactly. Other regions never touch."""
    if not len(pieces):
        return pieces
    whole = shapely.get_parts(shapely.disjoint_subset_union_all(pieces.outlines))
    piece, owner = shapely.STRtree(whole).query(shapely.point_on_surface(pieces.outlines), "intersects")
    pixels, sums, edges = (
        np.bincount(owner, values[piece], len(whole)) for values in (pieces.pixels, pieces.level_sums, pieces.at_edge)
    )
    return Regions(whole, pixels, sums, edges > 0)


def footprint(levels: Array, window: Window) -> list[Any]:
    """Where a block has data, along pixel edges."""
    valid = levels[1:, 1:] != NODATA
    left, top, across, down = cv2.boundingRect(valid.view(np.uint8))
    origin = Affine.translation(window.col_off + 1, window.row_off + 1)
    if across and valid[top : top + down, left : left + across].all():
        return [shapely.box(*(origin @ (left, top)), *(origin @ (left + across, top + down)))]
    found = shapes(valid.view(np.uint8), mask=valid, transform=origin) if across else ()
    return [shapely.geometry.shape(outline) for outline, _ in found]
