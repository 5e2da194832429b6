"""Has QGIS read a layer that the runtime cannot open, such as WMS, XYZ, ECW or MrSID, into a GeoTIFF."""

from __future__ import annotations

import math
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsGeometry,
    QgsProcessingFeedback,
    QgsRasterBlockFeedback,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsRectangle,
)
from qgis.PyQt.QtCore import Qt, QThread

from ..core.contract.card import Card
from ..core.contract.errors import Cancelled, ScarplineError
from ..core.contract.limits import MOST_PIXELS_THROUGH_QGIS, check_size, working_pixel_size
from ..core.contract.redaction import redact
from ..ui.ground import metres_per_unit, native_pixel_size
from ..ui.layers import path_of
from ..ui.text import tr


def needs_drawing(layer: QgsRasterLayer) -> bool:
    proprietary = path_of(layer).suffix.lower() in (".ecw", ".sid")
    return layer.providerType() != "gdal" or proprietary or "authcfg=" in layer.source()


class Drawing:
    """Made on the main thread, where the layer may be read. `save` can then run on any."""

    def __init__(self, layer: QgsRasterLayer, area: QgsGeometry | None, card: Card, resolution: float | None) -> None:
        self._crs, self._context = layer.crs(), layer.transformContext()
        extent = layer.extent() if area is None else area.boundingBox().intersect(layer.extent())
        if extent.isEmpty():
            raise ScarplineError(tr("The area of interest lies outside the image. Check both, and their CRSs."))
        native = native_pixel_size(layer)
        size = working_pixel_size(card, native or resolution or card.pixel_size_m[0], resolution)
        across, down = (size / metres for metres in metres_per_unit(self._crs, extent.center()))
        check_size(extent.width() / across, extent.height() / down, MOST_PIXELS_THROUGH_QGIS)
        # The network needs to see a little beyond the area.
        extent = extent.buffered(card.overlap * across).intersect(layer.extent())
        self._width, self._height = math.ceil(extent.width() / across), math.ceil(extent.height() / down)
        west, north = extent.xMinimum(), extent.yMaximum()
        self._extent = QgsRectangle(west, north - self._height * down, west + self._width * across, north)
        self._pipe = QgsRasterPipe()
        self._pipe.set(layer.dataProvider().clone())
        self._pipe.moveToThread(None)

    def save(self, path: Path, feedback: QgsProcessingFeedback) -> None:
        self._pipe.moveToThread(QThread.currentThread())
        feedback.setProgressText(tr("Reading the layer through QGIS"))
        watcher = QgsRasterBlockFeedback()
        feedback.canceled.connect(watcher.cancel, Qt.ConnectionType.DirectConnection)
        watcher.progressChanged.connect(feedback.setProgress, Qt.ConnectionType.DirectConnection)
        writer = QgsRasterFileWriter(str(path))
        # The setter was renamed in QGIS 3.44.
        (getattr(writer, "setCreationOptions", None) or writer.setCreateOptions)(["TILED=YES", "BIGTIFF=IF_SAFER"])
        outcome = writer.writeRaster(
            self._pipe, self._width, self._height, self._extent, self._crs, self._context, watcher
        )
        if feedback.isCanceled():
            raise Cancelled
        if outcome != Qgis.RasterFileWriterResult.Success or watcher.errors():
            reason = redact(next(iter(watcher.errors()), "")) or tr("the disk may be full")
            raise ScarplineError(
                tr("QGIS could not read all of the layer ({}). Check its source, and run again.").format(reason)
            )
