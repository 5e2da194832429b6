"""Reads a mask in any common coding."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from rasterio.enums import ColorInterp

from ..core.contract.errors import ScarplineError
from ..core.imagery.pixels import Array
from ..core.imagery.source import open_raster, reading
from .tiles import IGNORED


def read_mask(path: Path) -> Array:
    """Black or 0 is background, and the one other value or colour is foreground.

    Beside 0 and 1, higher values mean "ignore", as in Pascal VOC and the MCD data set.
    """
    with open_raster(str(path)) as dataset, reading(str(path)):
        bands = [band for band, role in enumerate(dataset.colorinterp, 1) if role != ColorInterp.alpha]
        planes, nodata = dataset.read(bands), dataset.nodata
        table = dataset.colormap(1) if ColorInterp.palette in dataset.colorinterp else {}
    if 1 in table and any(table[0][:3]) and not any(table[1][:3]):  # an optimiser has put black second
        planes = 1 - planes
    values = planes.max(axis=0)
    missing = np.isnan(values) | (values == nodata if nodata not in (None, 0, 1, 255) else False)
    levels, counts = np.unique(values[~missing], return_counts=True)
    marked = levels[levels > 0]
    if len(marked) <= 1:
        labels = values > 0
    elif marked[0] == 1 and len(marked) <= 3 and (len(marked) == 2 or marked[-1] == 255):
        labels, missing = values == 1, missing | (values > 1)
    elif (
        len(marked) > 5 and counts[(levels > marked[-1] * 0.3) & (levels < marked[-1] * 0.7)].sum() < 0.1 * values.size
    ):
        labels = values > marked[-1] / 2  # blurred by JPEG or by resizing
    else:
        raise ScarplineError(
            f"The mask {path} holds several classes (values {', '.join(map(str, levels[:6]))}). "
            "Save it with 0 for background and one other value for the landform."
        )
    return np.where(missing, IGNORED, labels).astype(np.uint8)
