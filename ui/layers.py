"""Inventories as QGIS layers."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsVariantUtils,
    QgsVectorLayer,
)

from ..core.contract.card import LANDFORMS
from ..core.contract.fields import SURVEYED
from .text import tr

EXPORT_KINDS = "Shapefile (*.shp);;GeoJSON (*.geojson);;KML (*.kml);;CSV (*.csv)"


def plain(value: Any) -> Any:
    """None for QGIS's NULL."""
    return None if value is None or QgsVariantUtils.isNull(value) else value


def path_of(layer: QgsMapLayer) -> Path:
    return Path(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or "")


def table_of(layer: QgsVectorLayer) -> str:
    named = QgsProviderRegistry.instance().decodeUri("ogr", layer.source()).get("layerName")
    return str(plain(named) or first_table(path_of(layer)))


def first_table(path: Path) -> str:
    """The layer that QGIS opens when it is given the file alone."""
    found = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path))
    return str(found[0].name()) if found else ""


def source(path: Path | str, table: str) -> str:
    return f"{path}|layername={table}"


def is_inventory(layer: Any) -> bool:
    return (
        isinstance(layer, QgsVectorLayer)
        and layer.providerType() == "ogr"
        and {"uid", "run", "status", "origin"} <= set(layer.fields().names())
        and path_of(layer).suffix.lower() == ".gpkg"
        and table_of(layer) in LANDFORMS
    )


def is_temporary(layer: QgsMapLayer) -> bool:
    """QGIS deletes this folder when it ends."""
    return Path(QgsProcessingUtils.tempFolder()).resolve() in path_of(layer).resolve().parents


def open_layers(path: Path, project: QgsProject | None = None, table: str | None = None) -> list[QgsVectorLayer]:
    """The project's layers that show that file."""
    layers = (project or QgsProject.instance()).mapLayers().values()
    wanted = os.path.normcase(path.resolve())
    return [
        layer
        for layer in layers
        if isinstance(layer, QgsVectorLayer)
        and layer.providerType() == "ogr"
        and os.path.normcase(path_of(layer).resolve()) == wanted
        and table in (None, table_of(layer))
    ]


def show(path: Path, table: str) -> QgsVectorLayer:
    """The project's layer for that table, which is added on top if it is not there."""
    for layer in open_layers(path, table=table):
        return layer
    layer = QgsVectorLayer(source(path, table), f"{path.stem} {table}", "ogr")
    if is_temporary(layer):
        layer.setName(tr("{} (temporary)").format(table))
    QgsProject.instance().addMapLayer(layer, False)
    QgsProject.instance().layerTreeRoot().insertLayer(0, layer)
    return layer


def last_run(layer: QgsVectorLayer) -> dict[str, Any]:
    """The newest row of `surveyed` for this inventory, or nothing."""
    surveyed = QgsVectorLayer(source(path_of(layer), SURVEYED), "", "ogr", QgsVectorLayer.LayerOptions(False))
    request = QgsFeatureRequest().setFilterExpression(f"landform = '{table_of(layer)}'")
    runs = sorted(surveyed.getFeatures(request), key=lambda run: run.id()) if surveyed.isValid() else []
    return {name: plain(value) for name, value in runs[-1].attributeMap().items()} if runs else {}
