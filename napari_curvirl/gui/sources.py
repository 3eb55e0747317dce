"""The images that the panel can work on, kept in step with the viewer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_curvirl.files.images import check_same_size, read_mask, stem
from napari_curvirl.gui.document import Document, Plane

# An image layer, a file that is not open yet, or corrections whose image has left the viewer.
Source: TypeAlias = Image | Path | Document
MaskReader = Callable[[], np.ndarray | None]
_WATCHED = ("data", "name", "scale", "translate", "rotate", "shear", "affine", "units")


class Sources:
    changed = Signal()

    def __init__(self, viewer: Viewer, own_layers: tuple[Layer, ...]) -> None:
        self._viewer, self._own_layers = viewer, own_layers
        self._files: dict[Path, Image | None] = {}
        self.documents: list[Document] = []
        self.newest: Image | None = None  # an image that was added, and not yet worked on
        # Reports a change once napari has finished its own reaction to it.
        self._soon = QTimer()
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.changed.emit)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self.report_soon)
        viewer.dims.events.point.connect(self.report_soon)
        for layer in self.images():
            self._watch(layer)
        if (selected := viewer.layers.selection.active) in self.images():
            self.newest = selected

    def all(self) -> list[Source]:
        layers = self.images()
        files = [layer if layer in layers else path for path, layer in self._files.items()]
        orphans = [each for each in self.documents if self.is_orphan(each)]
        return [*files, *(layer for layer in layers if layer not in files), *orphans]

    def images(self) -> list[Image]:
        return self._users_layers(Image)

    def masks(self) -> list[Labels]:
        return self._users_layers(Labels)

    def mask_reader(self, source: Path | Labels | None, document: Document) -> MaskReader:
        """A function that is safe on any thread."""
        shape = document.annotation.shape
        if not isinstance(source, Labels):
            return lambda: read_mask(source, shape) if source else None
        plane, name = self.plane_of(source), source.name
        pixels = plane.source()

        def read() -> np.ndarray:
            check_same_size(name, pixels.shape[len(plane.index) :], shape)
            return np.asarray(pixels[plane.index]) != 0

        return read

    def add_files(self, paths: list[Path]) -> None:
        self._files |= dict.fromkeys(paths)

    def open_file(self, path: Path, image: np.ndarray) -> None:
        self._files[path] = self._viewer.add_image(image, name=stem(path), rgb=image.ndim == 3)

    def put_other_files_away(self, chosen: Source | None) -> None:
        """Close a folder's other images, or only hide those that hold work."""
        if chosen is None or chosen not in (*self._files, *self._files.values()):
            return
        worked_on = [each.plane.layer for each in self.documents]
        for path, layer in self._files.items():
            if layer is None or layer is chosen or layer not in self.images():
                continue
            if layer in worked_on:
                layer.visible = False
            else:
                self._files[path] = None
                self._viewer.layers.remove(layer)

    def plane_of(self, layer: Layer) -> Plane:
        return Plane.shown(layer, self._viewer.dims.point)

    def document_of(self, plane: Plane) -> Document | None:
        found = (each for each in self.documents if each.plane == plane)
        return next((each for each in found if not self.is_orphan(each)), None)

    def is_orphan(self, document: Document) -> bool:
        plane = document.plane
        return plane.layer not in self._viewer.layers or plane.source() is not document.source

    def keep_only_work(self, shown: Document | None) -> None:
        """Free the documents that hold nothing of the user's."""
        self.documents = [
            each
            for each in self.documents
            if each is shown or each.unexported or not (each.untouched or self.is_orphan(each))
        ]

    def _users_layers(self, kind: type[Layer]) -> list[Any]:
        layers = self._viewer.layers
        return [each for each in layers if isinstance(each, kind) and each not in self._own_layers]

    def _on_inserted(self, event: Any) -> None:
        if event.value in self.images():
            self._watch(event.value)

    def _watch(self, layer: Image) -> None:
        self.newest = layer
        for name in _WATCHED:
            getattr(layer.events, name).connect(self.report_soon)
        self.report_soon()

    def report_soon(self) -> None:
        self._soon.start()


def label(source: Source) -> str:
    if isinstance(source, Document):
        return f"{source.plane.name} (closed)"
    return stem(source) if isinstance(source, Path) else source.name
