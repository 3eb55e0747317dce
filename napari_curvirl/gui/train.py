"""The Train panel: a form in front of the trainer that `curvirl train` runs."""

import time
from pathlib import Path

from magicgui import widgets
from magicgui.types import FileDialogMode
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from napari_curvirl.gui.controls import Text, button
from napari_curvirl.gui.exporter import Exporter
from napari_curvirl.gui.worker import Worker
from napari_curvirl.training.job import Job, Progress, Reports

REPORT_SECONDS = 0.2
FOLDER = FileDialogMode.EXISTING_DIRECTORY


class TrainPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._worker = Worker()
        self._reports: Reports | None = None
        self.dataset = widgets.FileEdit(
            mode=FOLDER,
            label="Dataset",
            tooltip="A folder with images/ and masks/, as Export writes",
        )
        self.minutes = widgets.FloatSpinBox(
            value=Job.minutes,
            min=0.01,
            max=10_000,
            label="Minutes",
            tooltip="The time to train for",
        )
        self.output = widgets.FileEdit(
            mode=FOLDER, label="Output", tooltip="A folder for the new model"
        )
        self._form = widgets.Container(widgets=[self.dataset, self.minutes, self.output])
        self._form.margins = (0, 0, 0, 0)
        self.start = button("Train", f"Adapt the {Job.start} model to the dataset", self._toggle)
        self.progress, self.status = QProgressBar(), Text()
        self.progress.setValue(0)
        layout = QVBoxLayout(self)
        for part in (self._form.native, self.start, self.progress, self.status):
            layout.addWidget(part)
        layout.addStretch()

    def showEvent(self, event: QShowEvent | None) -> None:
        if Exporter.latest_folder and self.dataset.value == Path():
            self.dataset.value = Exporter.latest_folder

    def hideEvent(self, event: QHideEvent | None) -> None:
        if event and not event.spontaneous():  # closed, not merely minimised
            self._stop()

    def _toggle(self) -> None:
        dataset, output = (
            Path(str(each.value)).expanduser() for each in (self.dataset, self.output)
        )
        if self._reports:
            self._stop()
        elif Path() in (dataset, output):
            self.status.setText("Choose a dataset and an output folder first.")
        else:
            self._set_state(_reports(Job((dataset,), output, self.minutes.value)), "Starting…")
            self._continue(output)

    def _continue(self, output: Path) -> None:
        reports = self._reports
        assert reports

        def show(progress: Progress | None) -> None:
            if reports is not self._reports:
                return
            if progress is None:
                self._set_state(
                    None, f"Wrote {output}. Choose that folder as the Model in Segment."
                )
                return
            self.progress.setValue(round(100 * progress.fraction))
            self.status.setText(str(progress))
            self._continue(output)

        self._worker.run(lambda: _advance(reports), show, self._fail)

    def _stop(self) -> None:
        if reports := self._reports:
            self._set_state(None, "Stopped. Train with the same settings to resume.")
            self._worker.run(reports.close, lambda _: None, self._fail)

    def _fail(self, message: str) -> None:
        self._set_state(None, message)

    def _set_state(self, reports: Reports | None, message: str) -> None:
        self._reports = reports
        self._form.enabled = reports is None
        self.start.setText("Stop" if reports else "Train")
        self.status.setText(message)


def _reports(job: Job) -> Reports:
    from napari_curvirl.training.trainer import train  # loads torch, on the worker's thread

    yield from train(job)


def _advance(reports: Reports) -> Progress | None:
    """Train for a moment. None once training has ended."""
    deadline, latest = time.monotonic() + REPORT_SECONDS, None
    for latest in reports:
        if time.monotonic() > deadline:
            return latest
    return latest
