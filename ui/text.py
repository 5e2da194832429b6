"""Translation, and the plugin's icon."""

from __future__ import annotations

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

from ..core.contract.places import RESOURCES


def tr(text: str) -> str:
    """pylupdate files the calls of a plain function under this context."""
    return QCoreApplication.translate("@default", text)


def icon() -> QIcon:
    return QIcon(str(RESOURCES / "icons" / "scarpline.svg"))
