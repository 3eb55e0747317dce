"""Exporting the displayed mask into a dataset folder."""

from pathlib import Path
from typing import ClassVar

from psygnal import Signal
from qtpy.QtWidgets import QApplication

from napari_curvirl.files.export import Slot, export, find_slot
from napari_curvirl.gui import dialogs
from napari_curvirl.gui.document import Document
from napari_curvirl.gui.worker import Worker


class Exporter:
    reported = Signal(str)
    latest_folder: ClassVar[Path | None] = None  # of any viewer, for the Train panel to offer

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self.folder: Path | None = None

    def export(self, document: Document, folder: Path) -> None:
        """Write the mask as it is now. Asks before it replaces one that came from elsewhere."""
        annotation, name = document.annotation, document.plane.name
        image, mask, revision = annotation.image, annotation.mask, annotation.revision

        def write(slot: Slot) -> None:
            file = slot.mask_file
            foreign = file.exists() and file.stat().st_mtime_ns != document.exported_files.get(file)
            question = f"{file} exists, and may hold earlier corrections."
            if foreign and not dialogs.confirm(QApplication.activeWindow(), question, "Replace"):
                self.reported.emit("Nothing was exported.")
                return
            self._worker.run(lambda: export(slot, image, mask), lambda _: done(file), self._fail)

        def done(file: Path) -> None:
            self.folder = Exporter.latest_folder = folder
            document.exported_revision = revision
            document.exported_files[file] = file.stat().st_mtime_ns
            self.reported.emit(f"Exported {file}")

        self.reported.emit("Exporting…")
        self._worker.run(lambda: find_slot(folder, name, image), write, self._fail)

    def _fail(self, message: str) -> None:
        self.folder = None  # so that the next export asks for another place
        self.reported.emit(message)
