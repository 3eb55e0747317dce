"""Keeping napari's window from taking corrections with it, by closing or by crashing."""

from collections.abc import Callable

from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QWidget

from napari_curvirl.gui.dialogs import confirm


class WindowGuard(QObject):
    def __init__(self, window: QWidget, unexported: Callable[[], list[str]]) -> None:
        super().__init__(window)
        self._unexported = unexported
        window.installEventFilter(self)
        window.findChild(QtViewer).viewer.layers.events.removing.connect(self._before_removal)

    def eventFilter(self, window: QWidget, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        # A script's `viewer.close()` has taken the canvas down by now, and cannot be called off.
        names = self._unexported() if self._visible_viewer() else []
        question = f"Your corrections to {', '.join(names)} are not exported."
        if not names or confirm(window, question, "Discard and close"):
            return False
        event.ignore()
        return True

    def _before_removal(self) -> None:
        """napari frees a layer's textures in whichever OpenGL context is current.

        If that is Qt's own and not the canvas's, a later draw crashes the process.
        """
        if viewer := self._visible_viewer():
            viewer.canvas.native.makeCurrent()

    def _visible_viewer(self) -> QtViewer | None:
        viewer = self.parent().findChild(QtViewer)
        return viewer if viewer and viewer.isVisible() else None
