"""The panel's controls for correcting, and their keys."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton

from napari_curvirl.gui.controls import Choice, button, checkbox, row
from napari_curvirl.gui.sections import Section
from napari_curvirl.gui.tools import Tool

ISLAND_SIZES = (10, 20, 50, 100, 200, 500, 1000, 5000)


class CorrectSection(Section):
    def rows(self) -> list[QHBoxLayout]:
        editor, review = self.controller.editor, self.controller.review
        self._tools: dict[Tool, QPushButton] = {}
        self.trace = self._tool(Tool.TRACE, "Trace", "Draw a missed line with one click (T)")
        self.cut = self._tool(Tool.CUT, "Cut", "Remove a branch or an island with one click (D)")
        self.redo_here = self._tool(Tool.REDO, "Redo here", "The agent looks again in a box (R)")
        self.narrow = self._tool(
            Tool.NARROW, "Narrow", "By 1 px (J, on the branch under the mouse)"
        )
        self.widen = self._tool(Tool.WIDEN, "Widen", "By 1 px (K, on the branch under the mouse)")
        self.clear = self._tool(Tool.CLEAR, "Clear", "Clear all inside a loop that you draw (C)")
        self.keep = self._tool(
            Tool.KEEP, "Keep", "Clear all outside a loop that you draw (Shift+C)"
        )
        self.paint = button(
            "Paint", "napari's brush (P; size: [ and ])", partial(editor.use, "paint")
        )
        self.erase = button("Erase", "napari's eraser (E)", partial(editor.use, "erase"))
        self.islands = button(
            "Islands", "Clear every piece under this size (I)", self._clear_islands
        )
        self._island_size = 50
        self.island_size = Choice(
            "The area under which Islands clears a piece", partial(setattr, self, "_island_size")
        )
        self.previous = button("<", "The previous suggestion (Shift+W)", partial(review.move, -1))
        self.next = button(">", "Go to the next likely error (W)", partial(review.move, 1))
        for arrow in (self.previous, self.next):
            arrow.setFixedWidth(26)
        self.position = QLabel(minimumWidth=90, alignment=Qt.AlignmentFlag.AlignCenter)
        self.accept = button("Accept", "Make this change (A)", partial(review.answer, True))
        self.reject = button("Reject", "Never suggest it again (S)", partial(review.answer, False))
        self.undo = button("Undo", "Take back a correction (Ctrl+Z)", editor.undo)
        self.redo = button("Redo", "Bring back a correction (Ctrl+Shift+Z)", editor.redo)
        self.outline = checkbox(
            "Outline",
            "Show only the mask's edges, to judge its width (O)",
            partial(setattr, self.controller.display, "outline"),
        )
        return [
            row(self.trace, self.cut, self.redo_here),
            row(self.paint, self.erase, self.narrow, self.widen),
            row(self.clear, self.keep, self.islands, self.island_size),
            row(self.previous, self.position, self.next, self.accept, self.reject),
            row(self.undo, self.redo, self.outline),
        ]

    def keys(self) -> dict[str, Callable[[], object]]:
        widen = self.controller.tools.widen_at_cursor
        buttons = {
            "T": self.trace,
            "D": self.cut,
            "R": self.redo_here,
            "C": self.clear,
            "Shift-C": self.keep,
            "I": self.islands,
            "W": self.next,
            "Shift-W": self.previous,
            "A": self.accept,
            "S": self.reject,
            "O": self.outline,
            # The Mask layer answers these two itself; here they work with any layer selected.
            "Control-Z": self.undo,
            "Control-Shift-Z": self.redo,
        }
        clicks = {key: control.click for key, control in buttons.items()}
        return clicks | {"J": partial(widen, -1), "K": partial(widen, 1)}

    def refresh(self) -> None:
        super().refresh()
        controller = self.controller
        for tool, control in self._tools.items():
            control.setChecked(tool is controller.tools.tool)
        sizes = [(f"under {size} px", size) for size in ISLAND_SIZES]
        self.island_size.show_entries(sizes, self._island_size)
        self.position.setText(controller.review.text)
        self.outline.setChecked(controller.display.outline)

    def _tool(self, tool: Tool, text: str, tip: str) -> QPushButton:
        self._tools[tool] = control = button(text, tip, partial(self.controller.tools.toggle, tool))
        control.setCheckable(True)
        return control

    def _clear_islands(self) -> None:
        self.controller.tools.clear_islands(self._island_size)
