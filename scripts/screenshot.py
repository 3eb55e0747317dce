"""Retake the manual's pictures from the real window."""

from pathlib import Path

from napari import Viewer
from napari._qt.dialogs.qt_notification import NapariQtNotification
from qtpy.QtTest import QTest
from superqt import QCollapsible

from napari_curvirl import segment
from napari_curvirl.gui.controller import Controller
from napari_curvirl.gui.launch import open_viewer

IMAGES = Path(__file__).parents[1] / "docs/images"


def main() -> None:
    viewer = open_viewer(None)
    viewer.window.set_geometry(0, 0, 1366, 768)
    controller = Controller.of(viewer)
    go_to(controller, 20)
    take(viewer, "window.png")

    image = controller.document.annotation.image
    reference = viewer.add_labels(segment(image, policy="sweep").mask, name="sweep", visible=False)
    controller.open_reference(reference)
    (panel,) = controller.panels
    panel.findChildren(QCollapsible)[-1].expand(animate=False)
    go_to(controller, 40)
    panel.ensureWidgetVisible(panel.study)
    take(viewer, "study.png")
    viewer.close()


def go_to(controller: Controller, step: int) -> None:
    while controller.document is None or controller.document.annotation.position < step:
        controller.player.go_to(step)
        QTest.qWait(200)
    QTest.qWait(500)


def take(viewer: Viewer, name: str) -> None:
    viewer.reset_view(margin=0)
    for notice in viewer.window._qt_window.findChildren(NapariQtNotification):
        notice.hide()
    QTest.qWait(500)
    viewer.window.screenshot(str(IMAGES / name), flash=False)


if __name__ == "__main__":
    main()
