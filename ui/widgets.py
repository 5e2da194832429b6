"""Small widgets that the panels share."""

from __future__ import annotations

from typing import Any, Callable

from qgis.core import Qgis, QgsApplication, QgsSettings
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QWidget,
)


def note(text: str = "") -> QLabel:
    """Plain text, since it may show a name that a user or a model file chose."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # or a long path would widen the dock
    return label


def button(text: str, action: Callable[[], Any], theme_icon: str = "", tip: str = "") -> QPushButton:
    made = QPushButton(text)
    if theme_icon:
        made.setIcon(QgsApplication.getThemeIcon(f"/{theme_icon}.svg"))
    made.setToolTip(tip)
    made.clicked.connect(lambda: action())
    return made


def narrow(box: QComboBox) -> QComboBox:
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    return box


def choices(labels: dict[str, str]) -> QComboBox:
    """Each value's label."""
    box = narrow(QComboBox())
    for value, label in labels.items():
        box.addItem(label, value)
    return box


def raster_box(optional: bool = False) -> QgsMapLayerComboBox:
    box = narrow(QgsMapLayerComboBox())
    box.setFilters(Qgis.LayerFilter.RasterLayer)
    if optional:
        box.setAllowEmptyLayer(True)
        box.setLayer(None)
    return box


def row(*widgets: QWidget, stretch: int | None = None) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for number, widget in enumerate(widgets):
        layout.addWidget(widget, int(stretch in (None, number)))
    return holder


def form(holder: QWidget, *rows: Any) -> QWidget:
    """Each row is a widget, or a label and a widget."""
    layout = QFormLayout(holder)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for each in rows:
        layout.addRow(*each) if isinstance(each, tuple) else layout.addRow(each)
    return holder


def group(title: str, *rows: Any) -> QWidget:
    return form(QGroupBox(title), *rows)


def remembered(key: str, widget: Any) -> Any:
    """Restore a widget's value from QGIS's settings, and store it whenever it changes."""
    key = f"scarpline/{key}"
    stored = QgsSettings().contains(key)

    def store(value: Any) -> None:
        QgsSettings().setValue(key, value)

    if isinstance(widget, QComboBox):
        widget.setCurrentIndex(max(widget.findData(QgsSettings().value(key)), 0))
        widget.currentIndexChanged.connect(lambda: store(widget.currentData()))
        return widget
    kind: type
    if isinstance(widget, QCheckBox):
        restore, changed, kind = widget.setChecked, widget.toggled, bool
    elif isinstance(widget, QLineEdit):
        restore, changed, kind = widget.setText, widget.textChanged, str
    else:
        restore, changed, kind = widget.setValue, widget.valueChanged, float
    if stored:
        restore(QgsSettings().value(key, type=kind))
    changed.connect(store)
    return widget
