"""Brings 11- to 16-bit and float imagery to the 8-bit look that the models were trained on."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from .pixels import Array

_DARKEST, _BRIGHTEST = 15.0, 185.0
_MEDIAN_RANGE = (55.0, 120.0)


@dataclass(frozen=True)
class Scaling:
    """8-bit value = raw value x gain + the band's offset. One gain for all bands keeps the colours."""

    gain: float
    offsets: tuple[float, ...]

    @classmethod
    def fit(cls, sample: Array) -> Scaling:
        """`sample` is (pixel, band), valid pixels only."""
        if not len(sample):
            return cls(1.0, (0.0,) * sample.shape[1])
        dark = np.percentile(sample, 0.5, axis=0)  # each band's haze, and any offset of the product
        median, bright = np.maximum(np.percentile((sample - dark).mean(axis=1), [50, 99.5]), 1e-12)
        # Cloud or snow would set the bright end and leave the ground black, so the median has the last word.
        least, most = ((level - _DARKEST) / median for level in _MEDIAN_RANGE)
        gain = float(np.clip((_BRIGHTEST - _DARKEST) / bright, least, most))
        return cls(gain, tuple(float(_DARKEST - level * gain) for level in dark))

    def apply(self, raw: Array) -> Array:
        """(band, row, column) of any type, to the same in 8 bits."""
        planes = raw if raw.dtype in (np.uint8, np.uint16, np.int16, np.float32) else raw.astype(np.float32)
        return np.stack(
            [
                cv2.addWeighted(plane, self.gain, plane, 0, offset, dtype=cv2.CV_8U)
                for plane, offset in zip(planes, self.offsets, strict=True)
            ]
        )
