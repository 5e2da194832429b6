"""Pixels as pictures for people."""

from __future__ import annotations

from pathlib import Path

import cv2

from .pixels import Array


def as_rgb(values: Array) -> Array:
    """The first three bands, or the first as grey."""
    return values[..., :3].copy() if values.shape[2] >= 3 else values[..., :1].repeat(3, axis=2)


def write_png(path: Path, picture: Array) -> None:
    path.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())  # imwrite fails on non-ASCII Windows paths
