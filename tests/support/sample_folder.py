"""Writes the synthetic scene and its DEM: python sample_folder.py FOLDER"""

import sys
from pathlib import Path

import rasterio

import scarpline
from scarpline.core.imagery.synthetic import CRS, TRANSFORM, draw_landscape

folder, heights = Path(sys.argv[1]), draw_landscape().elevation
scarpline.run("sample", output=folder / "scene.tif", overwrite=True)
with rasterio.open(folder / "dem.tif", "w", "GTiff", *heights.shape[::-1], 1, CRS, TRANSFORM, "float32") as dem:
    dem.write(heights, 1)
