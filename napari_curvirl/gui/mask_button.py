"""A button whose menu offers the places that a mask can come from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.layers import Labels
from qtpy.QtWidgets import QMenu, QPushButton

from napari_curvirl.gui import dialogs
from napari_curvirl.gui.controls import finished
from napari_curvirl.gui.sources import Sources


class MaskButton(QPushButton):
    def __init__(
        self,
        text: str,
        tip: str,
        sources: Sources,
        action: Callable[[Path | Labels | None], None],
        clear_text: str,
    ) -> None:
        super().__init__(text)
        self._sources, self._action, self._clear_text = sources, action, clear_text
        self.can_clear = False
        self.setMinimumWidth(50)
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._list_masks)
        finished(self, tip)

    def _list_masks(self) -> None:
        menu = self.menu()
        menu.clear()
        menu.addAction("From a file…", self._open_file)
        for layer in self._sources.masks():
            text = "From the layer " + layer.name.replace("&", "&&")
            menu.addAction(text, partial(self._action, layer))
        if self.can_clear:
            menu.addAction(self._clear_text, partial(self._action, None))

    def _open_file(self) -> None:
        if path := dialogs.choose_file(self, "Choose a mask"):
            self._action(path)
