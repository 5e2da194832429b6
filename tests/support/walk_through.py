"""Drives the real dock in the real QGIS desktop: qgis --code walk_through.py

WALK_FOLDER holds scene.tif and dem.tif. It receives a screenshot of each step, and outcome.txt.
"""

import faulthandler
import os
import sys
import time
import traceback
from pathlib import Path

from qgis.core import QgsApplication, QgsGeometry, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QDate, QTimer
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget, QFileDialog, QPushButton
from qgis.utils import iface, plugins

FOLDER = Path(os.environ["WALK_FOLDER"])
canvas, window = iface.mapCanvas(), iface.mainWindow()


def wait_until(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        QTest.qWait(10)


def shoot(name, widget=window):
    QTest.qWait(300)
    wait_until(lambda: not canvas.isDrawing())
    widget.grab().save(str(FOLDER / f"{name}.png"))


def click(dock, text):
    (button,) = (each for each in dock.findChildren(QPushButton) if each.text() == text)
    assert button.isEnabled(), text
    button.click()
    wait_until(lambda: dock.runner.job is None)
    assert not dock.runner.message.styleSheet(), dock.runner.message.text()


def press(keys):
    for key in keys:
        QTest.keyClick(canvas, key)


def statuses(layer):
    found = [feature["status"] for feature in layer.getFeatures()]
    return {status: found.count(status) for status in ("accepted", "rejected", "unreviewed")}


def answer_with(name):
    QFileDialog.getSaveFileName = lambda *_, **__: (str(FOLDER / name), "")


def check_dialogs(image):
    import processing
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    dialog = processing.createAlgorithmDialog("scarpline:extractlandslides")
    dialog.show()
    shoot("0-toolbox", dialog)
    assert dialog.createProcessingParameters()["INPUT"] in (image.id(), image.source())
    dialog.close()
    batch = BatchAlgorithmDialog(
        QgsApplication.processingRegistry().createAlgorithmById("scarpline:extractlandslides"), window
    )
    panel = batch.mainWidget()
    panel.wrappers[0][0].setParameterValue(image.source(), batch.processingContext())
    panel.tblParameters.cellWidget(1, panel.parameter_to_column["OUTPUT"]).setValue(str(FOLDER / "batch.gpkg"))
    panel.checkLoadLayersOnCompletion.setChecked(False)
    batch.runAlgorithm()
    wait_until((FOLDER / "batch.gpkg").exists, 100)
    wait_until(lambda: not QgsApplication.taskManager().countActiveTasks())


def walk():
    window.showNormal()
    window.resize(1366, 768)
    for other in window.findChildren(QDockWidget):
        other.setVisible(other.objectName() == "Layers")
    dem, image = (
        QgsProject.instance().addMapLayer(QgsRasterLayer(str(FOLDER / f"{name}.tif"), name))
        for name in ("dem", "scene")
    )
    iface.setActiveLayer(image)
    check_dialogs(image)
    iface.messageBar().clearWidgets()
    canvas.setExtent(image.extent())
    plugins["scarpline"].show_dock()
    dock = plugins["scarpline"].dock
    assert dock.extract.image.currentLayer() is image
    dock.extract.date.setDate(QDate(2026, 9, 6))
    wait_until(lambda: dock.extract.estimate.text().startswith("About"))
    shoot("1-extract")

    click(dock, "Run")
    layer, found = dock.inventory, dock.inventory.featureCount()
    assert found > 10
    shoot("2-result")

    dock.threshold.slider.setValue(8)
    assert dock.threshold.preview.isValid()
    shoot("3-threshold")
    area = sum(feature["area_m2"] for feature in layer.getFeatures())
    click(dock, "Apply")
    assert sum(feature["area_m2"] for feature in layer.getFeatures()) > area
    assert dock.threshold.preview is None

    answer_with("kept.gpkg")
    click(dock, "Start")
    assert "kept.gpkg" in layer.source()
    total = layer.featureCount()
    press("aaaaaarr")
    last = dock.review.current
    press("a")
    dock.review.save_verdicts()
    press("u")
    assert (dock.review.current, statuses(layer)) == (last, {"accepted": 6, "rejected": 2, "unreviewed": total - 8})
    assert dock.review.counter.text().startswith(f"{total - 8} left")
    shoot("4-review")

    edited = layer.getFeature(last)
    layer.beginEditCommand("Reshape")
    layer.changeGeometry(last, QgsGeometry.collectGeometry([edited.geometry().buffer(4, 2)]))
    layer.endEditCommand()
    edited = layer.getFeature(last)
    assert edited["origin"] == "edited"
    form = iface.getFeatureForm(layer, edited)
    form.show()
    shoot("5-edit", form)
    form.reject()

    canvas.setExtent(image.extent())
    dock.tools.dem.setLayer(dem)
    click(dock, "Add terrain")
    assert all(feature["slope_deg"] for feature in layer.getFeatures())
    click(dock, "Run")
    assert (dock.inventory, statuses(layer)["accepted"], statuses(layer)["rejected"]) == (layer, 6, 2)
    assert layer.getFeature(last).geometry().equals(edited.geometry())
    click(dock, "Split merged")
    click(dock, "Map view")
    shoot("6-again")

    dock.tabs.setCurrentIndex(2)
    if os.environ.get("WALK_QUICKLY"):
        run = dock.runner.run
        dock.runner.run = lambda name, values, done=None: run(name, {**values, "CHANGES": "samples_per_epoch=8"}, done)
    click(dock, "Fine-tune from reviewed polygons")
    assert dock.extract.model.entry.card.name == "kept-tuned"
    shoot("7-fine-tune")
    answer_with("report.html")
    QDesktopServices.openUrl = lambda _: None
    click(dock, "Report…")
    answer_with("accepted.kml")
    click(dock, "Export…")
    dock.tabs.setCurrentIndex(3)
    click(dock, "Check")
    shoot("8-runtime")
    assert window.height() <= 768
    QgsProject.instance().clear()
    assert dock.inventory is None
    plugins["scarpline"].unload()
    QTest.qWait(100)
    assert not {"torch", "rasterio"} & set(sys.modules)


def main():
    faulthandler.enable(sys.__stderr__)
    faults = []
    sys.excepthook = lambda *fault: faults.append("".join(traceback.format_exception(*fault)))
    try:
        walk()
    except Exception:
        faults.append(traceback.format_exc())
        shoot("failure")
    (FOLDER / "outcome.txt").write_text("\n".join(faults) or "done", encoding="utf-8")
    os._exit(0)


QTimer.singleShot(500, main)
