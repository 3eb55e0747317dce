"""How long the real viewer's actions take, and the longest that they block its UI thread."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import typer
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from benchmarks.tools import places
from napari_curvirl.box import Box
from napari_curvirl.gui.controller import Controller
from napari_curvirl.gui.launch import open_viewer
from napari_curvirl.gui.tools import Tool

CLICKS = 20


class Stopwatch:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._totals: dict[str, list[float]] = defaultdict(list)
        self._longest: dict[str, float] = defaultdict(float)

    def measure(
        self, name: str, action: Callable[[], object], repeats: int = 1, waits: bool = True
    ) -> None:
        """Until it is drawn and, if it `waits`, until all work behind the scenes has ended."""
        for _ in range(repeats):
            marks = [time.perf_counter()]
            action()
            while len(marks) < 3 or (waits and self._controller.busy):
                QApplication.processEvents()
                marks.append(time.perf_counter())
                time.sleep(0.001)
            self._totals[name].append(marks[-1] - marks[0])
            self._longest[name] = max(self._longest[name], *np.diff(marks))

    def settle(self) -> None:
        QTest.qWait(30)
        while self._controller.busy:
            QTest.qWait(10)

    def report(self) -> None:
        for name, totals in self._totals.items():
            median, slow = np.percentile(totals, (50, 95)) * 1e3
            print(
                f"{name:14} median {median:5.0f} ms, 95th percentile {slow:5.0f} ms, "
                f"blocked at most {self._longest[name] * 1e3:.0f} ms"
            )


def use_tools(controller: Controller, watch: Stopwatch) -> None:
    """With real mouse events, zoomed in as for correcting."""
    annotation, canvas = controller.document.annotation, controller.viewer.window._qt_viewer.canvas
    window, middle = canvas.native.window(), canvas.native.rect().center()
    handle, middle = window.windowHandle(), canvas.native.mapTo(window, middle)
    on_mask, missed = places(annotation, CLICKS)
    for tool, pixels in ((Tool.CUT, on_mask), (Tool.TRACE, missed)):
        controller.tools.pick(tool)
        name, click = (
            tool.name.lower(),
            partial(QTest.mouseClick, handle, Qt.MouseButton.LeftButton, pos=middle),
        )
        for pixel in pixels:
            controller.layers.look_at(Box.holding(pixel).grown(round(100 / annotation.scale)), True)
            QTest.mouseMove(handle, middle + QPoint(20, 20))
            watch.settle()
            watch.measure(f"{name} preview", partial(QTest.mouseMove, handle, middle))
            watch.measure(name, click, waits=False)
            watch.settle()
            watch.measure(f"undo {name}", controller.editor.undo, waits=False)
    controller.review.move(0)
    for _ in range(CLICKS):
        watch.settle()
        watch.measure("accept", partial(controller.review.answer, True), waits=False)
    watch.settle()
    controller.watch_agent()


def main(image: Path, repaint: bool = True) -> None:
    """With --no-repaint, the time that OpenGL takes is left out."""
    viewer = open_viewer(image)
    viewer.window.set_geometry(0, 0, 1366, 768)
    controller = Controller.of(viewer)
    player, mask = controller.player, controller.layers.mask
    watch = Stopwatch(controller)
    measure = watch.measure
    measure("first load", lambda: None)
    controller.tools.pick(Tool.CUT)  # its layers have to be painted once
    watch.settle()
    controller.watch_agent()
    watch.settle()
    viewer.window._qt_window.setUpdatesEnabled(repaint)
    measure("step", player.step, 10)
    measure("back", lambda: player.step(-1), 10)
    measure("finish", player.finish)
    measure("paint", lambda: mask.paint(np.divide(mask.data.shape, 2), 1), 10)
    measure("undo", controller.editor.undo, 10)
    use_tools(controller, watch)
    measure("threshold", lambda: controller.set_threshold(0.4))
    with tempfile.TemporaryDirectory() as folder:
        measure("export", lambda: controller.export(Path(folder)))
    pixels = viewer.layers[0].data.copy()
    measure("next image", lambda: viewer.add_image(pixels))
    watch.report()
    viewer.close()


if __name__ == "__main__":
    typer.run(main)
