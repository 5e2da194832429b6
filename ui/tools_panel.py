"""The actions on a whole inventory: marking, cleaning up, learning and reporting."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

from qgis.core import QgsDefaultValue, QgsFeatureRequest, QgsReferencedRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ..core.contract.fields import AREAS, BEFORE, CHECKED, FLAT, MODEL
from . import layers
from .keeping import keep, save_edits
from .layers import EXPORT_KINDS
from .runner import Done, Job, Runner
from .text import tr
from .widgets import button, choices, form, group, note, raster_box, row


class Tools(QObject):
    """Its widgets are spread over two of the dock's tabs."""

    model_made = pyqtSignal(dict)

    def __init__(self, iface: Any, runner: Runner, reviewer: Callable[[], str]) -> None:
        super().__init__()
        self._iface, self._runner, self._reviewer = iface, runner, reviewer
        self._layer: QgsVectorLayer | None = None
        kinds = {
            CHECKED: tr("Completely checked"),
            "cloud": tr("Hidden by cloud"),
            "shadow": tr("Hidden by shadow"),
            "snow": tr("Hidden by snow"),
        }
        self.kind, self.dem = choices(kinds), raster_box(optional=True)
        self.marking = group(
            tr("Mark an area"),
            row(self.kind, button(tr("Map view"), self.mark_view), button(tr("Draw"), self.draw_area), stretch=0),
        )
        self.cleaning = group(
            tr("Clean up unreviewed polygons"),
            (tr("DEM"), row(self.dem, button(tr("Add terrain"), self.add_terrain), stretch=0)),
            row(
                button(
                    tr("Reject flat"),
                    lambda: self._run("rejectflagged", {"FLAG": FLAT}),
                    tip=tr("Fields and gravel bars. Needs a DEM."),
                ),
                button(
                    tr("Reject old"),
                    lambda: self._run("rejectflagged", {"FLAG": BEFORE}),
                    tip=tr("Needs a run with an earlier image."),
                ),
                button(tr("Split merged"), lambda: self._run("splitmerged", {})),
            ),
        )
        self.finishing = form(
            QWidget(),
            group(
                tr("Learn from the edits"),
                note(tr("Trains on accepted and rejected polygons and on checked areas, in a few minutes.")),
                button(tr("Fine-tune from reviewed polygons"), self.fine_tune),
            ),
            group(
                tr("Share"),
                note(tr("The report leaves out rejected polygons and hidden ground. The export has accepted ones.")),
                row(
                    button(tr("Report…"), self.report, "mActionNewReport"),
                    button(tr("Export…"), self.export, "mActionSharingExport"),
                ),
            ),
        )

    def set_inventory(self, layer: QgsVectorLayer | None) -> None:
        if self._layer is not None:
            self._layer.afterCommitChanges.disconnect(self._refresh_terrain)
        self._layer = layer
        if layer is not None:
            layer.afterCommitChanges.connect(self._refresh_terrain)
        for widget in (self.marking, self.cleaning, self.finishing):
            widget.setEnabled(layer is not None)

    def _run(self, name: str, parameters: dict[str, Any], done: Done | None = None) -> None:
        if self._layer and save_edits(self._layer):
            self._runner.run(name, {"INPUT": self._layer, **parameters}, done)

    def _lasting(self) -> bool:
        return self._layer is not None and (not layers.is_temporary(self._layer) or keep(self.marking, self._layer))

    def mark_view(self) -> None:
        canvas = self._iface.mapCanvas()
        view = QgsReferencedRectangle(canvas.extent(), canvas.mapSettings().destinationCrs())
        if self._lasting():
            path = layers.path_of(self._layer)
            self._run(
                "markarea",
                {"KIND": self.kind.currentData(), "EXTENT": view, "REVIEWER": self._reviewer()},
                lambda _: layers.show(path, AREAS),
            )

    def draw_area(self) -> None:
        if self._lasting():
            areas = layers.show(layers.path_of(self._layer), AREAS)
            areas.setDefaultValueDefinition(
                areas.fields().indexOf("kind"), QgsDefaultValue(f"'{self.kind.currentData()}'")
            )
            areas.startEditing()
            self._iface.setActiveLayer(areas)
            self._iface.actionAddFeature().trigger()

    def add_terrain(self) -> None:
        if self.dem.currentLayer() is None:
            self._runner.say(tr("Choose an elevation model first."), True)
        else:
            self._run("addterrain", {"DEM": self.dem.currentLayer()})

    def _refresh_terrain(self) -> None:
        """An edit empties a polygon's terrain fields. Once it is saved, they are filled again."""
        if self.dem.currentLayer() and self._layer and not self._runner.job:
            request = QgsFeatureRequest().setFilterExpression(f"elev_min_m IS NULL AND origin <> '{MODEL}'").setLimit(1)
            if any(True for _ in self._layer.getFeatures(request)):
                Job(
                    "addterrain",
                    {"INPUT": self._layer, "DEM": self.dem.currentLayer(), "ONLY_MISSING": True},
                    quiet=True,
                ).start()

    def fine_tune(self) -> None:
        self._run("finetune", {}, self.model_made.emit)

    def _ask_for_file(self, title: str, kinds: str) -> str | None:
        """The dialog has asked before replacing a file, unless the ending had to be added."""
        name, kind = QFileDialog.getSaveFileName(
            self.finishing, title, str(layers.path_of(self._layer).with_suffix("")), kinds
        )
        if not name or f"*{Path(name).suffix.lower()})" in kinds:
            return name or None
        name += kind[kind.index("*") + 1 : -1]
        if Path(name).exists():
            self._runner.say(tr("{} exists. Pick it in the dialog to replace it.").format(name), True)
            return None
        return str(name)

    def report(self) -> None:
        if path := self._ask_for_file(tr("Save the report"), "HTML (*.html)"):
            self._run(
                "report",
                {"OUTPUT": path, "OVERWRITE": True},
                lambda _: QDesktopServices.openUrl(QUrl.fromLocalFile(path)),
            )

    def export(self) -> None:
        if path := self._ask_for_file(tr("Export the accepted polygons"), EXPORT_KINDS):
            self._run("export", {"OUTPUT": path, "OVERWRITE": True})
