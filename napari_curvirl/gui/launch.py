"""Opening napari with the Segment panel."""

from pathlib import Path

import napari

from napari_curvirl.errors import CurvirlError
from napari_curvirl.files.images import images_in, read_image
from napari_curvirl.gui.controller import Controller

PLUGIN = "napari-curvirl"


def open_viewer(path: Path | None) -> napari.Viewer:
    """On an image, on a folder's first image, or on the sample."""
    files = [] if path is None else images_in(path) if path.is_dir() else [path]
    if path and not files:
        raise CurvirlError(f"There are no images in {path}.")
    single = read_image(path) if path and files == [path] else None  # refused before any window
    viewer = napari.Viewer()
    controller = Controller.of(viewer)
    controller.sources.add_files(files)
    viewer.window.add_plugin_dock_widget(PLUGIN, "Segment")
    if path is None:
        viewer.open_sample(PLUGIN, "retina")
    elif single is not None:
        controller.sources.open_file(path, single)
    else:
        controller.choose(files[0])
    return viewer


def launch(path: Path | None) -> None:
    viewer = open_viewer(path)
    napari.run()
    del viewer  # held until here: napari keeps only a weak reference
