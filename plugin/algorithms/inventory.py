"""The algorithms that work on an inventory."""

from __future__ import annotations

from typing import ClassVar

from qgis.core import QgsProcessingContext, QgsProcessingOutputNumber, QgsProcessingOutputVectorLayer

from ...ui import layers
from ...ui.text import tr
from .area import area_parameters, read_area
from .base import Algorithm
from .parameters import FileOut, InventoryIn, Parameter, Polygons, RasterFile, Values


def inventory_input() -> Parameter:
    return InventoryIn("INPUT", tr("Inventory"), "inventory")


def replace_switch() -> Parameter:
    return Parameter("OVERWRITE", tr("Replace the file if it exists"))


class _Changes(Algorithm):
    outputs: ClassVar = {"output": QgsProcessingOutputVectorLayer, "count": QgsProcessingOutputNumber}

    def results(self, result: Values) -> Values:
        return {**super().results(result), "OUTPUT": layers.source(result["output"], result["landform"])}


class AddTerrain(_Changes):
    identifier, operation = "addterrain", "terrain"

    def displayName(self) -> str:
        return tr("Add terrain")

    def parameters(self) -> list[Parameter]:
        return [
            inventory_input(),
            RasterFile("DEM", tr("Elevation model")),
            Parameter("ONLY_MISSING", tr("Only where missing"), advanced=True),
        ]


class RejectFlagged(_Changes):
    identifier, operation = "rejectflagged", "reject"

    def displayName(self) -> str:
        return tr("Reject flagged polygons")

    def parameters(self) -> list[Parameter]:
        return [inventory_input(), Parameter("FLAG", tr("Flag"))]


class SplitMerged(_Changes):
    identifier, operation = "splitmerged", "split"

    def displayName(self) -> str:
        return tr("Split merged polygons")

    def parameters(self) -> list[Parameter]:
        return [inventory_input()]


class MarkArea(_Changes):
    identifier, operation = "markarea", "mark"

    def displayName(self) -> str:
        return tr("Mark an area")

    def parameters(self) -> list[Parameter]:
        return [
            inventory_input(),
            Parameter("KIND", tr("Mark as")),
            *area_parameters(tr("Polygons")),
            Parameter("REVIEWER", tr("Reviewer")),
        ]

    def prepare_values(self, parameters: Values, context: QgsProcessingContext) -> Values:
        values = super().prepare_values(parameters, context)
        area = read_area(self, parameters, context, self.parameterAsVectorLayer(parameters, "INPUT", context).crs())
        return {**values, "area_wkt": area.asWkt() if area else None}


class Compare(Algorithm):
    identifier = operation = "compare"
    outputs: ClassVar = dict.fromkeys(
        ("iou", "f1", "precision", "recall", "object_precision", "object_recall"), QgsProcessingOutputNumber
    )

    def displayName(self) -> str:
        return tr("Compare with a reference inventory")

    def parameters(self) -> list[Parameter]:
        return [inventory_input(), Polygons("REFERENCE", tr("Reference inventory"))]


class Report(Algorithm):
    identifier = operation = "report"

    def displayName(self) -> str:
        return tr("Report")

    def parameters(self) -> list[Parameter]:
        return [inventory_input(), replace_switch(), FileOut("OUTPUT", tr("Report"), kinds="HTML files (*.html)")]


class Export(Algorithm):
    identifier = operation = "export"

    def displayName(self) -> str:
        return tr("Export accepted polygons")

    def parameters(self) -> list[Parameter]:
        return [inventory_input(), replace_switch(), FileOut("OUTPUT", tr("Exported file"), kinds=layers.EXPORT_KINDS)]
