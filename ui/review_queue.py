"""The unreviewed polygons of an inventory, in the order that they will be shown."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.contract.fields import UNREVIEWED
from .layers import plain

# The field, and its sign, that sorts first what each order shows first.
ORDERS = {"size": ("area_m2", -1), "score": ("score", -1), "doubt": ("score", 1)}
Key = tuple[float, int]


class ReviewQueue(QObject):
    """Follows the layer's signals, so undo and edits in the attribute table count too."""

    changed = pyqtSignal()
    returned = pyqtSignal(object)  # the id of a polygon that is unreviewed again

    def __init__(self, layer: QgsVectorLayer, order: str) -> None:
        super().__init__()
        self._layer, (self._field, self._sign) = layer, ORDERS[order]
        self._keys: dict[int, Key] = {}
        self._sorted: list[Key] = []
        self._place: Key | None = None
        layer.attributeValueChanged.connect(self._value_changed)
        layer.featureAdded.connect(self._look_again)
        layer.featureDeleted.connect(self._drop)
        layer.committedFeaturesAdded.connect(self._renumbered)
        layer.dataProvider().dataChanged.connect(self.reload)
        self.reload()

    def __len__(self) -> int:
        return len(self._sorted)

    def _key(self, feature: QgsFeature) -> Key:
        return self._sign * (plain(feature.attributeMap().get(self._field)) or 0), feature.id()

    def reload(self) -> None:
        index = self._layer.fields().indexOf(self._field)
        request = (
            QgsFeatureRequest()
            .setFilterExpression(f"status = '{UNREVIEWED}'")
            .setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        )
        features = self._layer.getFeatures(request.setSubsetOfAttributes([index]))
        self._sorted = sorted(
            (self._sign * ((feature[index] if index >= 0 else 0) or 0), feature.id()) for feature in features
        )
        self._keys = {key[1]: key for key in self._sorted}
        self.changed.emit()

    def _renumbered(self, _: str, features: list[QgsFeature]) -> None:
        """Saving gives added features their lasting ids."""
        for feature_id in [feature_id for feature_id in self._keys if feature_id < 0]:
            self._drop(feature_id)
        for feature in features:
            self._take(feature)

    def _drop(self, feature_id: int) -> None:
        if key := self._keys.pop(feature_id, None):
            del self._sorted[bisect_left(self._sorted, key)]
            self.changed.emit()

    def _take(self, feature: QgsFeature) -> None:
        if feature.isValid() and feature["status"] == UNREVIEWED and feature.id() not in self._keys:
            self._keys[feature.id()] = self._key(feature)
            insort(self._sorted, self._keys[feature.id()])
            self.changed.emit()

    def _look_again(self, feature_id: int) -> None:
        self._take(self._layer.getFeature(feature_id))

    def _value_changed(self, feature_id: int, index: int, value: Any) -> None:
        if index != self._layer.fields().indexOf("status"):
            return
        if value == UNREVIEWED:
            self._look_again(feature_id)
            self.returned.emit(feature_id)
        else:
            self._drop(feature_id)

    def move_to(self, feature_id: int) -> None:
        self._place = self._keys.get(feature_id, self._place)

    def step(self, forward: bool = True) -> int | None:
        """The next polygon after the last one shown, starting over at the end."""
        if not self._sorted:
            return None
        at = 0
        if self._place:
            at = bisect_right(self._sorted, self._place) if forward else bisect_left(self._sorted, self._place) - 1
        self._place = self._sorted[at % len(self._sorted)]
        return self._place[1]
