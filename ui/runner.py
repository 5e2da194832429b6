"""Runs a Processing algorithm in the background, and shows how it goes."""

from __future__ import annotations

import html
from pathlib import Path
from typing import Any, Callable, ClassVar

from qgis.core import (
    QgsApplication,
    QgsMessageLog,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsTask,
)
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QGridLayout, QProgressBar, QPushButton, QWidget

from .text import tr
from .widgets import note

Done = Callable[[dict[str, Any]], None]


def algorithm(name: str) -> Any:
    return QgsApplication.processingRegistry().algorithmById(f"scarpline:{name}")


class Job(QgsProcessingFeedback):
    """One run. It owns the context and is the feedback, both of which must outlive the task."""

    said = pyqtSignal(str)
    ended = pyqtSignal()
    _running: ClassVar[set[Job]] = set()

    def __init__(self, name: str, parameters: dict[str, Any], quiet: bool = False) -> None:
        super().__init__(False)
        self.error = ""
        self.results: dict[str, Any] = {}
        self._context = QgsProcessingContext()
        self._context.setProject(QgsProject.instance())
        flags = QgsTask.Flag.CanCancel | (
            QgsTask.Flag.Hidden | QgsTask.Flag.CancelWithoutPrompt if quiet else QgsTask.Flag.CanCancel
        )
        self._task = QgsProcessingAlgRunnerTask(algorithm(name), parameters, self._context, self, flags)
        self._task.executed.connect(self._finish)

    def start(self) -> None:
        self._running.add(self)
        QgsApplication.taskManager().addTask(self._task)

    def setProgressText(self, text: str) -> None:
        self.said.emit(text)

    def reportError(self, error: str, fatalError: bool = False) -> None:  # noqa: N803
        self.error = self.error or error

    def _finish(self, succeeded: bool, results: dict[str, Any]) -> None:
        self.results = results if succeeded else {}
        self.ended.emit()
        QTimer.singleShot(0, lambda: self._running.discard(self))


class Runner(QWidget):
    """The dock's progress bar, Cancel button and last message. One job runs at a time."""

    busy_changed = pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self._done: Done | None = None
        self.message, self._bar, self.cancel_button = note(), QProgressBar(), QPushButton(tr("Cancel"))
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.cancel_button.clicked.connect(self.cancel)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message, 0, 0, 1, 2)
        layout.addWidget(self._bar, 1, 0)
        layout.addWidget(self.cancel_button, 1, 1)
        self._show_busy(False)

    def _show_busy(self, busy: bool) -> None:
        self._bar.setVisible(busy)
        self.cancel_button.setVisible(busy)
        self.busy_changed.emit(busy)

    def say(self, text: str, is_error: bool = False) -> None:
        self.message.setText(text if len(text) < 600 else f"{text[:600]}…")
        self.message.setStyleSheet("QLabel { border-left: 3px solid #d55e00; padding-left: 4px; }" if is_error else "")
        if is_error:
            QgsMessageLog.logMessage(html.escape(text), "Scarpline", notifyUser=False)

    def run(self, name: str, parameters: dict[str, Any], done: Done | None = None) -> None:
        if self.job:
            self.say(tr("Wait for the current job, or cancel it."))
            return
        self.job, self._done = Job(name, parameters), done
        self.job.said.connect(self.say)
        self.job.progressChanged.connect(self._show_progress)
        self.job.ended.connect(self._finish)
        self._bar.setValue(0)
        self.say(algorithm(name).displayName())
        self._show_busy(True)
        self.job.start()

    def _show_progress(self, percent: float) -> None:
        self._bar.setValue(round(percent))

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def _finish(self) -> None:
        job, self.job = self.job, None
        self._show_busy(False)
        if job and job.results:
            output = str(job.results.get("OUTPUT", "")).partition("|")[0]
            self.say(job.results["SUMMARY"].replace(output, Path(output).name))
            if self._done:
                self._done(job.results)
        elif job:
            self.say(job.error or tr("Cancelled."), bool(job.error))
