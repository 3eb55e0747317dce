"""Opening napari with the Segment panel."""

from pathlib import Path

import napari
from qtpy.QtWidgets import QApplication

from napari_curvirl.files.images import images_at, read_image
from napari_curvirl.gui.controller import Controller
from napari_curvirl.gui.segment import SegmentPanel


def open_viewer(path: Path | None) -> napari.Viewer:
    """On an image, on a folder's first image, or on the sample."""
    files = images_at(path) if path else []
    single = read_image(path) if path and files == [path] else None  # refused before any window
    viewer = napari.Viewer(show=False)
    # Sized first, or napari's start-up notices end up in the middle of the maximised canvas.
    screen = QApplication.primaryScreen().availableSize()
    viewer.window.resize(screen.width(), screen.height())
    viewer.show()
    controller = Controller.of(viewer)
    controller.sources.add_files(files)
    # Under the name that the Plugins menu gives it, so that the menu opens no second one.
    dock = viewer.window.add_dock_widget(
        SegmentPanel(viewer), name="Segment (Curvilinear RL Segment)"
    )
    dock.window().showMaximized()
    if path is None:
        viewer.open_sample("napari-curvirl", "retina")
    elif single is not None:
        controller.sources.open_file(path, single)
    else:
        controller.choose(files[0])

    def fit_once_loaded() -> None:  # by then the window has its final size
        if controller.document:
            controller.changed.disconnect(fit_once_loaded)
            viewer.reset_view()

    controller.changed.connect(fit_once_loaded)
    return viewer


def launch(path: Path | None) -> None:
    open_viewer(path)  # its controller keeps it alive
    napari.run()
