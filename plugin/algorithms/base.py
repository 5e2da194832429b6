"""What all algorithms share: read the parameters on the main thread, then let the worker do the work."""

from __future__ import annotations

import html
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
)
from qgis.PyQt.QtGui import QIcon

from ...core.contract.errors import Cancelled, ScarplineError
from ...core.contract.options import options_of
from ...core.contract.progress import Listener, Progress
from ...core.contract.requests import REQUESTS
from ...ui import layers
from ...ui.text import icon, tr
from ..runtime.client import workers
from ..runtime.location import find_python
from ..runtime.network import proxy_environment
from .parameters import Parameter

SUMMARY = "SUMMARY"


def listener_for(feedback: QgsProcessingFeedback) -> Listener:
    def listen(report: Progress) -> None:
        if report.fraction is None:
            feedback.pushInfo(report.stage)
        else:
            feedback.setProgress(100 * report.fraction)
            if str(report) != shown[0]:  # Processing logs every text that it is given
                shown[0] = str(report)
                feedback.setProgressText(str(report))

    shown = [""]
    return listen


class Algorithm(QgsProcessingAlgorithm):
    """A subclass names an operation and lists the parameters that fill its request."""

    identifier: ClassVar[str]
    operation: ClassVar[str]
    section: ClassVar[str] = "inventory"
    outputs: ClassVar[dict[str, Any]] = {}  # result keys, and the class of their Processing output

    def parameters(self) -> list[Parameter]:
        return []

    def details(self) -> str:
        return ""

    def name(self) -> str:
        return self.identifier

    def groupId(self) -> str:
        return self.section

    def group(self) -> str:
        names = {
            "extract": tr("Extract"),
            "inventory": tr("Inventory"),
            "models": tr("Models"),
            "runtime": tr("Runtime"),
        }
        return names[self.section]

    def icon(self) -> QIcon:
        return icon()

    def createInstance(self) -> Algorithm:
        return type(self)()

    def shortDescription(self) -> str:
        return tr(REQUESTS[self.operation].__doc__ or "")

    def shortHelpString(self) -> str:
        return "\n".join(map(html.escape, filter(None, [self.shortDescription(), *self.details().splitlines()])))

    def canExecute(self) -> tuple[bool, str]:
        try:
            find_python()
        except ScarplineError as error:
            return False, str(error)
        return True, ""

    def initAlgorithm(self, _: Any = None) -> None:
        options = options_of(REQUESTS[self.operation]) if self.operation else {}
        for parameter in self.parameters():
            option, default = options.get(parameter.option, (None, None))
            self.addParameter(parameter.define(option, default))
        for key, kind in {**self.outputs, "summary": QgsProcessingOutputString}.items():
            self.addOutput(kind(key.upper(), tr(key.replace("_", " ").capitalize())))

    def prepare_values(self, parameters: dict[str, Any], context: QgsProcessingContext) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for parameter in self.parameters():
            values.update(parameter.read(self, parameters, context))
        return values

    def prepareAlgorithm(self, parameters: dict[str, Any], context: QgsProcessingContext, _: Any) -> bool:
        # An error waits for processAlgorithm. From here it would reach a script only as "errors".
        self._refusal: ScarplineError | None = None
        self._result: dict[str, Any] = {}
        try:
            self._network = proxy_environment()
            self._values = self.prepare_values(parameters, context)
        except ScarplineError as error:
            self._refusal = error
        return True

    def work(self, values: dict[str, Any], feedback: QgsProcessingFeedback) -> dict[str, Any]:
        return self.ask(self.operation, values, feedback)

    def ask(self, operation: str, values: dict[str, Any], feedback: QgsProcessingFeedback) -> dict[str, Any]:
        return workers.run(find_python(), self._network, operation, values, listener_for(feedback), feedback.isCanceled)

    def processAlgorithm(
        self, _: dict[str, Any], __: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            if self._refusal:
                raise self._refusal
            self._result = self.work(self._values, feedback)
        except Cancelled:
            return {}
        except (ScarplineError, OSError) as error:
            raise QgsProcessingException(str(error)) from None
        feedback.pushInfo(self._result["summary"])
        feedback.setProgress(100)
        return self.results(self._result)

    def results(self, result: dict[str, Any]) -> dict[str, Any]:
        named = {output.name() for output in self.outputDefinitions()}
        return {key.upper(): value for key, value in result.items() if key.upper() in named}

    def postProcessAlgorithm(self, context: QgsProcessingContext, _: QgsProcessingFeedback) -> dict[str, Any]:
        """Layers that show a changed inventory read it again."""
        output = str(self._result.get("output", ""))
        if output.lower().endswith(".gpkg") and context.project():
            for layer in layers.open_layers(Path(output), context.project()):
                layer.reload()
                layer.updateExtents()
                layer.triggerRepaint()
        return {}
