"""Chooses a model, and tells what it is good for."""

from __future__ import annotations

from qgis.core import QgsSettings
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ..core.contract.card import Card
from ..core.contract.catalog import Entry, list_models
from .runner import Runner
from .text import tr
from .widgets import button, choices, form, note, row


def describe(card: Card) -> str:
    lines = [tr("Works at {:g} to {:g} m; other imagery is resampled.").format(*card.pixel_size_m)]
    if card.region:
        lines.append(tr("Trained on {}.").format(card.region))
    scores = [f"{name.removesuffix(' iou')} {value:.2f}" for name, value in card.scores.items() if " iou" in name]
    lines.append(tr("IoU: {}.").format(", ".join(scores)) if scores else tr(card.notes))
    return " ".join(lines)


class ModelPicker(QWidget):
    changed = pyqtSignal()

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner, self._landform = runner, ""
        self._entries: dict[str, Entry] = {}
        self.box, self.about = choices({}), note()
        self.download = button(tr("Download this model"), self._download, "downloading_svg")
        add = button("", self._add_from_file, "mActionFileOpen", tr("Add a model from a file"))
        form(self, row(self.box, add, stretch=0), self.download).layout().setContentsMargins(0, 0, 0, 0)
        self.box.activated.connect(self._chosen)

    @property
    def entry(self) -> Entry | None:
        return self._entries.get(self.box.currentData())

    def list_for(self, landform: str, choose: str = "") -> None:
        self._landform, self._entries = landform, {entry.card.name: entry for entry in list_models(landform)}
        self.box.clear()
        for name in self._entries:
            self.box.addItem(name, name)
        self.box.setCurrentIndex(
            max(self.box.findData(choose or QgsSettings().value(f"scarpline/model/{landform}")), 0)
        )
        self._chosen()

    def _chosen(self) -> None:
        if entry := self.entry:
            QgsSettings().setValue(f"scarpline/model/{self._landform}", entry.card.name)
            self.about.setText(describe(entry.card))
            self.download.setVisible(not entry.installed)
        self.changed.emit()

    def adopt(self, results: dict[str, str]) -> None:
        """List and choose the model that an algorithm has made."""
        self.list_for(self._landform, results["NAME"])

    def _download(self) -> None:
        self._runner.run("downloadmodel", {"MODEL": self.box.currentData()}, self.adopt)

    def _add_from_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, tr("Add a model"), "", tr("Models (*.safetensors *.pth)"))
        if path:
            self._runner.run("importmodel", {"INPUT": path}, self.adopt)
