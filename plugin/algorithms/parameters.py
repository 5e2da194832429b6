"""Processing parameters that each fill a field of a request, and take its default and help from there."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis import core
from qgis.core import Qgis, QgsProcessingAlgorithm, QgsProcessingContext

from ...core.contract import options
from ...core.contract.catalog import AUTOMATIC, list_models
from ...core.contract.errors import ScarplineError
from ...core.contract.fields import REJECTED
from ...core.contract.options import Option
from ...ui import layers
from ...ui.text import tr

Definition = Any  # a QgsProcessingParameterDefinition
Values = dict[str, Any]
_RANGES = {options.probability: (0.001, 0.999), options.positive: (0.001, 1e5), options.not_negative: (0, 1e12)}


def is_given(parameters: Values, name: str) -> bool:
    value = parameters.get(name)
    return layers.plain(value) is not None and value != ""


def refuse_unsaved(path: Path, context: QgsProcessingContext) -> None:
    for layer in layers.open_layers(path, context.project()):
        if layer.isModified():
            raise ScarplineError(
                tr('The layer "{}" has unsaved edits. Save or discard them, and run again.').format(layer.name())
            )


@dataclass(frozen=True)
class Parameter:
    """A number, a switch, a choice or a text, whichever the request's field is."""

    name: str
    label: str
    option: str = ""
    advanced: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "option", self.option or self.name.lower())

    def define(self, option: Option | None, default: Any) -> Definition:
        definition = self.create(option, default)
        if option:
            definition.setHelp(tr(option.help))
        if self.advanced:
            definition.setFlags(definition.flags() | Qgis.ProcessingParameterFlag.Advanced)
        return definition

    def create(self, option: Any, default: Any) -> Definition:
        if option.parse is bool:
            return core.QgsProcessingParameterBoolean(self.name, self.label, default)
        if option.choices:
            return core.QgsProcessingParameterEnum(
                self.name, self.label, list(option.choices), False, default, False, True
            )
        if option.parse in _RANGES:
            kind = Qgis.ProcessingNumberParameterType.Double
            number = core.QgsProcessingParameterNumber(
                self.name, self.label, kind, default, default is None, *_RANGES[option.parse]
            )
            number.setMetadata({"widget_wrapper": {"decimals": 3 if default is None else 0}})
            return number
        return core.QgsProcessingParameterString(self.name, self.label, None, option.many, not option.required)

    def read(self, algorithm: QgsProcessingAlgorithm, parameters: Values, context: QgsProcessingContext) -> Values:
        definition = algorithm.parameterDefinition(self.name)
        if not is_given(parameters, self.name) and not is_given({self.name: definition.defaultValue()}, self.name):
            return {}
        if definition.type() == "boolean":
            return {self.option: algorithm.parameterAsBoolean(parameters, self.name, context)}
        text = algorithm.parameterAsString(parameters, self.name, context).strip()
        return {self.option: text.splitlines() if definition.type() == "string" and definition.multiLine() else text}


@dataclass(frozen=True)
class Switch(Parameter):
    """One that the algorithm acts on itself."""

    def create(self, option: Any, default: Any) -> Definition:
        return core.QgsProcessingParameterBoolean(self.name, self.label, False)


@dataclass(frozen=True)
class Named(Parameter):
    """A list to pick from in dialogs. Scripts may also give a file."""

    names: tuple[str, ...] = ()
    default: str | None = None

    def create(self, option: Any, default: Any) -> Definition:
        text = core.QgsProcessingParameterString(self.name, self.label, self.default, False, self.default is None)
        if self.names:
            text.setMetadata({"widget_wrapper": {"value_hints": list(self.names)}})
        return text


def model_choice(landform: str | None, name: str = "MODEL", label: str = "", option: str = "model") -> Named:
    names = (AUTOMATIC, *(entry.card.name for entry in list_models(landform)))
    return Named(
        name,
        label or tr("Model"),
        option,
        names=names if landform else names[1:],
        default=AUTOMATIC if landform else None,
    )


@dataclass(frozen=True)
class FileIn(Parameter):
    folder: bool = False

    def create(self, option: Any, default: Any) -> Definition:
        behaviour = Qgis.ProcessingFileParameterBehavior
        kind = behaviour.Folder if self.folder else behaviour.File
        return core.QgsProcessingParameterFile(self.name, self.label, kind, optional=not (option and option.required))


@dataclass(frozen=True)
class FileOut(Parameter):
    kinds: str = ""

    def create(self, option: Any, default: Any) -> Definition:
        required = option.required
        return core.QgsProcessingParameterFileDestination(
            self.name, self.label, self.kinds, None, not required, required
        )

    def read(self, algorithm: QgsProcessingAlgorithm, parameters: Values, context: QgsProcessingContext) -> Values:
        path = algorithm.parameterAsFileOutput(parameters, self.name, context)
        return {self.option: os.path.abspath(path)} if path else {}


@dataclass(frozen=True)
class RasterFile(Parameter):
    def create(self, option: Any, default: Any) -> Definition:
        return core.QgsProcessingParameterRasterLayer(
            self.name, self.label, optional=not (option.required and not option.many)
        )

    def read(self, algorithm: QgsProcessingAlgorithm, parameters: Values, context: QgsProcessingContext) -> Values:
        if not is_given(parameters, self.name):
            return {}
        layer = algorithm.parameterAsRasterLayer(parameters, self.name, context)
        if layer is None or layer.providerType() != "gdal":
            raise ScarplineError(
                tr('"{}" must be a raster file. Export the layer to GeoTIFF first.').format(self.label)
            )
        return {self.option: gdal_source(layer)}


def gdal_source(layer: Any) -> str:
    """The worker has another current folder."""
    return os.path.abspath(layer.source()) if os.path.exists(layer.source()) else str(layer.source())


@dataclass(frozen=True)
class Polygons(Parameter):
    """Any polygon layer, or its selection, as QGIS shows it. The worker gets a copy."""

    def create(self, option: Any, default: Any) -> Definition:
        return core.QgsProcessingParameterFeatureSource(
            self.name, self.label, [Qgis.ProcessingSourceType.VectorPolygon], optional=not option.required
        )

    def read(self, algorithm: QgsProcessingAlgorithm, parameters: Values, context: QgsProcessingContext) -> Values:
        source = algorithm.parameterAsSource(parameters, self.name, context)
        if source is None:
            return {}
        path, table = core.QgsProcessingUtils.generateTempFilename("polygons.gpkg", context), "polygons"
        settings = core.QgsVectorFileWriter.SaveVectorOptions()
        settings.layerName = table
        writer = core.QgsVectorFileWriter.create(
            path, core.QgsFields(), Qgis.WkbType.Unknown, source.sourceCrs(), context.transformContext(), settings
        )
        for geometry in outlines(source):
            feature = core.QgsFeature()
            feature.setGeometry(geometry)
            writer.addFeature(feature)
        del writer  # which closes the file
        return {self.option: f"{path}|{table}"}


def outlines(source: Any) -> list[Any]:
    """Without curves, and without an inventory's rejected polygons. The worker repairs invalid ones."""
    reviewed = {"uid", "status", "origin"} <= set(source.fields().names())
    features = source.getFeatures(core.QgsFeatureRequest(), Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)
    return [
        core.QgsGeometry(feature.geometry().constGet().segmentize())
        for feature in features
        if feature.hasGeometry() and not (reviewed and feature["status"] == REJECTED)
    ]


@dataclass(frozen=True)
class InventoryIn(Parameter):
    def create(self, option: Any, default: Any) -> Definition:
        return core.QgsProcessingParameterVectorLayer(self.name, self.label, [Qgis.ProcessingSourceType.VectorPolygon])

    def read(self, algorithm: QgsProcessingAlgorithm, parameters: Values, context: QgsProcessingContext) -> Values:
        layer = algorithm.parameterAsVectorLayer(parameters, self.name, context)
        if not layers.is_inventory(layer):
            raise ScarplineError(tr("Choose the landslides or moraines layer of a Scarpline inventory."))
        refuse_unsaved(layers.path_of(layer), context)
        return {"inventory": str(layers.path_of(layer).absolute()), "landform": layers.table_of(layer)}
