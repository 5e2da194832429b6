"""Scenes, models and timers that the benchmarks share. Files are kept in build/benchmarks."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import rasterio
from affine import Affine
from rasterio.vrt import WarpedVRT

import scarpline
from scarpline.core.imagery import synthetic

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SCARPLINE_DATA", ROOT.parent / "shared" / "data"))
WORK = ROOT / "build" / "benchmarks"
COMMAND = Path(sys.executable).with_name("scarpline")
SIDES = {1: 1024, 17: 4096, 168: 12_960, 250: 15_800}  # by megapixels
TRANSFORM = Affine(3, 0, 576_000, 0, -3, 4_740_000)
WORK.mkdir(parents=True, exist_ok=True)


@cache
def pattern() -> np.ndarray:
    """The real sample scene without its collar where it is at hand, and otherwise the synthetic one."""
    if not (DATA / "scenes/hokkaido_3m.tif").exists():
        return synthetic.draw_landscape(1250, 2000).image.transpose(2, 0, 1)
    with rasterio.open(DATA / "scenes/hokkaido_3m.tif") as raster:
        return raster.read()[:, 16:-16, 16:-16]


def write(path: Path, pixels: np.ndarray, transform: Affine, crs: str = synthetic.CRS, **options: object) -> Path:
    with rasterio.open(
        path, "w", "GTiff", *pixels.shape[:0:-1], len(pixels), crs, transform, pixels.dtype, **options
    ) as raster:
        raster.write(pixels)
    return path


def scene(megapixels: int, kind: str = "8-bit") -> Path:
    """`kind` is "8-bit" (tiled, deflate), "16-bit" (striped, uncompressed) or "degrees" (reprojected)."""
    path, side = WORK / f"{megapixels}-{kind}.tif", SIDES[megapixels]
    if path.exists():
        return path
    if kind == "degrees":
        with rasterio.open(scene(megapixels)) as source, WarpedVRT(source, crs="EPSG:4326") as warped:
            return write(path, warped.read(), warped.transform, warped.crs, tiled=True, compress="deflate", zlevel=1)
    pixels = np.pad(pattern(), ((0, 0), (0, side), (0, side)), "symmetric")[:, :side, :side]
    if kind == "16-bit":
        return write(path, pixels.astype(np.uint16) * 16, TRANSFORM)
    return write(path, pixels, TRANSFORM, tiled=True, compress="deflate", zlevel=1)


def mcd_net() -> Path:
    """Briefly trained on Bijie. Untrained weights amplify rounding errors, so they would be kept in fp32."""
    path = WORK / "mcd-net.safetensors"
    if not path.exists():
        card = ["network=mcd-net", "normalisation=unit", "tile_size=512", "pixel_size_m=[1, 4]"]
        brief = ["crop=128", "epochs=1", "samples_per_epoch=2400"]
        scarpline.run(
            "train",
            recipe="scarp-net-own-data",
            data=DATA / "bijie/train",
            pixel_size=0.8,
            changes=card + brief,
            output=path,
        )
    return path


def mcd_net_as_published() -> AbstractContextManager[object]:
    """While this holds, MCD-Net enlarges and then convolves, as its authors' code does."""
    from torch.nn import functional

    def plain(features, kernel):
        enlarged = functional.interpolate(features, scale_factor=4.0, mode="bilinear", align_corners=True)
        return functional.conv2d(enlarged, kernel, padding=1)

    return mock.patch("scarpline.core.networks.mcdnet.convolved_enlargement", plain)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6]))
"""


def run(*words: object, **environment: str) -> tuple[float, float]:
    """A whole process: seconds, and peak memory in GB."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, words)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return tuple(json.loads(done.stdout))


def extract(image: Path, *options: object, **environment: str) -> tuple[float, float]:
    for old in WORK.glob("out.*"):
        old.unlink()
    return run(
        COMMAND, "extract", "landslides", image, "-o", WORK / "out.gpkg", "--device", "cpu", *options, **environment
    )


def show(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
