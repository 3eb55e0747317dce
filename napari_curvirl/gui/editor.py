"""Carrying what the user does to the Mask layer into the annotation."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from psygnal import Signal

from napari_curvirl.box import Box
from napari_curvirl.gui.layers import Layers

if TYPE_CHECKING:
    from napari_curvirl.annotation import Annotation


class Editor:
    edited = Signal()

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        mask = layers.mask
        mask.painted.connect(self._correct)
        mask.stroke_cancelled.connect(self._redraw)
        mask.edited_by_code.connect(self._adopt_differences)
        mask.events.data.connect(self._adopt_differences)
        mask.undo_requested.connect(self.undo)
        mask.redo_requested.connect(self.redo)

    def undo(self) -> None:
        self._edit(lambda annotation: annotation.undo())

    def redo(self) -> None:
        self._edit(lambda annotation: annotation.redo())

    def use(self, mode: str) -> None:
        """Pick one of napari's own tools."""
        if self._layers.document:
            self._layers.display.overlays = True
            self._layers.restore()
            self._layers.mask.visible = True
            self._layers.mask.selected_label = 1
            self._layers.mask.mode = mode

    def flush(self) -> None:
        """Make sure that the annotation holds exactly what the layer shows."""
        self._layers.mask.report_stroke()
        self._adopt_differences()

    def _correct(self, box: Box, marks: np.ndarray) -> None:
        self._edit(lambda annotation: annotation.correct(box, marks))

    def _edit(self, action: Callable[["Annotation"], object]) -> None:
        if document := self._layers.document:
            self._layers.mask.report_stroke()
            action(document.annotation)
            self.edited.emit()

    def _adopt_differences(self) -> None:
        """Changes made by a script or another plugin are corrections too."""
        if not (document := self._layers.document):
            return
        shown, mask = np.asarray(self._layers.mask.data) != 0, document.annotation.mask
        if shown.shape != mask.shape:
            self._layers.mask.data = mask.view(np.uint8)
        elif box := Box.around(shown != mask):
            self._correct(box, shown[box.slices].astype(np.int8) - mask[box.slices])

    def _redraw(self) -> None:
        if document := self._layers.document:
            self._layers.draw_box(Box.whole(document.annotation.shape))
            self.edited.emit()
