"""Small rasters and inventories with known answers."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine

from scarpline.core.contract.probability import Provenance

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"
needs_real_data = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the real imagery in ../shared is absent")

UTM = "EPSG:32654"
WEST, NORTH = 500_000.0, 4_700_000.0
FOREST, SOIL = (40, 90, 40), (200, 120, 80)


def grid(size=2.0):
    return Affine(size, 0, WEST, 0, -size, NORTH)


def box(left, top, width, height, size=2.0):
    """In map coordinates, from pixels."""
    return shapely.box(*(grid(size) @ (left, top + height)), *(grid(size) @ (left + width, top)))


def picture(height, width, *patches):
    """(band, row, column): forest, with soil in each (left, top, width, height)."""
    image = np.empty((3, height, width), np.uint8)
    image[:] = np.array(FOREST)[:, None, None]
    for left, top, across, down in patches:
        image[:, top : top + down, left : left + across] = np.array(SOIL)[:, None, None]
    return image


def write_raster(path, data, transform=None, crs=UTM, driver="GTiff", tags=None, descriptions=None, **profile):
    data = data if data.ndim == 3 else data[None]
    shape = dict(zip(("count", "height", "width"), data.shape, strict=True))
    with rasterio.open(
        path, "w", driver, dtype=data.dtype, crs=crs, transform=transform or grid(), **shape, **profile
    ) as raster:
        raster.write(data)
        raster.update_tags(**(tags or {}))
        if descriptions:
            raster.descriptions = descriptions
    return path


def write_probability(path, levels, size=2.0, image_id="first", transform=None, crs=UTM, landform="landslides"):
    provenance = Provenance(landform, "image.tif", image_id, "a-model", "0" * 64, 0.5, size, "CPU")
    return write_raster(path, levels.astype(np.uint8), transform or grid(size), crs, tags=provenance.tags(), nodata=0)


def levels_with(height, width, *patches):
    """Each patch is (left, top, width, height), and may add its level."""
    levels = np.ones((height, width), np.uint8)
    for left, top, across, down, *level in patches:
        levels[top : top + down, left : left + across] = level[0] if level else 255
    return levels


def write_polygons(path, polygons, crs=UTM, layer=None):
    pyogrio.raw.write(path, shapely.to_wkb(np.array(polygons)), [], [], layer=layer, geometry_type="Unknown", crs=crs)
    return path


def read(path, layer="landslides"):
    """Through GDAL, not through our own reader. One dictionary for each feature, largest first."""
    meta, _, shapes, columns = pyogrio.raw.read(path, layer=layer)
    rows = [
        dict(zip(meta["fields"], values, strict=True), shape=shapely.from_wkb(shape))
        for shape, *values in zip(shapes, *columns, strict=True)
    ]
    return sorted(rows, key=lambda row: -row["shape"].area)


def outline(path):
    return shapely.union_all([row["shape"] for row in read(path)])


def iou(first, second):
    return first.intersection(second).area / first.union(second).area


def edit(path, statement, *values):
    """As another program would, knowing nothing of Scarpline."""
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("ST_IsEmpty", 1, lambda _: 0)
        for name, side in (("ST_MinX", 0), ("ST_MinY", 1), ("ST_MaxX", 2), ("ST_MaxY", 3)):
            database.create_function(name, 1, lambda blob, side=side: shapely.from_wkb(blob[40:]).bounds[side])
        return database.execute(statement, values).fetchall()


def leftovers(folder):
    return sorted(path.name for path in Path(folder).iterdir() if path.name.startswith(".") or "-journal" in path.name)
