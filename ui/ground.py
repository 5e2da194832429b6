"""Ground distances, on QGIS's side."""

from __future__ import annotations

import math

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCsException,
    QgsDistanceArea,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
)


def ruler(crs: QgsCoordinateReferenceSystem) -> QgsDistanceArea:
    """Measures on the CRS's own ellipsoid, whatever the project is set to."""
    measurer = QgsDistanceArea()
    measurer.setSourceCrs(crs, QgsProject.instance().transformContext())
    measurer.setEllipsoid(crs.ellipsoidAcronym())
    return measurer


def metres_per_unit(crs: QgsCoordinateReferenceSystem, point: QgsPointXY) -> tuple[float, float]:
    """Along x and along y."""
    measurer, step = ruler(crs), 1e-4 if crs.isGeographic() else 10.0
    try:
        along_x, along_y = (
            measurer.convertLengthMeasurement(measurer.measureLine(point, end), Qgis.DistanceUnit.Meters) / step
            for end in (QgsPointXY(point.x() + step, point.y()), QgsPointXY(point.x(), point.y() + step))
        )
    except QgsCsException:
        return 1.0, 1.0
    return along_x or 1.0, along_y or 1.0


def native_pixel_size(layer: QgsRasterLayer) -> float | None:
    """In metres. A map service has none."""
    if not layer.width() or layer.providerType() == "wms":
        return None
    along_x, along_y = metres_per_unit(layer.crs(), layer.extent().center())
    return math.sqrt(layer.rasterUnitsPerPixelX() * along_x * layer.rasterUnitsPerPixelY() * along_y)
