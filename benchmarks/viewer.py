"""How long the real viewer's actions take, and the longest that they block its UI thread."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from qtpy.QtWidgets import QApplication

from napari_curvirl.gui.controller import Controller
from napari_curvirl.gui.launch import open_viewer


def main(image: Path) -> None:
    viewer = open_viewer(image)
    viewer.window.set_geometry(0, 0, 1366, 768)
    controller = Controller.of(viewer)
    player, mask = controller.player, controller.layers.mask

    def measure(name: str, action: Callable[[], object], repeats: int = 1) -> None:
        totals, longest = [], 0.0
        for _ in range(repeats):
            marks = [time.perf_counter()]
            action()
            while len(marks) < 3 or controller.busy:
                QApplication.processEvents()
                marks.append(time.perf_counter())
                time.sleep(0.001)
            totals.append(marks[-1] - marks[0])
            longest = max(longest, *np.diff(marks))
        print(
            f"{name:12} {np.median(totals) * 1e3:6.0f} ms, blocked at most {longest * 1e3:.0f} ms"
        )

    measure("first load", lambda: None)
    measure("step", player.step, 10)
    measure("back", lambda: player.step(-1), 10)
    measure("finish", player.finish)
    measure("paint", lambda: mask.paint(np.divide(mask.data.shape, 2), 1), 10)
    measure("undo", controller.editor.undo, 10)
    measure("threshold", lambda: controller.set_threshold(0.4))
    with tempfile.TemporaryDirectory() as folder:
        measure("export", lambda: controller.export(Path(folder)))
    pixels = viewer.layers[0].data.copy()
    measure("next image", lambda: viewer.add_image(pixels))
    viewer.close()


if __name__ == "__main__":
    typer.run(main)
