"""Moves a temporary inventory to a lasting place, before review work is put into it."""

from __future__ import annotations

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.PyQt.QtWidgets import QFileDialog, QMessageBox, QPushButton, QWidget

from ..core.contract.fields import SURVEYED
from . import layers
from .text import tr


def save_edits(layer: QgsVectorLayer) -> bool:
    """In every layer of the inventory's file. Editing stays on."""
    return all(each.commitChanges(False) for each in layers.open_layers(layers.path_of(layer)) if each.isModified())


def _copy(old: Path, new: Path) -> None:
    """With its probability rasters, in a folder beside it."""
    draft, folder = new.with_name(f".{new.name}.copy"), new.with_name(f"{new.stem}.rasters")
    try:
        with closing(sqlite3.connect(old)) as source, closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
            # The index's triggers name these functions even where they will not fire.
            for name in ("ST_IsEmpty", "ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY"):
                copy.create_function(name, 1, lambda _: 0)
            for run, link in copy.execute(f"SELECT run, probability FROM {SURVEYED}").fetchall():  # nosec B608
                raster = old.parent / link
                place = folder / run
                for file in (path for path in (raster, raster.with_name(f"{raster.stem}.before.tif")) if path.exists()):
                    place.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, place / file.name)
                statement = f"UPDATE {SURVEYED} SET probability = ? WHERE run = ?"  # nosec B608
                with copy:
                    copy.execute(statement, (f"{folder.name}/{run}/{raster.name}", run))
        draft.replace(new)
    finally:
        draft.unlink(missing_ok=True)


def keep(parent: QWidget, layer: QgsVectorLayer) -> bool:
    """Ask for a place, and point the project's layers there. False if the user declines."""
    old = layers.path_of(layer)
    suggestion = Path(QgsProject.instance().homePath() or Path.home()) / f"{layers.table_of(layer)}.gpkg"
    while True:
        title, no_question = tr("This result is temporary. Keep it as"), QFileDialog.Option.DontConfirmOverwrite
        name, _ = QFileDialog.getSaveFileName(
            parent, title, str(suggestion), "GeoPackage (*.gpkg)", options=no_question
        )
        if not name:
            return False
        new = Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg")
        if not new.exists():
            break
        QMessageBox.information(parent, "Scarpline", tr("That file exists and may hold other work. Choose a new name."))
    if not save_edits(layer):
        return False
    try:
        _copy(old, new)
    except (OSError, sqlite3.Error) as error:
        QMessageBox.warning(parent, "Scarpline", tr("Cannot write {}: {}").format(new, error))
        return False
    for each in layers.open_layers(old):
        table, editing = layers.table_of(each), each.isEditable()
        if editing:
            each.commitChanges()
        each.setDataSource(layers.source(new, table), f"{new.stem} {table}", "ogr")
        if editing:
            each.startEditing()
    return True


def offer_to_keep(iface: Any, layer: QgsVectorLayer) -> None:
    bar = iface.messageBar()
    message = bar.createMessage(
        "Scarpline", tr("This inventory is temporary: QGIS deletes it on closing, edits included.")
    )
    button = QPushButton(tr("Keep it…"))
    layer_id = layer.id()

    def on_click() -> None:
        still_there = QgsProject.instance().mapLayer(layer_id)
        if still_there is None or not layers.is_temporary(still_there) or keep(iface.mainWindow(), still_there):
            bar.popWidget(message)

    button.clicked.connect(on_click)
    message.layout().addWidget(button)
    bar.pushWidget(message, Qgis.MessageLevel.Warning, 0)
